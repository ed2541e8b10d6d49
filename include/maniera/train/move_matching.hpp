// How well a model predicts moves, how much better than another on the same games, and how sure that is.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "maniera/core/random.hpp"

namespace maniera {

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

/// A difference with its 95% interval, which is NaN without ten games to resample.
struct Change {
  double value, low, high;
};

struct Gain {
  MoveMatching before, after;
  Change accuracy, nll;
};

struct AccuracyGain {
  double gain;
  /// NaN for a single game.
  double standard_error;
};

/// Game by game, since the positions of one game are not independent.
class Differences {
 public:
  Differences(std::span<const MoveMatching> before, std::span<const MoveMatching> after) {
    precondition(before.size() == after.size(), "cannot compare the scores of ", before.size(),
                 " games and of ", after.size());
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (before[i].positions > 0)
        games_.push_back({before[i].positions, after[i].matches - before[i].matches,
                          after[i].log_likelihood - before[i].log_likelihood});
    }
  }

  /// The interval comes from resampling the games.
  [[nodiscard]] Change change(double (MoveMatching::*measure)() const, std::uint64_t seed) const {
    constexpr Index resamples = 2000;
    const double value = (total(games_).*measure)();
    if (games_.size() < 10) return {value, NAN, NAN};
    Random random(seed);
    std::vector<double> values(resamples);
    for (double& resampled : values) {
      MoveMatching sum;
      for (std::size_t i = 0; i < games_.size(); ++i) sum += games_[random.below(std::ssize(games_))];
      resampled = (sum.*measure)();
    }
    std::ranges::sort(values);
    return {value, values[resamples / 40], values[resamples - 1 - resamples / 40]};
  }

  [[nodiscard]] AccuracyGain accuracy() const {
    return mean_of([](const MoveMatching& game) { return static_cast<double>(game.matches); });
  }
  /// For each position. Its standard error is NaN without ten games.
  [[nodiscard]] AccuracyGain log_likelihood() const {
    const AccuracyGain gain = mean_of([](const MoveMatching& game) { return game.log_likelihood; });
    return {gain.gain, games_.size() < 10 ? NAN : gain.standard_error};
  }

 private:
  [[nodiscard]] AccuracyGain mean_of(double (*measure)(const MoveMatching&)) const {
    const MoveMatching sum = total(games_);
    const auto count = static_cast<double>(games_.size()), positions = static_cast<double>(sum.positions);
    const double mean = measure(sum) / positions;
    double squares = 0;
    for (const MoveMatching& game : games_)
      squares += std::pow(measure(game) - mean * static_cast<double>(game.positions), 2);
    return {mean, count < 2 ? NAN : std::sqrt(squares * count / (count - 1)) / positions};
  }

  std::vector<MoveMatching> games_;
};

inline Gain gain_over_games(std::span<const MoveMatching> before, std::span<const MoveMatching> after,
                            std::uint64_t seed = 0) {
  const Differences differences(before, after);
  return {total(before), total(after), differences.change(&MoveMatching::accuracy, seed),
          differences.change(&MoveMatching::nll, seed)};
}

inline AccuracyGain accuracy_gain(std::span<const MoveMatching> before, std::span<const MoveMatching> after) {
  return Differences(before, after).accuracy();
}

}  // namespace maniera
