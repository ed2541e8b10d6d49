// Opening, middlegame or endgame.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "maniera/chess/board.hpp"

namespace maniera::chess {

enum class Phase : std::uint8_t { opening, middlegame, endgame };
inline constexpr std::array phase_names{"opening", "middlegame", "endgame"};

/// The endgame has at most six pieces beside the kings and pawns, and the opening is the first ten moves.
inline Phase phase_of(const Board& board) {
  if (std::popcount(board.occupied() & ~board.by_piece[pawn] & ~board.by_piece[king]) <= 6)
    return Phase::endgame;
  return board.move_number <= 10 ? Phase::opening : Phase::middlegame;
}

}  // namespace maniera::chess
