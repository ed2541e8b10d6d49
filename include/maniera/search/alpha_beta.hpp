// Negamax with alpha-beta pruning, to a fixed depth.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "maniera/core/error.hpp"
#include "maniera/search/game.hpp"

namespace maniera::search {

/// Scores positions for the side that has just moved, far below `win_score`, with 0 as good as a draw.
template <class S, class G>
concept Scorer = Batched<S, G, float>;

/// A win scores this, times 1 + the depth left, so that the quickest is best.
inline constexpr float win_score = 1e6;

template <class Move>
struct ScoredMove {
  Move move;
  float score;
  bool ends_game;
};

/// Every move with its successor's score, from one batch, best first.
template <Game G, Scorer<G> S>
std::vector<ScoredMove<typename G::Move>> score_successors(G& game, S& scorer) {
  std::vector<ScoredMove<typename G::Move>> moves;
  for (const auto move : game.moves()) {
    game.play(move);
    const std::optional<Outcome> outcome = game.outcome();
    if (!outcome) scorer.add(game);
    game.undo();
    moves.push_back(
        {move, outcome ? win_score * static_cast<float>(score_of(-*outcome)) : 0, outcome.has_value()});
  }
  const std::vector<float> scores = scorer.run();
  for (auto score = scores.begin(); auto& entry : moves) {
    if (!entry.ends_game) entry.score = *score++;
  }
  std::ranges::stable_sort(moves, std::greater(), &ScoredMove<typename G::Move>::score);
  return moves;
}

/// The best move and its score for the side to move, which is exact if it lies between alpha and beta.
template <Game G, Scorer<G> S>
ScoredMove<typename G::Move> alpha_beta(G& game, S& scorer, int depth, float alpha = -HUGE_VALF,
                                        float beta = HUGE_VALF) {
  auto moves = score_successors(game, scorer);
  require(depth >= 1 && !moves.empty(), "alpha-beta needs a depth of at least 1 and a legal move");
  const auto* best = &moves[0];
  for (auto& entry : moves) {
    if (entry.ends_game) {
      entry.score *= static_cast<float>(depth);
    } else if (depth > 1) {
      game.play(entry.move);
      entry.score = -alpha_beta(game, scorer, depth - 1, -beta, -alpha).score;
      game.undo();
    }
    if (entry.score > best->score) best = &entry;
    alpha = std::max(alpha, entry.score);
    if (alpha >= beta) break;
  }
  return *best;
}

}  // namespace maniera::search
