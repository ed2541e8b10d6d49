// A Deep Pink as a Scorer for alpha-beta, and as a predictor of moves.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "maniera/chess/searched_game.hpp"
#include "maniera/maia/evaluate.hpp"
#include "maniera/models/deep_pink.hpp"

namespace maniera::search {

template <Backend B>
class DeepPinkScorer {
 public:
  explicit DeepPinkScorer(const DeepPink<B>& model) : model_(model), tape_(model.device(), Gradients::off) {}

  void add(const Chess& game) { append_deep_pink_planes(planes_, game.history.board()); }

  std::vector<float> run() {
    if (planes_.squares.empty()) return {};
    tape_.reset();
    const auto scores = model_(tape_, planes_).to_vector();
    planes_.clear();
    return {scores.begin(), scores.end()};
  }

  /// The softmax of the scores of all successors, likeliest first. It is told nothing of mate.
  std::vector<MoveProbability> predict(const chess::Board& board) {
    const chess::MoveList moves = chess::legal_moves(board);
    for (const chess::Move move : moves) {
      chess::Board after = board;
      after.play(move);
      append_deep_pink_planes(planes_, after);
    }
    const std::vector<float> scores = run();
    const double log_sum = log_sum_exp(std::vector<double>(scores.begin(), scores.end()));
    std::vector<MoveProbability> policy;
    policy.reserve(moves.size());
    for (int i = 0; i < moves.size(); ++i) policy.push_back({moves[i], scores[i] - log_sum});
    std::ranges::stable_sort(policy, std::greater(), &MoveProbability::log_probability);
    return policy;
  }

 private:
  const DeepPink<B>& model_;
  Tape<B> tape_;
  chess::Planes planes_;
};

/// Over the positions that offer a choice.
struct MoveRanking {
  MoveMatching matching;
  /// The chance that the move played scores strictly above a random other legal move.
  double above_random = 0;
};

template <Backend B>
MoveRanking rank_played_moves(DeepPinkScorer<B>& scorer, std::span<const chess::Game> games) {
  MoveRanking ranking;
  for (const chess::Game& game : games) {
    chess::Board board = game.start();
    for (const chess::Move move : game.moves) {
      const std::vector<MoveProbability> policy = scorer.predict(board);
      board.play(move);
      if (policy.size() < 2) continue;
      const double played = std::ranges::find(policy, move, &MoveProbability::move)->log_probability;
      const auto below = std::ranges::count_if(
          policy, [&](const MoveProbability& other) { return other.log_probability < played; });
      ranking.matching += {1, policy[0].move == move ? 1 : 0, played};
      ranking.above_random += static_cast<double>(below) / static_cast<double>(policy.size() - 1);
    }
  }
  require(ranking.matching.positions > 0, "there are no held-out moves to rank");
  ranking.above_random /= static_cast<double>(ranking.matching.positions);
  return ranking;
}

}  // namespace maniera::search
