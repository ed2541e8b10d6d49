// Trains a population Maia from scratch (McIlroy-Young et al., KDD 2020), sampling from a store of any size.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "maniera/io/store.hpp"
#include "maniera/maia/finetune.hpp"
#include "maniera/maia/provenance.hpp"
#include "maniera/maia/selection.hpp"

namespace maniera {

/// Whose games a population model learns from. The defaults are the paper's filters.
struct Population {
  /// Both players' ratings must lie in this band; an unknown one counts as 0.
  int min_rating = 0, max_rating = INT32_MAX;
  Selection selection{.min_clock = 30};
  /// Without a list of speeds, all are taken but bullet.
  [[nodiscard]] bool takes(const chess::Game& game) const {
    const auto [low, high] = std::ranges::minmax(game.ratings);
    return low >= min_rating && high <= max_rating && selection.takes(game) &&
           (!selection.speed.empty() || speed_of(game.time_control) != "bullet");
  }

  /// A game ends, for us, at the first clock reading that is too low.
  [[nodiscard]] Index usable_plies(const chess::Game& game) const {
    const auto low =
        std::ranges::find_if(game.clocks, [&](float left) { return left < selection.min_clock; });
    return low == game.clocks.end() || !game.has_time_left() ? game.plies() : low - game.clocks.begin();
  }
};

/// Both sides' moves in a store's games, less one game in a hundred that is kept for validation. Sample n is
/// a pure function of the seed and n. The store must outlive it.
class PopulationSampler {
 public:
  PopulationSampler(const io::Store& store, Population population, std::uint64_t seed)
      : store_(store), population_(std::move(population)), seed_(seed) {
    require_moves(store.plies() > 0);
  }

  /// A pass visits each ply once. One that the filters turn down gives its turn to a random other.
  template <class Encoding>
  void operator()(PolicyBatch<Encoding>& batch, Index first, Index count) {
    batch.clear();
    const Index plies = store_.plies();
    for (Index sample = first; sample < first + count; ++sample) {
      Random others(seed_, sample);
      Index ply = shuffled_index(sample % plies, plies, hash(seed_, sample / plies));
      for (Index tries = 0; !add_if_taken(batch, ply); ply = others.below(plies))
        require_moves(++tries < most_tries);
    }
  }

  /// An estimate of the plies that pass the filters, exact for a small store.
  [[nodiscard]] Index positions() const {
    const Index tries = std::min<Index>(store_.plies(), 10'000);
    Index taken = 0;
    for (Index i = 0; i < tries; ++i)
      taken += training_game(store_.locate(shuffled_index(i, store_.plies(), seed_))) ? 1 : 0;
    require_moves(taken > 0);
    return store_.plies() * taken / tries;
  }

  /// Up to `most` games, each from both sides.
  [[nodiscard]] std::vector<chess::PlayedGame> validation_games(Index most) const {
    std::vector<chess::PlayedGame> games;
    for (Index i = 0; i < std::min(store_.games(), most_tries) && std::ssize(games) < 2 * most; ++i) {
      const Index number = shuffled_index(i, store_.games(), seed_);
      if (!is_for_validation(number) || !population_.takes(store_.tags(number))) continue;
      chess::Game game = store_.game(number);
      game.moves.resize(population_.usable_plies(game));
      for (const chess::Color side : {chess::white, chess::black}) games.push_back({game, side});
    }
    return games;
  }

  /// Notes the games that it draws from, unless they are too many for a model's file.
  void record_games(Metadata& metadata) const {
    if (store_.games() > GameSet::largest) return;
    GameSet games;
    for (Index number = 0; number < store_.games(); ++number) {
      if (!is_for_validation(number) && population_.takes(store_.tags(number)))
        games.add_both_sides(store_.record(number).fingerprint());
    }
    metadata[trained_games_key] = games.text();
  }

 private:
  static constexpr Index most_tries = 1'000'000;

  static void require_moves(bool there_are_some) {
    require(there_are_some, "the filters on rating, speed, date and clock leave no moves, or almost none; ",
            "bullet is left out unless ", Setting{"speed", "the list of speeds"}, " names it");
  }

  [[nodiscard]] bool is_for_validation(Index game) const {
    return split_position(store_.record(game).fingerprint(), seed_) < 0.01;
  }

  [[nodiscard]] std::optional<chess::Game> training_game(io::Store::Place place) const {
    if (is_for_validation(place.game) || !population_.takes(store_.tags(place.game))) return std::nullopt;
    chess::Game game = store_.game(place.game);
    return place.ply < population_.usable_plies(game) ? std::optional(std::move(game)) : std::nullopt;
  }

  template <class Encoding>
  bool add_if_taken(PolicyBatch<Encoding>& batch, Index number) {
    const io::Store::Place place = store_.locate(number);
    const std::optional<chess::Game> game = training_game(place);
    if (!game) return false;
    history_.replay(*game, place.ply);
    batch.add(history_, game->moves[place.ply], game->result);
    return true;
  }

  const io::Store& store_;
  Population population_;
  std::uint64_t seed_;
  chess::History history_;
};

/// Trains a model in place, and gives its weights with the list of its games.
template <TunablePolicy Model>
Weights pretrain_model(Model& model, const PopulationSampler& sampler, const FinetuneRecipe& recipe,
                       const Supervision& supervision = {}) {
  using Trainer = Finetuner<BackendOf<Model>, Model>;
  Trainer trainer(model, Trainer::paced(model.device(), sampler, recipe), recipe);
  // Measuring a short run should not take longer than the run.
  const std::vector<chess::PlayedGame> validation =
      sampler.validation_games(std::clamp<Index>(recipe.steps * recipe.batch_size / 2000, 5, 200));
  run_training(trainer, watched_plan(model, recipe.steps, validation, default_min_ply), supervision);
  Weights weights = model.to_weights();
  sampler.record_games(weights.metadata);
  return weights;
}

template <Backend B>
Weights pretrain(B& device, const MaiaConfig& config, const PopulationSampler& sampler,
                 const FinetuneRecipe& recipe, std::uint64_t seed, const Supervision& supervision = {}) {
  Maia<B> model(device, config, seed);
  return pretrain_model(model, sampler, recipe, supervision);
}

}  // namespace maniera
