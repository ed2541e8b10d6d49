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

/// Any encoding's index, which is used to read and write memory.
template <class Encoding>
auto checked_index(const chess::Board& board, chess::Move move) {
  const auto index = Encoding::index(board, move);
  precondition(static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(Encoding::moves),
               "the policy's Encoding::index gave ", index, ", and Encoding::moves is ", Encoding::moves);
  return index;
}

}  // namespace maniera::chess
