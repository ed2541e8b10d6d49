// What a few plies of tactics win or lose, counting pieces alone.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "maniera/chess/moves.hpp"

namespace maniera::chess {

/// In hundredths of a pawn, by Piece.
inline constexpr std::array<int, 7> piece_values{100, 300, 310, 500, 900, 0, 0};
/// Being mated counts as being this far behind.
inline constexpr int mate_material = 10'000;

/// How far the side to move is ahead.
inline int material_lead(const Board& board) {
  int lead = 0;
  for (const Piece piece : all_pieces) {
    lead += piece_values[piece] * (std::popcount(board.pieces(board.turn, piece)) -
                                   std::popcount(board.pieces(opponent(board.turn), piece)));
  }
  return lead;
}

/// The mover's lead after `plies` of any moves, and then up to six of captures and answers to checks. Only a
/// result between `least` and `most` is exact. Unlike search::alpha_beta it copies boards and keeps no
/// history, since it runs for every likely move of a prediction.
inline int searched_lead(const Board& board, int plies, int least = -mate_material,
                         int most = mate_material) {
  constexpr int most_captures = 6;
  const int lead = material_lead(board);
  if (plies == -most_captures) return lead;
  const bool in_check = board.in_check(board.turn), must_move = plies > 0 || in_check;
  int best = must_move ? -mate_material : lead;
  if (best >= most) return best;

  MoveList moves;
  for_each_legal_move(board, ~Bitboard{0}, must_move ? ~Bitboard{0} : board.by_color[opponent(board.turn)],
                      [&](Move move) { moves.push_back(move); });
  if (must_move && moves.empty()) return in_check ? -mate_material : 0;
  // The largest victims first, which lets the window cut off most of the rest.
  for (const Piece victim : {queen, rook, bishop, knight, pawn, no_piece}) {
    const Bitboard squares = victim == no_piece ? ~board.occupied() : board.by_piece[victim];
    for (const Move move : moves) {
      if ((squares & bit(move.to())) == 0) continue;
      const int promoted = move.promotion() == no_piece ? 0 : piece_values[move.promotion()];
      if (!must_move && lead + piece_values[victim] + promoted <= std::max(least, best)) continue;
      Board next = board;
      next.play(move);
      best = std::max(best, -searched_lead(next, plies - 1, -most, -std::max(least, best)));
      if (best >= most) return best;
    }
  }
  return best;
}

}  // namespace maniera::chess
