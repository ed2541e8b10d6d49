// A player's slips beside those that the base expects in the same positions.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "maniera/habits/survey.hpp"

namespace maniera::habits {

enum class Grouping : std::uint8_t { overall, phase, time_left, piece, kind };
enum class Verdict : std::uint8_t { same, more, fewer };
inline constexpr std::array verdict_names{"same", "more", "fewer"};
inline constexpr std::array piece_names{"pawn", "knight", "bishop", "rook", "queen", "king"};

struct Tendency {
  Grouping grouping;
  /// The Phase, TimeLeft, Piece or Slip.
  std::size_t group;
  const char* name;
  /// The group's moves, those of them that have evaluations, and the blunders among these.
  Index moves = 0, judged = 0, blunders = 0;
  /// These count each position once, so that a pet line is not taken for a tendency.
  Index slips = 0;
  double expected = 0;
  /// Of ratio(). All the intervals hold together 99 times in 100.
  double low = 0, high = HUGE_VAL;
  /// Beside the base, and beside the player's own level.
  Verdict verdict = Verdict::same, beside_own_level = Verdict::same;

  [[nodiscard]] double ratio() const { return static_cast<double>(slips) / expected; }
  [[nodiscard]] double blunder_rate() const {
    return static_cast<double>(blunders) / static_cast<double>(judged);
  }
  [[nodiscard]] Verdict beside(double level) const {
    return low > level ? Verdict::more : high < level ? Verdict::fewer : Verdict::same;
  }
};

/// The ratio that a group must pass in one direction to stand out: the overall one, and 1 as well if those
/// two cannot be told apart.
inline double own_level(const Tendency& overall, Verdict way) {
  if (overall.verdict != Verdict::same) return overall.ratio();
  return way == Verdict::more ? std::max(1.0, overall.ratio()) : std::min(1.0, overall.ratio());
}

namespace detail {

/// The z that a normal variable passes, either way, with this chance.
inline double normal_limit(double chance) {
  double low = 0, high = 10;
  while (high - low > 1e-6) {
    const double middle = (low + high) / 2;
    (std::erfc(middle / std::sqrt(2)) > chance ? low : high) = middle;
  }
  return high;
}

/// Byar's limit for the mean of a Poisson count: the upper one if z is positive.
inline double poisson_limit(double count, double z) {
  if (z > 0) ++count;
  return count == 0 ? 0
                    : count * std::pow(std::max(0.0, 1 - 1 / (9 * count) + z / (3 * std::sqrt(count))), 3);
}

inline bool belongs(const OwnMove& own, const Tendency& to) {
  const std::array<std::size_t, 5> groups{0, static_cast<std::size_t>(own.phase),
                                          static_cast<std::size_t>(own.time_left), own.piece,
                                          static_cast<std::size_t>(own.slip)};
  return groups[static_cast<std::size_t>(to.grouping)] == to.group;
}

inline double expected_of(const OwnMove& own, const Tendency& in) {
  if (in.grouping == Grouping::piece) return own.expected_by_piece[in.group];
  if (in.grouping == Grouping::kind) return own.expected_by_kind[in.group];
  return belongs(own, in) ? std::accumulate(own.expected_by_kind.begin(), own.expected_by_kind.end(), 0.0)
                          : 0;
}

inline void measure(Tendency& tendency, const Survey& survey, double z) {
  std::vector<std::array<double, 2>> by_game(survey.games().size());
  for (const OwnMove& own : survey.moves()) {
    const bool is_in = belongs(own, tendency);
    tendency.moves += is_in;
    tendency.judged += is_in && own.swing;
    tendency.blunders += is_in && own.is_blunder();
    if (!own.is_new) continue;
    const bool slips = is_in && own.slip != quality::Slip::none;
    tendency.slips += slips;
    tendency.expected += expected_of(own, tendency);
    by_game[own.place.game][0] += slips;
    by_game[own.place.game][1] += expected_of(own, tendency);
  }
  if (tendency.expected == 0) return;
  // Slips come in runs, as when a piece hangs for several moves, which makes each worth less as evidence.
  double scatter = 0;
  for (const auto& [slips, expected] : by_game) scatter += std::pow(slips - tendency.ratio() * expected, 2);
  const auto count = static_cast<double>(tendency.slips);
  const double run = std::max(1.0, scatter / std::max(1.0, count));
  tendency.low = poisson_limit(count / run, -z) * run / tendency.expected;
  tendency.high = poisson_limit(count / run, z) * run / tendency.expected;
}

}  // namespace detail

/// The first is of all moves.
inline std::vector<Tendency> tendencies(const Survey& survey) {
  std::vector<Tendency> all{{Grouping::overall, 0, "all"}};
  const auto add = [&](Grouping grouping, const auto& names) {
    for (std::size_t group = 0; group < names.size(); ++group) all.push_back({grouping, group, names[group]});
  };
  add(Grouping::phase, chess::phase_names);
  add(Grouping::time_left, time_left_names);
  add(Grouping::piece, piece_names);
  add(Grouping::kind, quality::slip_names);
  const double z = detail::normal_limit(0.01 / static_cast<double>(all.size()));
  for (Tendency& tendency : all) {
    detail::measure(tendency, survey, z);
    tendency.verdict = tendency.beside(1);
    for (const Verdict way : {Verdict::more, Verdict::fewer}) {
      if (tendency.beside(own_level(all[0], way)) == way) tendency.beside_own_level = way;
    }
  }
  return all;
}

}  // namespace maniera::habits
