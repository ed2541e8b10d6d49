// The games on which a personal model can be judged fairly, from what its file says about its training.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iomanip>
#include <string>
#include <vector>

#include "maniera/maia/provenance.hpp"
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

namespace detail {

/// Which games of the first test day were trained on depended on the files' order. A model that does not list
/// its games cannot tell any more.
inline void drop_early_games(const Weights& personal, const Split& parts,
                             std::vector<chess::PlayedGame>& test) {
  const int from = personal.number("tested_from", 0, 99'991'231);
  const bool day_is_shared = !personal.metadata.contains(trained_games_key) &&
                             std::ranges::count(parts.validation, from, &chess::Game::date) > 0;
  std::erase_if(test, [&](const chess::Game& game) { return game.date < from + (day_is_shared ? 1 : 0); });
}

}  // namespace detail

/// The test games of the fine-tuning that made `personal`, and any new ones that its split would put with
/// them.
inline ScoredGames test_games(const Weights& personal, std::vector<chess::PlayedGame> games,
                              const OnNote& note = {}) {
  const std::string trained_on =
      personal.metadata.contains("trained_on") ? personal.text("trained_on") : "train";
  require(trained_on == "train" || trained_on == "all", personal.source,
          " has trained_on = ", in_quotes(trained_on), ", which is neither train nor all");
  require(personal.metadata.contains("seed"), personal.source,
          " does not say which games it was trained on; give games that it has not seen, with ",
          detail::all_games_setting);
  const Selection selection = Selection::of(personal);
  Split parts = selection(selection.filtered(std::move(games), note));
  std::vector<chess::PlayedGame>& test = parts.test;
  if (trained_on == "train" && personal.metadata.contains("tested_from"))
    detail::drop_early_games(personal, parts, test);
  const GameSet listed(personal, "test_games");
  GameSet seen(personal);
  seen.add(GameSet(personal, "validation_games"));
  if (trained_on == "all") seen.add(listed);
  for (const auto* part : {&parts.train, &parts.validation}) {
    if (trained_on == "train" || test.empty())
      std::ranges::copy_if(*part, std::back_inserter(test),
                           [&](const chess::PlayedGame& game) { return listed.contains(game); });
  }
  if (!test.empty() && listed.size() > 0 && listed.count(test) == 0)
    tell(note, "warning: none of the test games of ", personal.source,
         " is among these; a game whose moves were changed counts as new");
  if (trained_on == "all" && (listed.size() == 0 || seen.count(test) == std::ssize(test)))
    return {std::move(test), Fairness::seen, seen_games_warning(personal)};
  std::erase_if(test, [&](const chess::PlayedGame& game) { return seen.contains(game); });
  return {std::move(test), Fairness::held_out};
}

/// All of `games`, with what the model's file says about them.
inline ScoredGames all_games(const Weights& personal, std::vector<chess::PlayedGame> games) {
  if (!personal.metadata.contains(trained_games_key)) return {std::move(games)};
  const Index seen = GameSet(personal).count(games), all = std::ssize(games);
  if (seen == 0) return {std::move(games), Fairness::held_out};
  return {std::move(games), Fairness::seen,
          concat("the personal model was trained on ", seen, " of the ", count_of(all, "game"),
                 " scored here, so its figures are too good")};
}

}  // namespace maniera::reporting
