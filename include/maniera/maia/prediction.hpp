// A policy's answer for a position: a probability for each legal move, and for the result.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "maniera/chess/board.hpp"
#include "maniera/core/error.hpp"

namespace maniera {

struct MoveProbability {
  chess::Move move;
  double log_probability;

  [[nodiscard]] double probability() const { return std::exp(log_probability); }
};

struct Prediction {
  /// Likeliest first; empty at mate and stalemate.
  std::vector<MoveProbability> policy;
  /// Win, draw and loss for the side to move; certain at mate and stalemate.
  std::array<double, 3> wdl{};
};

/// The place of a move drawn in proportion to probability^(1 / temperature); 0 takes the likeliest. `policy`
/// has the likeliest first.
inline Index draw_move(std::span<const MoveProbability> policy, double temperature, Random& random) {
  require(!policy.empty(), "there is no legal move to choose");
  require(temperature >= 0, "the temperature must be 0 or more, not ", temperature);
  if (temperature == 0) return 0;
  const auto weight = [&](Index place) {
    return std::exp((policy[place].log_probability - policy[0].log_probability) / temperature);
  };
  double total = 0;
  for (Index place = 0; place < std::ssize(policy); ++place) total += weight(place);
  const double target = random.uniform() * total;
  Index place = 0;
  for (double sum = weight(0); sum < target && place + 1 < std::ssize(policy);) sum += weight(++place);
  return place;
}

/// log(sum(exp(values))), without overflow.
inline double log_sum_exp(std::span<const double> values) {
  const double largest = values.empty() ? 0 : std::ranges::max(values);
  double sum = 0;
  for (const double value : values) sum += std::exp(value - largest);
  return largest + std::log(sum);
}

/// From logits to log probabilities, the likeliest first. By insertion, since stable_sort allocates.
inline void rank_moves(std::span<MoveProbability> policy) {
  if (policy.empty()) return;
  for (auto next = policy.begin(); next != policy.end(); ++next) {
    require(std::isfinite(next->log_probability),
            "the model's output is not finite: its weights are unusable, or training diverged and needs a "
            "lower rate");
    std::rotate(std::ranges::upper_bound(policy.begin(), next, next->log_probability, std::greater(),
                                         &MoveProbability::log_probability),
                next, next + 1);
  }
  double sum = 0;
  for (const MoveProbability& entry : policy)
    sum += std::exp(entry.log_probability - policy[0].log_probability);
  const double log_sum = policy[0].log_probability + std::log(sum);
  for (MoveProbability& entry : policy) entry.log_probability -= log_sum;
}

}  // namespace maniera
