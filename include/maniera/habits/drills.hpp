// Positions to practise: those of a player's own games in which they are likeliest to go wrong again.
#pragma once

#include <algorithm>
#include <set>
#include <span>
#include <vector>

#include "maniera/habits/mistakes.hpp"

namespace maniera::habits {

/// It always has a `better` move. Without evaluations, its swing is zero.
struct Drill : Mistake {
  /// That the player, by their model, makes that move or a slip.
  double chance = 0;
  quality::Slip slip = quality::Slip::none;

  /// A blunder is as bad as it gets, so beyond that only the chance counts.
  [[nodiscard]] double worth() const {
    return chance * (slip == quality::Slip::missed_mate ? 0.25 : std::min(0.25, loss()));
  }
};

namespace detail {

/// A blunder in a game that was lost before it, or still won after it, teaches little.
inline bool decides(const quality::Swing& swing) {
  return grade_of(swing) == quality::Grade::blunder && swing.before > -2 && swing.after < 2;
}

}  // namespace detail

/// The recurring mistakes first, up to a third of them all, and then at most one from each game.
template <Policy Model>
std::vector<Drill> drills(const Survey& survey, std::span<const Mistake> recurring, const Model& player,
                          quality::Judge* judge, Index most, const OnProgress& progress = {}) {
  Visits errors;
  std::vector<MovePlace> places;
  for (const OwnMove& own : survey.moves()) {
    const bool has_answer = judge != nullptr || own.slip != quality::Slip::none;
    if (own.slip != quality::Slip::missed_mate && !(has_answer && own.swing && detail::decides(*own.swing)))
      continue;
    errors.push_back(&own);
    places.push_back(own.place);
  }
  std::vector<Drill> all, found;
  std::set<std::uint64_t> met;
  for (const Mistake& mistake : recurring) {
    const double share = static_cast<double>(mistake.games.size()) / static_cast<double>(mistake.chances);
    if (mistake.better && 3 * std::ssize(all) < most && met.insert(mistake.history.board().key()).second)
      all.push_back({mistake, share});
  }
  for_each_prediction(
      player, survey.games(), places, progress,
      [&, next = errors.begin()](MovePlace place, const chess::Board& board, const Prediction& prediction,
                                 const MoveProbability& played) mutable {
        const OwnMove* own = *next++;
        if (!met.insert(board.key()).second) return;
        const quality::Tactics tactics(board);
        Drill drill{mistake_of(survey, {own}), tactics.slip_chance(prediction.policy), own->slip};
        if (own->slip == quality::Slip::none) {
          drill.chance += played.probability();
        } else {
          drill.better = tactics.best_of(prediction.policy);
        }
        if (found.empty() || found.back().games[0] != place.game) {
          if (std::ssize(found) > 8 * most) keep_highest(found, 2 * most, &Drill::worth);
          found.push_back(std::move(drill));
        } else if (drill.worth() > found.back().worth()) {
          found.back() = std::move(drill);
        }
      });
  keep_highest(found, 3 * most / 2 + 1, &Drill::worth);
  look_closer(found, judge, progress);
  std::erase_if(found, [](const Drill& drill) {
    return !drill.better || (drill.slip != quality::Slip::missed_mate && !detail::decides(drill.swing));
  });
  keep_highest(found, most - std::ssize(all), &Drill::worth);
  std::ranges::move(found, std::back_inserter(all));
  return all;
}

}  // namespace maniera::habits
