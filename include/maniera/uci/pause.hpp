// How long to wait before moving, so that a game has a person's rhythm.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>
#include <span>

#include "maniera/core/random.hpp"
#include "maniera/maia/decide.hpp"
#include "maniera/maia/pace.hpp"

namespace maniera::play {

/// The mover's time, in milliseconds.
struct TimeLimits {
  std::optional<double> remaining;
  double increment = 0;
  /// Until the next time control; 0 if there is none.
  double moves_to_go = 0;
  std::optional<double> move_time;
  std::optional<double> opponent_remaining{};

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

  /// No pause is longer. Each leaves most of the clock, so it never runs out.
  [[nodiscard]] double longest_pause(double overhead) const {
    const double longest =
        std::min(remaining ? usable(overhead) / 5 : 30'000, move_time.value_or(HUGE_VAL) - overhead);
    return std::max(0.0, longest);
  }
};

/// A time that the player might take to come to the first of the decision's moves.
inline std::chrono::milliseconds paced_pause(const Pace& pace, const TimeLimits& time, double overhead,
                                             const chess::Board& board, const Decision& decision,
                                             Random& random) {
  // Without a clock, one that would give each move `move_time`, or else three seconds.
  const double own = time.remaining.value_or(40 * time.move_time.value_or(3000));
  const Clocks clocks{own / 1000, time.opponent_remaining.value_or(own) / 1000, time.increment / 1000};
  const Pace::Cues cues = Pace::cues_of(board, decision.moves, decision.wdl, decision.moves[0], clocks);
  const double pause = 1000 * pace.seconds(cues, random.uniform());
  return std::chrono::milliseconds(std::llround(std::min(pause, time.longest_pause(overhead))));
}

/// A rule of thumb that needs no Pace: an even share of the clock, less in the opening and for an obvious
/// move.
inline std::chrono::milliseconds human_pause(const TimeLimits& time, double overhead, int move_number,
                                             std::span<const MoveProbability> moves, Random& random) {
  constexpr double share_without_clock = 3000;
  const double share = time.remaining ? time.share(overhead) : time.move_time.value_or(share_without_clock);
  const double longest = std::min(30'000.0, time.longest_pause(overhead));

  double entropy = 0;
  for (const MoveProbability& entry : moves) entropy -= entry.probability() * entry.log_probability;
  const double doubt = 0.2 + 0.5 * entropy;
  const double unfamiliarity = std::clamp(move_number / 10.0, 0.2, 1.0);
  const double pause = share * doubt * unfamiliarity * std::exp(0.5 * random.normal());
  return std::chrono::milliseconds(std::llround(std::max(0.0, std::min(pause, longest))));
}

}  // namespace maniera::play
