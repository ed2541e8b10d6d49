// Mistakes that a player makes again and again, and the second look that any gets before it is shown.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "maniera/habits/repertoire.hpp"
#include "maniera/habits/survey.hpp"

namespace maniera::habits {

/// In win rate: a little under half a pawn in a level position.
inline constexpr double least_mistake = 0.04;

struct Mistake {
  chess::History history;
  chess::Move move;
  quality::Swing swing;
  bool is_from_file = false;
  std::optional<chess::Move> better{};
  /// Where it was played, oldest first.
  std::vector<Index> games{};
  /// The games that had this position.
  Index chances = 0;
  /// The player's share of the points where it was played; NaN if no such game has a result.
  double score = NAN;

  [[nodiscard]] double loss() const { return swing.loss(); }
  /// In games' points.
  [[nodiscard]] double total_loss() const { return loss() * static_cast<double>(games.size()); }
};

/// Of the file's own evaluations of a move, or without any, of the engine's: that with the median loss.
inline std::optional<quality::Swing> usual_swing(const Visits& same_move) {
  const bool from_file = std::ranges::any_of(same_move, &OwnMove::is_from_file);
  std::vector<quality::Swing> swings;
  for (const OwnMove* own : same_move) {
    if (own->swing && own->is_from_file == from_file) swings.push_back(*own->swing);
  }
  if (swings.empty()) return std::nullopt;
  std::ranges::stable_sort(swings, {}, &quality::Swing::loss);
  return swings[(swings.size() - 1) / 2];
}

/// Of the visits with one move. Its `better` is the best sound move that the player has made there, if any.
inline Mistake mistake_of(const Survey& survey, const Visits& same_move) {
  Mistake mistake{survey.before(same_move.back()->place), same_move[0]->move,
                  usual_swing(same_move).value_or(quality::Swing{0, 0}),
                  std::ranges::any_of(same_move, &OwnMove::is_from_file)};
  Record record;
  for (const OwnMove* own : same_move)
    record.add(survey.games()[mistake.games.emplace_back(own->place.game)]);
  mistake.score = record.score();
  const Visits& all = survey.visits(mistake.history.board());
  mistake.chances = std::ssize(all);
  double least = least_mistake;
  for (const Visits& other : by_move(all)) {
    const std::optional<quality::Swing> swing = usual_swing(other);
    if (!swing || swing->loss() >= least || other[0]->move == mistake.move) continue;
    least = swing->loss();
    mistake.better = other[0]->move;
  }
  return mistake;
}

/// A quick search invents errors, so a deeper one replaces its evaluations and names the better move.
/// `Items` are Mistakes, or derived from it.
template <class Items>
void look_closer(Items& mistakes, quality::Judge* judge, const OnProgress& progress) {
  if (judge == nullptr) return;
  std::vector<quality::Question> questions;
  questions.reserve(mistakes.size());
  for (const Mistake& mistake : mistakes) questions.push_back({mistake.history, mistake.move});
  const std::vector<quality::Ruling> rulings = judge->rule(questions, quality::Judge::closer, progress);
  for (auto ruling = rulings.begin(); Mistake & mistake : mistakes) {
    if (!mistake.is_from_file) mistake.swing = ruling->swing;
    if (ruling->best != mistake.move) mistake.better = ruling->best;
    ++ruling;
  }
}

/// Those of two games or more, the costliest in all first.
inline std::vector<Mistake> recurring_mistakes(const Survey& survey, quality::Judge* judge, Index most,
                                               const OnProgress& progress = {}) {
  std::vector<std::pair<double, Visits>> suspects;
  for (const Visits& position : survey.positions()) {
    if (position.size() < 2) continue;
    for (Visits& same_move : by_move(position)) {
      const std::optional<quality::Swing> swing = usual_swing(same_move);
      const bool is_settled = std::ranges::any_of(same_move, &OwnMove::is_from_file);
      if (same_move.size() > 1 && swing && swing->loss() >= (is_settled ? 1 : 0.6) * least_mistake)
        suspects.emplace_back(swing->loss() * static_cast<double>(same_move.size()), std::move(same_move));
    }
  }
  keep_highest(suspects, 3 * most, &std::pair<double, Visits>::first);
  std::vector<Mistake> mistakes;
  mistakes.reserve(suspects.size());
  for (const auto& [cost, same_move] : suspects) mistakes.push_back(mistake_of(survey, same_move));
  look_closer(mistakes, judge, progress);
  // The first two moves are a choice of opening, which a player may pay a little for.
  std::erase_if(mistakes, [](const Mistake& mistake) {
    return mistake.loss() < (mistake.history.board().move_number <= 2 ? 1.5 : 1) * least_mistake;
  });
  keep_highest(mistakes, most, &Mistake::total_loss);
  return mistakes;
}

}  // namespace maniera::habits
