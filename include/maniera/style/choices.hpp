// Which move a player chose in each position of the opening, and what it says when two sets of games meet the
// same positions.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "maniera/chess/game.hpp"

namespace maniera::style {

/// Choices are kept of a player's first so many moves. Later positions hardly ever recur.
inline constexpr Index choice_moves = 8;

struct ChoiceCount {
  /// A hash.
  std::uint32_t position;
  std::uint16_t move;
  std::uint16_t games;

  [[nodiscard]] std::uint64_t key() const { return std::uint64_t{position} << 16 | move; }
};

struct ExpectedChoice {
  ChoiceCount choice;
  /// That a base gave the move.
  float probability;
};

/// The log-likelihood ratio of "one player made both sets of choices" against "two did". Both are in
/// ascending order, and `expected` has a base's probability for each of `own`.
///
/// In each position a player's preferences are drawn from a Dirichlet distribution around the base's. So a
/// rare move in common says much and a common one little, and a position that only one set met says nothing.
inline double evidence_of_choices(std::span<const ChoiceCount> own, std::span<const float> expected,
                                  std::span<const ChoiceCount> theirs) {
  constexpr double concentration = 1.5, unchanged = 0.9, least_probability = 7e-4;
  // Games in a row repeat each other, so they count for less than their number.
  const auto weight = [](const ChoiceCount& choice) { return std::pow(choice.games, 0.75); };
  const auto shared = [](double prior, double a, double b) {
    int sign = 0;
    const auto log_gamma = [&](double x) { return lgamma_r(x, &sign); };
    return log_gamma(prior + a + b) + log_gamma(prior) - log_gamma(prior + a) - log_gamma(prior + b);
  };
  double evidence = 0;
  for (std::size_t i = 0, j = 0; i < own.size() && j < theirs.size();) {
    const std::uint32_t position = own[i].position;
    if (position != theirs[j].position) {
      ++(position < theirs[j].position ? i : j);
      continue;
    }
    double log_ratio = 0, own_total = 0, their_total = 0;
    const std::size_t first = j;
    for (; j < theirs.size() && theirs[j].position == position; ++j) their_total += weight(theirs[j]);
    for (; i < own.size() && own[i].position == position; ++i) {
      own_total += weight(own[i]);
      for (const ChoiceCount& other : theirs.subspan(first, j - first)) {
        if (other.move == own[i].move)
          log_ratio +=
              shared(concentration * (expected[i] + least_probability), weight(own[i]), weight(other));
      }
    }
    log_ratio -= shared(concentration, own_total, their_total);
    // The player may have changed their mind since, which limits what one position can say against them.
    const double larger = std::max(log_ratio, 0.0);
    evidence +=
        larger + std::log(unchanged * std::exp(log_ratio - larger) + (1 - unchanged) * std::exp(-larger));
  }
  return evidence;
}

}  // namespace maniera::style
