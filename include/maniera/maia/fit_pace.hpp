// Learns a Pace from the clocks in a player's games, and tests it.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "maniera/maia/chosen_moves.hpp"
#include "maniera/maia/pace.hpp"
#include "maniera/maia/selection.hpp"

namespace maniera {

struct TimedMove {
  Pace::Cues cues;
  double log_time;
};

/// The player's moves whose time the clocks and the TimeControl tag give, in up to `most` games spread evenly
/// over all that have clocks.
template <Policy Model>
std::vector<TimedMove> timed_moves(const Model& model, std::span<const chess::PlayedGame> games, Index most,
                                   const OnProgress& progress = {}) {
  std::vector<Index> timed;
  for (Index number = 0; number < std::ssize(games); ++number) {
    if (games[number].has_time_left() && clock_of(games[number].time_control)) timed.push_back(number);
  }
  const Index count = std::min(most, std::ssize(timed));
  std::vector<MovePlace> places;
  std::vector<std::pair<Clocks, double>> times;
  for (Index i = 0; i < count; ++i) {
    const Index number = timed[i * std::ssize(timed) / count];
    const chess::PlayedGame& game = games[number];
    const double increment = clock_of(game.time_control)->increment;
    // A site starts the clocks only after each side's first move.
    for (Index ply = game.first_ply(game.side) + 2; ply < std::min(game.plies(), std::ssize(game.clocks));
         ply += 2) {
      const Clocks clocks{game.clocks[ply - 2], game.clocks[ply - 1], increment};
      const double seconds = clocks.own + increment - game.clocks[ply];
      // A reading may be missing, or time may have been added.
      if (!(seconds > -1) || !std::isfinite(seconds + clocks.opponent)) continue;
      places.push_back({number, ply});
      times.emplace_back(clocks, std::max(seconds, 0.0));
    }
  }
  std::vector<TimedMove> moves;
  for_each_prediction(
      model, games, places, progress,
      [&](MovePlace, const chess::Board& board, const Prediction& prediction, const MoveProbability& played) {
        const auto [clocks, seconds] = times[moves.size()];
        moves.push_back({Pace::cues_of(board, prediction.policy, prediction.wdl, played, clocks),
                         Pace::log_time(seconds)});
      });
  return moves;
}

namespace detail {

/// Least squares on the first `used` cues, with a pull toward `start`; by Gauss-Seidel on the normal
/// equations.
template <class Target>
Pace::Cues regress(std::span<const TimedMove> moves, Target target, const Pace::Cues& start, Index used) {
  constexpr double pull = 5;
  std::array<Pace::Cues, Pace::cues> products{};
  Pace::Cues moments{}, weights = start;
  for (const TimedMove& move : moves) {
    const double wanted = target(move);
    for (Index i = 0; i < used; ++i) {
      moments[i] += move.cues[i] * wanted;
      for (Index j = 0; j < used; ++j) products[i][j] += move.cues[i] * move.cues[j];
    }
  }
  double change = 1;
  for (int sweep = 0; sweep < 20'000 && change > 1e-5; ++sweep) {
    change = 0;
    for (Index i = 0; i < used; ++i) {
      const double fitted = std::inner_product(weights.begin(), weights.end(), products[i].begin(), 0.0);
      const double step = (moments[i] - fitted + pull * (start[i] - weights[i])) / (products[i][i] + pull);
      weights[i] += step;
      change = std::max(change, std::abs(step));
    }
  }
  return weights;
}

}  // namespace detail

/// With few moves it stays near `prior`.
inline Pace fit_pace(std::span<const TimedMove> moves, const Pace& prior, Index cues = Pace::cues) {
  if (moves.empty()) return prior;
  Pace pace;
  pace.mean = detail::regress(moves, [](const TimedMove& move) { return move.log_time; }, prior.mean, cues);
  const auto error = [&](const TimedMove& move) { return move.log_time - pace.expected_log_time(move.cues); };
  pace.spread = detail::regress(
      moves, [&](const TimedMove& move) { return std::abs(error(move)); }, prior.spread, cues);
  std::vector<double> noise;
  for (const TimedMove& move : moves) noise.push_back(error(move) / pace.width(move.cues));
  std::ranges::sort(noise);
  const double trust = 1 - 200.0 / (200 + static_cast<double>(noise.size()));
  for (Index i = 0; i < Pace::quantiles; ++i)
    pace.shape[i] =
        std::lerp(prior.shape[i], noise[(2 * i + 1) * noise.size() / (2 * Pace::quantiles)], trust);
  return pace;
}

/// Between the expected and the real log time; NaN if either never varies.
inline double pace_correlation(const Pace& pace, std::span<const TimedMove> moves) {
  const auto count = static_cast<double>(moves.size());
  double expected_mean = 0, real_mean = 0, both = 0, expected_squares = 0, real_squares = 0;
  for (const TimedMove& move : moves) {
    expected_mean += pace.expected_log_time(move.cues) / count;
    real_mean += move.log_time / count;
  }
  for (const TimedMove& move : moves) {
    const double expected = pace.expected_log_time(move.cues) - expected_mean,
                 real = move.log_time - real_mean;
    both += expected * real;
    expected_squares += expected * expected;
    real_squares += real * real;
  }
  return std::min(expected_squares, real_squares) > 1e-9 ? both / std::sqrt(expected_squares * real_squares)
                                                         : NAN;
}

/// On held-out moves, beside a fit to the same training moves that knows only the clocks and the move's
/// number.
struct PaceScore {
  Index moves = 0;
  double correlation = NAN, of_clock_alone = NAN;
};

inline PaceScore test_pace(const Pace& pace, std::span<const TimedMove> train,
                           std::span<const TimedMove> test) {
  return {std::ssize(test), pace_correlation(pace, test),
          pace_correlation(fit_pace(train, {}, Pace::clock_cues), test)};
}

}  // namespace maniera
