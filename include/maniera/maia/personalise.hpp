// A whole fine-tuning run: training, watching it on validation games, and deciding how much of it to keep.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "maniera/maia/adapter_training.hpp"
#include "maniera/maia/gain.hpp"
#include "maniera/maia/race.hpp"

namespace maniera {

struct Personal {
  Weights weights;
  /// How far they lie from the base toward the trained weights; 0 if the base was kept.
  double blend = 1;
};

inline Weights blend_weights(const Weights& base, Weights trained, double blend) {
  for (auto& [name, tensor] : trained.tensors) {
    const std::vector<float>& from = base.tensor(name, tensor.shape).values;
    for (std::size_t i = 0; i < from.size(); ++i)
      tensor.values[i] = static_cast<float>((1 - blend) * from[i] + blend * tensor.values[i]);
  }
  return trained;
}

/// Watches a sample of the validation games, from before the first step. If `start` has an adapter's tensors,
/// it trains only those.
template <Backend B, TunablePolicy Model = Maia<B>>
Weights train_watched(B& device, const Weights& start, std::span<const chess::PlayedGame> train,
                      std::span<const chess::PlayedGame> validation, const FinetuneRecipe& recipe,
                      std::uint64_t seed, Index min_ply, const Supervision& supervision) {
  Model model(device, start);
  TrainingPlan plan = watched_plan(model, recipe.steps,
                                   validation.first(std::min<std::size_t>(validation.size(), 100)), min_ply);
  plan.validates_at_start = true;
  if (!start.has_part(adapter::all)) {
    Finetuner trainer(model, train, recipe, seed);
    run_training(trainer, plan, supervision);
    return model.to_weights();
  }
  using Trainer = AdapterTrainer<B, Model>;
  Trainer trainer(model, Trainer::paced(device, PositionSampler(train, seed), recipe), recipe,
                  adapter_plan<B>(start));
  run_training(trainer, plan, supervision);
  Weights trained = model.to_weights();
  trained.add(trainer.optimizer().numbers());
  return trained;
}

namespace detail {

/// Fewer validation games than this cannot tell neighbouring blends apart.
inline constexpr std::size_t games_to_choose_a_blend = 30;
inline constexpr double usual_blend = 0.6;

}  // namespace detail

/// A recipe that blends gets the blend with the lowest validation NLL from `min_ply` on. The base is kept
/// unless that beats it over all the validation moves.
template <Backend B, TunablePolicy Model = Maia<B>>
Personal personalise(B& device, const Weights& base, std::span<const chess::PlayedGame> train,
                     std::span<const chess::PlayedGame> validation, const FinetuneRecipe& recipe,
                     std::uint64_t seed, Index min_ply = default_min_ply,
                     const Supervision& supervision = {}) {
  const Weights trained =
      train_watched<B, Model>(device, base, train, validation, recipe, seed, min_ply, supervision);
  if (!recipe.blends) return {trained};

  const auto best_of = [&](const std::vector<double>& blends, Index from_ply) {
    const auto score = [&](const Heat& heat) {
      return evaluate_games(Model(device, blend_weights(base, trained, blends[heat.candidate])), heat.games,
                            from_ply);
    };
    return blends[race(std::ssize(blends), validation, 300, score).winner];
  };
  const bool are_few = validation.size() < detail::games_to_choose_a_blend;
  if (are_few && recipe.expected_blend) {
    Personal personal{blend_weights(base, trained, *recipe.expected_blend), *recipe.expected_blend};
    const auto score = [&](const Weights& weights) {
      return total(evaluate_games(Model(device, weights), validation, 0));
    };
    const MoveMatching before = score(base), after = score(personal.weights);
    // A sound run changes a move's log probability by about 0.3, so this is two standard errors.
    const double noise = 0.6 * std::sqrt(static_cast<double>(before.positions));
    if (after.log_likelihood > before.log_likelihood - noise) return personal;
    return {blend_weights(base, trained, 0), 0};
  }
  const double blend = are_few ? detail::usual_blend : best_of({0.55, 0.7, 0.85, 1.0}, min_ply);
  const double best = best_of({0, blend}, 0);
  return {blend_weights(base, trained, best), best};
}

}  // namespace maniera
