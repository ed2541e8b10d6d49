// How well a Maia predicts one player's moves.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "maniera/backend/ranks.hpp"
#include "maniera/tasks/chosen_moves.hpp"

namespace maniera {

/// The papers score moves from this ply on, which leaves out the opening.
inline constexpr Index default_min_ply = 10;

/// Calls visit(the game's number, ply, MoveMatching) for each of the player's moves from `min_ply` on. Ranks
/// share the work, and each hears of all the moves.
template <Backend B, class Visit>
void score_moves(const Maia<B>& model, std::span<const chess::PlayedGame> games, Index min_ply,
                 const OnProgress& progress, Visit visit) {
  const std::vector<MovePlace> places = own_move_places(games, min_ply);
  Ranks& ranks = ranks_of(model.device());
  const auto [begin, end] = ranks.part_of(std::ssize(places));
  std::vector<double> scores(2 * places.size());
  Index next = 2 * begin;
  for (const Guess& guess :
       guess_moves(model, games, std::span(places).subspan(begin, end - begin), progress)) {
    scores[next++] = guess.is_right() ? 1 : 0;
    scores[next++] = guess.played.log_probability;
  }
  ranks.sum(scores);
  for (std::size_t i = 0; i < places.size(); ++i)
    visit(places[i].game, places[i].ply, MoveMatching{1, scores[2 * i] > 0 ? 1 : 0, scores[2 * i + 1]});
}

/// The sum for each game.
template <Backend B>
std::vector<MoveMatching> evaluate_games(const Maia<B>& model, std::span<const chess::PlayedGame> games,
                                         Index min_ply = default_min_ply, const OnProgress& progress = {}) {
  std::vector<MoveMatching> scores(games.size());
  score_moves(model, games, min_ply, progress,
              [&](Index game, Index, const MoveMatching& move) { scores[game] += move; });
  return scores;
}

/// How much more accurate `after` is than `before` on the same games.
struct AccuracyGain {
  double gain;
  /// Taken over games, since the positions of one game are not independent. NaN for a single game.
  double standard_error;
};

inline AccuracyGain accuracy_gain(std::span<const MoveMatching> before, std::span<const MoveMatching> after) {
  const double gain = total(after).accuracy() - total(before).accuracy();
  double games = 0;
  double squares = 0;
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i].positions > 0) ++games;
    squares += std::pow(static_cast<double>(after[i].matches - before[i].matches) -
                            gain * static_cast<double>(before[i].positions),
                        2);
  }
  return {gain, games < 2 ? NAN
                          : std::sqrt(squares * games / (games - 1)) /
                                static_cast<double>(total(before).positions)};
}

}  // namespace maniera
