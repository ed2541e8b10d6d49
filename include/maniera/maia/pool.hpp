// Trains one base for many players, each of whom has a short vector of their own.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "maniera/maia/adapter_training.hpp"
#include "maniera/maia/provenance.hpp"

namespace maniera {

struct PoolOptions {
  /// The length of a player's vector.
  Index directions = 16;
  RecipeOverrides overrides{};
  std::uint64_t seed = 0;

  /// A step is one player's, and by default each has 60, or fewer if that is two passes over the games.
  [[nodiscard]] FinetuneRecipe recipe_for(std::span<const chess::Player> players) const {
    Index positions = 0;
    for (const chess::Player& player : players) {
      for (const chess::PlayedGame& game : player.games) positions += game.own_moves();
    }
    const Index batch_size = overrides.batch_size.value_or(64);
    const Index steps =
        overrides.steps.value_or(std::min(60 * std::ssize(players), ceil_div(2 * positions, batch_size)));
    return {.steps = steps,
            .batch_size = batch_size,
            .optimizer = {.rate = warmup_then_linear(overrides.rate.value_or(1e-4), steps)},
            .mask_illegal_moves = true};
  }
};

namespace detail {

/// Each has one step of every round, in a new order.
inline Index pooled_player(Index step, Index players, std::uint64_t seed) {
  return shuffled_index(step % players, players, hash(seed, step / players));
}

/// The directions start at zero, so the first steps see the base as it is.
template <Backend B>
typename IndirectOptimizer<B>::Plan pool_plan(const Weights& base, Index players,
                                              const PoolOptions& options) {
  using Values = typename IndirectOptimizer<B>::Values;
  const AdapterLayout layout(base);
  typename IndirectOptimizer<B>::Plan plan;
  plan.trains_network = true;
  // A vector is trained seldom, which makes Adam's steps long. Any faster, and it forgets its player.
  plan.rates = {{adapter::players, 60}, {adapter::directions, 2}};
  for (const auto& matrix : layout.matrices) {
    plan.start.tensors[adapter::factor + matrix.name] = factor_of(base, matrix.name);
    plan.rates[adapter::factor + matrix.name] = 10;
  }
  // At a higher rank, the directions learn more noise than the players' games can outweigh.
  const Shape directions{options.directions, layout.numbers(2)};
  plan.start.tensors[adapter::directions] = {directions, std::vector<float>(directions.size())};
  HostTensor& vectors = plan.start.tensors[adapter::players];
  vectors = {{players, options.directions}, std::vector<float>(players * options.directions)};
  for (Random random(options.seed); float& value : vectors.values)
    value = static_cast<float>(0.3 * random.normal());
  plan.changes = [layout, players, seed = options.seed](const Values& values, Index step) {
    const Var<B>& all = values.at(adapter::players);
    const std::array player{static_cast<std::int32_t>(pooled_player(step, players, seed))};
    return adapter_changes(
        layout, padded(layout, matmul(embedding(all, player), values.at(adapter::directions))), values);
  };
  return plan;
}

/// Moves the players' mean into the network, which is then the best guess for a stranger.
inline Weights centred_on_players(Weights shared) {
  HostTensor& players = shared.tensors.at(adapter::players);
  const Index count = players.shape[0], directions = players.shape[1];
  Weights usual;
  HostTensor& mean = usual.tensors[adapter::vector] = {{1, directions}, std::vector<float>(directions)};
  for (Index i = 0; i < count * directions; ++i)
    mean.values[i % directions] += players.values[i] / static_cast<float>(count);
  for (Index i = 0; i < count * directions; ++i) players.values[i] -= mean.values[i % directions];
  return apply_adapter(std::move(shared), usual).without(adapter::all);
}

}  // namespace detail

/// A shared base, from the network of `base`. It lists the players' games, but not their names.
template <Backend B, TunablePolicy Model = Maia<B>>
Weights pool(B& device, const Weights& base, std::span<const chess::Player> players,
             const PoolOptions& options = {}, const Supervision& supervision = {}) {
  require(players.size() >= 2, "a shared base needs at least two players, not ", players.size());
  precondition(options.directions > 0, Setting{"directions"}, " must be positive");
  const Weights network = base.without(persona::all);
  const FinetuneRecipe recipe = options.recipe_for(players);
  const Index count = std::ssize(players), batch_size = recipe.batch_size;
  std::vector<PositionSampler> samplers;
  GameSet trained(base);
  for (const chess::Player& player : players) {
    samplers.emplace_back(player.games, options.seed);
    trained.add(player.games);
  }
  const auto sample = [&](PolicyBatch<typename Model::Encoding>& batch, Index first, Index size) {
    const Index step = first / batch_size;
    samplers[detail::pooled_player(step, count, options.seed)](
        batch, step / count * batch_size + first % batch_size, size);
  };
  Model model(device, network);
  AdapterTrainer<B, Model> trainer(model, sample, recipe, detail::pool_plan<B>(network, count, options));
  const Index every = ceil_div(recipe.steps, 50);
  run_training(trainer, {recipe.steps, every, every}, supervision);
  trainer.optimizer().unmerge();

  Weights shared = model.to_weights();
  shared.add(trainer.optimizer().numbers());
  shared.metadata["steps"] = format_number(recipe.steps);
  if (trained.size() <= GameSet::largest) shared.metadata[trained_games_key] = trained.text();
  if (base.metadata.contains("license")) shared.metadata["license"] = base.text("license");
  if (is_official_maia(base)) shared.metadata["license"] = OfficialMaia::license;
  return detail::centred_on_players(std::move(shared));
}

}  // namespace maniera
