// How well a Maia predicts one player's moves.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "maniera/tasks/predict.hpp"
#include "maniera/tasks/progress.hpp"

namespace maniera {

/// The papers score moves from this ply on, which leaves out the opening.
inline constexpr Index default_min_ply = 10;

struct MoveMatching {
  Index positions = 0;
  /// Positions in which the likeliest legal move was the one played.
  Index matches = 0;
  double log_likelihood = 0;

  [[nodiscard]] double accuracy() const {
    return static_cast<double>(matches) / static_cast<double>(positions);
  }
  /// The mean negative log-likelihood, in nats over the legal moves.
  [[nodiscard]] double nll() const { return -log_likelihood / static_cast<double>(positions); }

  MoveMatching& operator+=(const MoveMatching& other) {
    positions += other.positions;
    matches += other.matches;
    log_likelihood += other.log_likelihood;
    return *this;
  }
};

inline MoveMatching total(std::span<const MoveMatching> parts) {
  MoveMatching sum;
  for (const MoveMatching& part : parts) sum += part;
  return sum;
}

/// Calls visit(the game's number, ply, MoveMatching) for each of the player's moves from `min_ply` on.
template <Backend B, class Visit>
void score_moves(const Maia<B>& model, std::span<const chess::PlayedGame> games, Index min_ply,
                 const OnProgress& progress, Visit visit) {
  struct Question {
    Index game;
    Index ply;
  };
  std::vector<Question> questions;
  Predictor<B> predictor(model);
  const auto answer = [&] {
    const std::vector<Prediction> predictions = predictor.run();
    for (std::size_t i = 0; i < questions.size(); ++i) {
      const std::vector<MoveProbability>& policy = predictions[i].policy;
      const auto [game, ply] = questions[i];
      const auto played = std::ranges::find(policy, games[game].moves[ply], &MoveProbability::move);
      require(played != policy.end(), "game ", game + 1, " has an illegal move");
      visit(game, ply, MoveMatching{1, played == policy.begin() ? 1 : 0, played->log_probability});
    }
    questions.clear();
  };
  chess::History history;
  for (Index number = 0; number < std::ssize(games); ++number) {
    const chess::PlayedGame& game = games[number];
    report(progress, {"evaluating", number, std::ssize(games)});
    history.replay(game, 0);
    for (const chess::Move move : game.moves) {
      if (history.plies() >= min_ply && history.board().turn == game.side) {
        predictor.add(history);
        questions.push_back({number, history.plies()});
        if (predictor.is_full()) answer();
      }
      history.play(move);
    }
  }
  answer();
  report(progress, {"evaluating", std::ssize(games), std::ssize(games)});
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
