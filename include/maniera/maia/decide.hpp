// From the model's probabilities to a move, without search.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "maniera/core/random.hpp"
#include "maniera/maia/predict.hpp"

namespace maniera::play {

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
  const auto chosen = moves.begin() + draw_move(moves, temperature, random);
  std::rotate(moves.begin(), chosen, chosen + 1);
  return {std::move(moves), prediction.wdl};
}

}  // namespace maniera::play
