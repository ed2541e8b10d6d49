// The short way from a player's games to their personal Maia. personalise.hpp has the steps and their
// options.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "maniera/tasks/personalise.hpp"
#include "maniera/tasks/selection.hpp"

namespace maniera {

struct TunedModel {
  Weights weights;
  /// On the test games, from ply 10 on.
  MoveMatching base, personal;
};

/// Splits the games as `maniera finetune` does, and trains by its default recipe. The weights record the
/// split, so the program's other commands can find the test games again.
template <Backend B>
TunedModel tune_on_games(B& device, const Weights& base, std::vector<chess::PlayedGame> games,
                         std::uint64_t seed = 0, const OnProgress& progress = {}) {
  const Selection selection{.seed = seed};
  const Split split = selection(std::move(games));
  const auto tested = [&](const Weights& weights) {
    return total(evaluate_games(Maia<B>(device, weights), split.test));
  };
  const MoveMatching before = tested(base);
  require(!split.train.empty() && !split.validation.empty() && before.positions > 0,
          "too few games: the split leaves ", split.train.size(), " to train on, ", split.validation.size(),
          " to validate and ", before.positions, " positions to test on");

  Weights weights = personalise(device, base, split.train, split.validation,
                                FinetuneRecipe::blended(split.train), seed, default_min_ply, {progress})
                        .weights;
  selection.write_to(weights.metadata);
  // A personal base may have seen any of the games.
  weights.metadata["trained_on"] = base.metadata.contains("trained_on") ? "all" : "train";
  if (base.metadata.contains("license")) weights.metadata["license"] = base.text("license");
  const MoveMatching after = tested(weights);
  return {std::move(weights), before, after};
}

}  // namespace maniera
