// The test games on which a personal model's gain is measured.
#pragma once

#include <span>
#include <unordered_set>
#include <utility>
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
      : games_(test), places_(own_move_places(test, 0)), min_ply_(min_ply) {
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
    return sum(score_places(model, games_, places_, progress));
  }

  /// Of a model without its book, and of the same with it, which differs only where the book has a position.
  template <Policy Model>
  std::pair<TestScores, TestScores> without_and_with(const chess::Book& book, const Model& bookless,
                                                     const OnProgress& progress = {}) const {
    std::vector<MoveMatching> moves = score_places(bookless, games_, places_, progress);
    const TestScores without = sum(moves);
    std::vector<MovePlace> in_book;
    std::vector<MoveMatching*> changed;
    chess::History history;
    for (std::size_t i = 0; i < places_.size(); ++i) {
      history.replay(games_[places_[i].game], places_[i].ply);
      if (book.at(history.board()).empty()) continue;
      in_book.push_back(places_[i]);
      changed.push_back(&moves[i]);
    }
    const auto rescore = [&, next = changed.begin()](MovePlace, const chess::Board& board,
                                                     Prediction prediction,
                                                     const MoveProbability& played) mutable {
      std::vector<MoveProbability>& policy = prediction.policy;
      mix_with_book(policy, book.at(board));
      **next++ = Guess{policy[0], *std::ranges::find(policy, played.move, &MoveProbability::move)}.matching();
    };
    for_each_prediction(bookless, games_, in_book, {}, rescore);
    return {without, sum(moves)};
  }

 private:
  [[nodiscard]] TestScores sum(std::span<const MoveMatching> moves) const {
    const std::vector<MoveMatching> zeros(games_.size());
    TestScores scores{zeros, zeros, zeros};
    for (std::size_t i = 0; i < moves.size(); ++i) {
      const auto [game, ply] = places_[i];
      scores.with_openings[game] += moves[i];
      if (ply >= min_ply_) scores.from_min_ply[game] += moves[i];
      if (ply >= min_ply_ && !seen_[game][ply]) scores.unseen[game] += moves[i];
    }
    return scores;
  }

  template <class Visit>
  static void for_each_position(const chess::Game& game, Visit visit) {
    chess::Board board = game.start();
    for (const chess::Move move : game.moves) {
      visit(board.key());
      board.play(move);
    }
  }

  std::span<const chess::PlayedGame> games_;
  std::vector<MovePlace> places_;
  Index min_ply_;
  std::vector<std::vector<bool>> seen_;
};

}  // namespace maniera
