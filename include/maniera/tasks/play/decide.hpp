// From the model's probabilities to a move, without search.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "maniera/core/random.hpp"
#include "maniera/tasks/predict.hpp"

namespace maniera::play {

/// Draws in proportion to probability^(1 / temperature). `moves` is not empty and has the likeliest first.
inline Index sample_move(std::span<const MoveProbability> moves, double temperature, Random& random) {
  if (temperature == 0) return 0;
  std::vector<double> cumulative;
  cumulative.reserve(moves.size());
  double total = 0;
  for (const MoveProbability& entry : moves) {
    total += std::exp((entry.log_probability - moves[0].log_probability) / temperature);
    cumulative.push_back(total);
  }
  return std::ranges::lower_bound(cumulative, random.uniform() * total) - cumulative.begin();
}

struct Decision {
  /// The move to play, then the other candidates from the likeliest down.
  std::vector<MoveProbability> moves;
  /// Win, draw and loss for the side to move.
  std::array<double, 3> wdl{};
};

/// Chooses among `candidates`, of which at least one must be legal.
inline Decision decide(Prediction prediction, std::span<const chess::Move> candidates, double temperature,
                       Random& random) {
  std::vector<MoveProbability>& moves = prediction.policy;
  std::erase_if(moves, [&](const MoveProbability& entry) {
    return std::ranges::find(candidates, entry.move) == candidates.end();
  });
  require(!moves.empty(), "none of the moves to choose from is legal");
  const auto chosen = moves.begin() + sample_move(moves, temperature, random);
  std::rotate(moves.begin(), chosen, chosen + 1);
  return {std::move(moves), prediction.wdl};
}

}  // namespace maniera::play
