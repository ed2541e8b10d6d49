// The games on which a personal model can be judged fairly, from what its file says about its training.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "maniera/core/weights.hpp"
#include "maniera/tasks/selection.hpp"

namespace maniera::reporting {

enum class Fairness : std::uint8_t { held_out, seen, unknown };

struct ScoredGames {
  std::vector<chess::PlayedGame> games;
  Fairness fairness = Fairness::unknown;
};

/// The test split of the fine-tuning that made `personal`.
inline ScoredGames test_games(const Weights& personal, std::vector<chess::PlayedGame> games) {
  const std::string trained_on =
      personal.metadata.contains("trained_on") ? personal.text("trained_on") : "train";
  require(trained_on == "train" || trained_on == "all", personal.source,
          " has trained_on = ", in_quotes(trained_on), ", which is neither train nor all");
  require(personal.metadata.contains("seed"), personal.source,
          " does not say which games it was trained on; give games that it has not seen, with --all-games");
  return {Selection::of(personal)(std::move(games)).test,
          trained_on == "all" ? Fairness::seen : Fairness::held_out};
}

}  // namespace maniera::reporting
