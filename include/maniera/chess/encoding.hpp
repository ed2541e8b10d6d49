// How lc0's networks, and so Maia, see a position and number the moves.
#pragma once

#include "maniera/chess/planes.hpp"
#include "maniera/chess/policy.hpp"

namespace maniera::chess {

struct MaiaEncoding {
  using Input = Planes;
  static constexpr Index moves = policy_size;

  static void append(Planes& planes, const History& history) { append_maia_planes(planes, history); }
  static std::int32_t index(const Board& board, Move move) { return policy_index(board, move); }
};

}  // namespace maniera::chess
