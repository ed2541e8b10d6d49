// The games on which a personal model can be judged fairly, from what its file says about its training.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "maniera/core/weights.hpp"
#include "maniera/tasks/dataset.hpp"

namespace maniera::reporting {

enum class Fairness : std::uint8_t { held_out, seen, unknown };

struct ScoredGames {
  std::vector<chess::PlayedGame> games;
  Fairness fairness = Fairness::unknown;
};

/// By date, then in the order given.
inline std::vector<chess::PlayedGame> latest_tenth(std::vector<chess::PlayedGame> games) {
  std::ranges::stable_sort(games, {}, &chess::PlayedGame::date);
  games.erase(games.begin(), games.end() - std::ssize(games) / 10);
  return games;
}

/// The test split of the fine-tuning that made `personal`.
inline ScoredGames test_games(const Weights& personal, std::vector<chess::PlayedGame> games) {
  const auto is_set_to = [&](const std::string& key, const std::string& value, const std::string& usual) {
    if (!personal.metadata.contains(key) || personal.text(key) == usual) return false;
    require(personal.text(key) == value, personal.source, " has ", key, " = ", in_quotes(personal.text(key)),
            ", which is neither ", usual, " nor ", value);
    return true;
  };
  const Fairness fairness = is_set_to("trained_on", "all", "train") ? Fairness::seen : Fairness::held_out;
  if (is_set_to("split", "future", "random")) return {latest_tenth(std::move(games)), fairness};
  require(personal.metadata.contains("seed"), personal.source,
          " does not say which games it was trained on; give games that it has not seen, with --all-games");
  return {split_games(std::move(games), personal.number<std::uint64_t>("seed", 0, UINT64_MAX)).test,
          fairness};
}

}  // namespace maniera::reporting
