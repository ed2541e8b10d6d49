// How Maia-3 sees a position and numbers the moves.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "maniera/chess/planes.hpp"

namespace maniera::chess {

/// A token for each square: which piece stood there in each of the last eight positions.
struct SquareTokens {
  static constexpr Index frames = 8, features = frames * 12;

  Planes planes{};
  /// The mover's and the opponent's, for each position.
  std::vector<std::array<int, 2>> ratings{};

  void clear() {
    planes.clear();
    ratings.clear();
  }
};

struct Maia3Encoding {
  using Input = SquareTokens;
  /// From each square to each, then the promotions by file, file and piece.
  static constexpr Index moves = 64 * 64 + 8 * 8 * 4;

  /// The oldest frame comes first. Unlike lc0's, each is seen from the side that was to move in it.
  static void append(SquareTokens& tokens, const History& history) {
    for (Index age = SquareTokens::frames - 1; age >= 0; --age) {
      const Board& board = history[std::max<Index>(0, history.plies() - age)].board;
      for (const Color side : {board.turn, opponent(board.turn)}) {
        for (const Piece piece : {pawn, knight, bishop, rook, queen, king})
          tokens.planes.append(seen_by(board.turn, board.pieces(side, piece)));
      }
    }
    const Color mover = history.board().turn;
    tokens.ratings.push_back({history.ratings[mover], history.ratings[opponent(mover)]});
  }

  static std::int32_t index(const Board& board, Move move) {
    const int from = square_seen_by(board.turn, move.from()), to = square_seen_by(board.turn, move.to());
    if (move.promotion() == no_piece) return 64 * from + to;
    return 64 * 64 + 32 * (from % 8) + 4 * (to % 8) + (queen - move.promotion());
  }
};

}  // namespace maniera::chess
