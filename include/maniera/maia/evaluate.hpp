// How well a policy predicts one player's moves.
#pragma once

#include <span>
#include <vector>

#include "maniera/backend/ranks.hpp"
#include "maniera/maia/chosen_moves.hpp"

namespace maniera {

/// The papers score moves from this ply on, which leaves out the opening.
inline constexpr Index default_min_ply = 10;

/// A score for each of `places`. Ranks share the work, and each gets all the scores.
template <Policy Model>
std::vector<MoveMatching> score_places(const Model& model, std::span<const chess::PlayedGame> games,
                                       std::span<const MovePlace> places, const OnProgress& progress = {}) {
  Ranks& ranks = ranks_of(model.device());
  const auto [begin, end] = ranks.part_of(std::ssize(places));
  // The last says whether a rank has cancelled, since then all must.
  std::vector<double> scores(2 * places.size() + 1);
  const OnProgress shared = [&](const Progress& now) {
    if (ranks.size() == 1) return report(progress, now);
    if (scores.back() == 0 && cancels(progress, now)) scores.back() = 1;
  };
  Index next = 2 * begin;
  for (const Guess& guess : guess_moves(model, games, places.subspan(begin, end - begin), shared)) {
    scores[next++] = guess.is_right() ? 1 : 0;
    scores[next++] = guess.played.log_probability;
  }
  ranks.sum(scores);
  require(scores.back() == 0, ErrorKind::cancelled, "cancelled while evaluating");
  std::vector<MoveMatching> moves(places.size());
  for (std::size_t i = 0; i < places.size(); ++i)
    moves[i] = {1, scores[2 * i] > 0 ? 1 : 0, scores[2 * i + 1]};
  return moves;
}

/// Calls visit(the game's number, ply, MoveMatching) for each of the player's moves from `min_ply` on.
template <class = void, Policy Model, class Visit>
void score_moves(const Model& model, std::span<const chess::PlayedGame> games, Index min_ply,
                 const OnProgress& progress, Visit visit) {
  const std::vector<MovePlace> places = own_move_places(games, min_ply);
  const std::vector<MoveMatching> moves = score_places(model, games, places, progress);
  for (std::size_t i = 0; i < places.size(); ++i) visit(places[i].game, places[i].ply, moves[i]);
}

/// The sum for each game.
template <class = void, Policy Model>
std::vector<MoveMatching> evaluate_games(const Model& model, std::span<const chess::PlayedGame> games,
                                         Index min_ply = default_min_ply, const OnProgress& progress = {}) {
  std::vector<MoveMatching> scores(games.size());
  score_moves(model, games, min_ply, progress,
              [&](Index game, Index, const MoveMatching& move) { scores[game] += move; });
  return scores;
}

}  // namespace maniera
