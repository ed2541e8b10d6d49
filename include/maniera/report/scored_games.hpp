// The games on which a personal model can be judged fairly, from what its file says about its training.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iomanip>
#include <string>
#include <vector>

#include "maniera/core/weights.hpp"
#include "maniera/maia/selection.hpp"

namespace maniera::reporting {

enum class Fairness : std::uint8_t { held_out, seen, unknown };

struct ScoredGames {
  std::vector<chess::PlayedGame> games;
  Fairness fairness = Fairness::unknown;
  /// For games that the model has seen.
  std::string warning{};
};

namespace detail {
inline constexpr Setting all_games_setting{"all_games", "all of them scored"};
}

inline std::string seen_games_warning(const Weights& personal) {
  std::string text = "the personal model was trained on the games scored here, so its figures are too good. ";
  if (personal.metadata.contains("held_out_gain")) {
    text += concat("Before it saw them, it gained ", std::showpos, std::fixed, std::setprecision(1),
                   100 * personal.number("held_out_gain", -1.0, 1.0), " points on them. ");
  }
  return concat(text, "For a fair page, fine-tune an official Maia with ", Setting{"learn_from"},
                " train, or give newer games with ", detail::all_games_setting);
}

/// The test split of the fine-tuning that made `personal`.
inline ScoredGames test_games(const Weights& personal, std::vector<chess::PlayedGame> games) {
  const std::string trained_on =
      personal.metadata.contains("trained_on") ? personal.text("trained_on") : "train";
  require(trained_on == "train" || trained_on == "all", personal.source,
          " has trained_on = ", in_quotes(trained_on), ", which is neither train nor all");
  require(personal.metadata.contains("seed"), personal.source,
          " does not say which games it was trained on; give games that it has not seen, with ",
          detail::all_games_setting);
  std::vector<chess::PlayedGame> test = Selection::of(personal)(std::move(games)).test;
  if (trained_on == "all") return {std::move(test), Fairness::seen, seen_games_warning(personal)};
  // The latest of fewer games than the model had may be training games.
  if (personal.metadata.contains("tested_from"))
    std::erase_if(test, [from = personal.number("tested_from", 0, 99'991'231)](const chess::Game& game) {
      return game.date < from;
    });
  return {std::move(test), Fairness::held_out};
}

}  // namespace maniera::reporting
