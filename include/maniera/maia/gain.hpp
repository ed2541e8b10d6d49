// The test games on which a personal model's gain is measured.
#pragma once

#include <span>
#include <unordered_set>
#include <vector>

#include "maniera/maia/evaluate.hpp"

namespace maniera {

/// A model's scores on each test game, over three sets of moves.
struct TestScores {
  std::vector<MoveMatching> from_min_ply, with_openings;
  /// From min_ply on, in positions that no training game reached.
  std::vector<MoveMatching> unseen;
};

/// The test games with what is needed to score any model on them. The games must outlive it.
class TestSet {
 public:
  TestSet(std::span<const chess::PlayedGame> test, std::span<const chess::PlayedGame> train, Index min_ply)
      : games_(test), min_ply_(min_ply) {
    std::unordered_set<std::uint64_t> trained;
    for (const chess::Game& game : train)
      for_each_position(game, [&](std::uint64_t key) { trained.insert(key); });
    for (const chess::Game& game : test) {
      std::vector<bool>& seen = seen_.emplace_back();
      for_each_position(game, [&](std::uint64_t key) { seen.push_back(trained.contains(key)); });
    }
  }

  template <class = void, Policy Model>
  TestScores operator()(const Model& model, const OnProgress& progress = {}) const {
    const std::vector<MoveMatching> zeros(games_.size());
    TestScores scores{zeros, zeros, zeros};
    score_moves(model, games_, 0, progress, [&](Index game, Index ply, const MoveMatching& move) {
      scores.with_openings[game] += move;
      if (ply >= min_ply_) scores.from_min_ply[game] += move;
      if (ply >= min_ply_ && !seen_[game][ply]) scores.unseen[game] += move;
    });
    return scores;
  }

 private:
  template <class Visit>
  static void for_each_position(const chess::Game& game, Visit visit) {
    chess::Board board = game.start();
    for (const chess::Move move : game.moves) {
      visit(board.key());
      board.play(move);
    }
  }

  std::span<const chess::PlayedGame> games_;
  Index min_ply_;
  std::vector<std::vector<bool>> seen_;
};

}  // namespace maniera
