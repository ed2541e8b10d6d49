// How long to wait before moving, so that a game has a person's rhythm.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>
#include <span>

#include "maniera/core/random.hpp"
#include "maniera/maia/predict.hpp"

namespace maniera::play {

/// The mover's time, in milliseconds.
struct TimeLimits {
  std::optional<double> remaining;
  double increment = 0;
  /// Until the next time control; 0 if there is none.
  double moves_to_go = 0;
  std::optional<double> move_time;

  /// What is left to think with, given a clock. `overhead` is what a move loses on its way there.
  [[nodiscard]] double usable(double overhead) const {
    // Later moves cost their overhead too, unless the increment pays for it.
    return *remaining - overhead * (increment < overhead ? moves_left() : 1);
  }
  /// An even share of it, with most of the increment.
  [[nodiscard]] double share(double overhead) const {
    return usable(overhead) / moves_left() + 0.75 * increment;
  }
  [[nodiscard]] double moves_left() const { return moves_to_go > 0 ? moves_to_go + 1 : 40; }
};

/// A rule of thumb, not a fit: an even share of the clock, less in the opening and for an obvious move.
inline std::chrono::milliseconds human_pause(const TimeLimits& time, double overhead, int move_number,
                                             std::span<const MoveProbability> moves, Random& random) {
  constexpr double share_without_clock = 3000;
  double share = time.move_time.value_or(share_without_clock);
  double longest = 30'000;
  if (time.remaining) {
    share = time.share(overhead);
    longest = std::min(longest, time.usable(overhead) / 5);
  }
  if (time.move_time) longest = std::min(longest, *time.move_time - overhead);

  double entropy = 0;
  for (const MoveProbability& entry : moves) entropy -= entry.probability() * entry.log_probability;
  const double doubt = 0.2 + 0.5 * entropy;
  const double unfamiliarity = std::clamp(move_number / 10.0, 0.2, 1.0);
  const double pause = share * doubt * unfamiliarity * std::exp(0.5 * random.normal());
  return std::chrono::milliseconds(std::llround(std::max(0.0, std::min(pause, longest))));
}

}  // namespace maniera::play
