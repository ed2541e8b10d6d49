// The rules that end a game. A draw that a player may claim counts as claimed.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "maniera/chess/game.hpp"
#include "maniera/chess/moves.hpp"

namespace maniera::chess {

enum class Ending : std::uint8_t {
  none,
  checkmate,
  stalemate,
  insufficient_material,
  fifty_moves,
  repetition
};

constexpr const char* name(Ending ending) {
  return std::array{"none", "checkmate", "stalemate", "insufficient material", "fifty moves", "repetition"}
      [static_cast<std::size_t>(ending)];
}

namespace detail {

/// Piece by piece, since the first usually has one.
inline bool has_legal_move(const Board& board, Bitboard origins, Bitboard destinations) {
  bool found = false;
  for (origins &= board.by_color[board.turn]; origins != 0 && !found;)
    for_each_legal_move(board, bit(pop_lowest(origins)), destinations, [&](Move) { found = true; });
  return found;
}

/// Kings with one knight, or with bishops that all stand on one colour.
inline bool nobody_can_mate(const Board& board) {
  constexpr Bitboard dark = 0xaa55aa55aa55aa55;
  const Bitboard others = board.occupied() ^ board.by_piece[king];
  if (others == board.by_piece[bishop]) return (others & dark) == 0 || (others & ~dark) == 0;
  return others == board.by_piece[knight] && std::has_single_bit(others);
}

/// An en passant square sets a position apart only if the capture is legal.
inline Board as_it_repeats(Board board) {
  if (board.en_passant != no_square && !has_legal_move(board, board.by_piece[pawn], bit(board.en_passant)))
    board.en_passant = no_square;
  return board;
}

inline bool occurs_a_third_time(const History& history) {
  const Board& board = history.board();
  const Index oldest = std::max<Index>(0, history.plies() - board.rule50);
  int earlier = 0;
  for (Index ply = history.plies() - 4; ply >= oldest; ply -= 2) {
    const Board& then = history[ply].board;
    if (then.by_color == board.by_color && as_it_repeats(then).same_position(board)) ++earlier;
  }
  return earlier >= 2;
}

}  // namespace detail

inline Ending ending_of(const History& history) {
  const Board& board = history.board();
  if (!detail::has_legal_move(board, ~Bitboard{0}, ~Bitboard{0}))
    return board.in_check(board.turn) ? Ending::checkmate : Ending::stalemate;
  if (detail::nobody_can_mate(board)) return Ending::insufficient_material;
  if (board.rule50 >= 100) return Ending::fifty_moves;
  return detail::occurs_a_third_time(history) ? Ending::repetition : Ending::none;
}

}  // namespace maniera::chess
