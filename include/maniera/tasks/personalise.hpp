// A whole fine-tuning run: training, watching it on validation games, and deciding how much of it to keep.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "maniera/tasks/finetune.hpp"
#include "maniera/tasks/gain.hpp"

namespace maniera {

struct Metrics {
  Index step = 0;
  /// The mean training loss since the last metrics.
  std::optional<double> loss{};
  std::optional<MoveMatching> validation{};
};

struct PersonalListeners {
  OnProgress progress{};
  std::function<void(const Metrics&)> measured{};
};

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

/// Reports the loss about 50 times, and a sample of the validation games at the start and 5 times more.
template <Backend B>
Weights train_watched(B& device, const Weights& start, std::span<const chess::PlayedGame> train,
                      std::span<const chess::PlayedGame> validation, const FinetuneRecipe& recipe,
                      std::uint64_t seed, Index min_ply, const PersonalListeners& listeners) {
  Maia<B> model(device, start);
  const auto validate = [&]() -> std::optional<MoveMatching> {
    const MoveMatching score = total(
        evaluate_games(model, validation.first(std::min<std::size_t>(validation.size(), 100)), min_ply));
    return score.positions > 0 ? std::optional(score) : std::nullopt;
  };
  if (listeners.measured) listeners.measured({0, std::nullopt, validate()});
  Index reported = 0;
  Index measured = 0;
  double loss_sum = 0;
  finetune(model, train, recipe, seed, [&](const Progress& progress) {
    report(listeners.progress, progress);
    loss_sum += progress.loss.value_or(0) *
                static_cast<double>(progress.done - std::exchange(reported, progress.done));
    const auto has_passed = [&](Index parts) {
      return progress.done * parts / recipe.steps > measured * parts / recipe.steps;
    };
    if (!listeners.measured || !has_passed(50)) return;
    listeners.measured({progress.done,
                        std::exchange(loss_sum, 0) / static_cast<double>(progress.done - measured),
                        has_passed(5) ? validate() : std::nullopt});
    measured = progress.done;
  });
  return model.to_weights();
}

namespace detail {

/// Fewer validation games than this cannot tell neighbouring blends apart.
inline constexpr std::size_t games_to_choose_a_blend = 30;
inline constexpr double usual_blend = 0.6;

}  // namespace detail

/// A recipe that blends gets the blend with the lowest validation NLL from `min_ply` on. The base is kept
/// unless that beats it over all the validation moves.
template <Backend B>
Personal personalise(B& device, const Weights& base, std::span<const chess::PlayedGame> train,
                     std::span<const chess::PlayedGame> validation, const FinetuneRecipe& recipe,
                     std::uint64_t seed, Index min_ply = default_min_ply,
                     const PersonalListeners& listeners = {}) {
  const Weights trained = train_watched(device, base, train, validation, recipe, seed, min_ply, listeners);
  if (!recipe.blends) return {trained};

  const TestSet judge(validation.first(std::min<std::size_t>(validation.size(), 300)), {}, min_ply);
  const std::vector<double> blends = validation.size() < detail::games_to_choose_a_blend
                                         ? std::vector{detail::usual_blend}
                                         : std::vector{0.55, 0.7, 0.85, 1.0};
  const auto score = [&](double blend) {
    return judge(Maia<B>(device, blend_weights(base, trained, blend)));
  };
  double best = blends[0];
  TestScores best_scores = score(best);
  // The NLL has one minimum along the way, so the first blend that does no better ends the search.
  for (const double blend : std::span(blends).subspan(1)) {
    TestScores scores = score(blend);
    if (total(scores.from_min_ply).log_likelihood <= total(best_scores.from_min_ply).log_likelihood) break;
    best = blend;
    best_scores = std::move(scores);
  }
  if (total(best_scores.with_openings).log_likelihood <= total(score(0).with_openings).log_likelihood)
    best = 0;
  return {blend_weights(base, trained, best), best};
}

}  // namespace maniera
