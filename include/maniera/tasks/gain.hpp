// How much better one model predicts a player than another does, with intervals.
#pragma once

#include <algorithm>
#include <span>
#include <unordered_set>
#include <vector>

#include "maniera/tasks/evaluate.hpp"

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

  template <Backend B>
  TestScores operator()(const Maia<B>& model, const OnProgress& progress = {}) const {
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

/// A difference with its 95% interval, which is NaN without ten games to resample.
struct Change {
  double value, low, high;
};

struct Gain {
  MoveMatching before, after;
  Change accuracy, nll;
};

/// The intervals come from resampling games, since the positions of one game are not independent.
inline Gain gain_over_games(std::span<const MoveMatching> before, std::span<const MoveMatching> after,
                            std::uint64_t seed = 0) {
  constexpr Index resamples = 2000;
  std::vector<MoveMatching> differences;
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i].positions > 0)
      differences.push_back({before[i].positions, after[i].matches - before[i].matches,
                             after[i].log_likelihood - before[i].log_likelihood});
  }
  const auto change = [&](double (MoveMatching::*measure)() const) -> Change {
    const double value = (total(differences).*measure)();
    if (differences.size() < 10) return {value, NAN, NAN};
    Random random(seed);
    std::vector<double> values(resamples);
    for (double& resampled : values) {
      MoveMatching sum;
      for (std::size_t i = 0; i < differences.size(); ++i)
        sum += differences[random.below(std::ssize(differences))];
      resampled = (sum.*measure)();
    }
    std::ranges::sort(values);
    return {value, values[resamples / 40], values[resamples - 1 - resamples / 40]};
  };
  return {total(before), total(after), change(&MoveMatching::accuracy), change(&MoveMatching::nll)};
}

}  // namespace maniera
