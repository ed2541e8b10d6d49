// Made-up games of Go, for tests and timings.
#pragma once

#include <cstdint>

#include "maniera/go/game.hpp"

namespace maniera::go {

/// Legal moves at random, with a pass now and then, and a result that has nothing to do with them.
inline Game simulated_game(int size, Index plies, std::uint64_t seed) {
  Game game{.size = size, .komi = 6.5F, .result = static_cast<Result>(seed % 4)};
  Board board(size);
  for (Random random(seed); game.plies() < plies;) {
    const Point point = random.below(20) == 0 ? pass : board.point_of(random.below(board.cells()));
    if (!board.is_legal(point)) continue;
    game.moves.push_back({point, board.turn()});
    board.play(point);
  }
  game.next = board.turn();
  return game;
}

}  // namespace maniera::go
