// How far a copy of a model, such as a rounded one, has moved from the original.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "maniera/maia/decide.hpp"

namespace maniera::play {

/// Over positions, of the largest change in any move's probability.
struct Drift {
  Index positions;
  double median, largest;
};

/// On games that the original plays against itself.
template <class = void, Policy Original, Policy Copy>
Drift measure_drift(const Original& original, const Copy& copy, std::uint64_t seed, Index positions = 500) {
  constexpr Index longest_game = 120;
  require(positions > 0, "drift needs at least one position");
  Predictor before(original);
  Predictor after(copy);
  Random random(seed);
  chess::History game;
  std::vector<double> changes(positions);
  for (double& change : changes) {
    if (game.plies() == longest_game || chess::legal_moves(game.board()).empty()) game = chess::History();
    before.add(game);
    after.add(game);
    const std::vector<MoveProbability> expected = before.run()[0].policy;
    const std::vector<MoveProbability> found = after.run()[0].policy;
    for (const MoveProbability& entry : expected) {
      const double probability = std::ranges::find(found, entry.move, &MoveProbability::move)->probability();
      change = std::max(change, std::abs(probability - entry.probability()));
    }
    game.play(expected[draw_move(expected, 1, random)].move);
  }
  std::ranges::sort(changes);
  return {positions, changes[positions / 2], changes.back()};
}

}  // namespace maniera::play
