// Reads ladders: the hunter gives atari at every move, and the prey extends or captures.
#pragma once

#include <algorithm>

#include "maniera/go/board.hpp"

namespace maniera::go {

namespace detail {

/// Kos and captures can make a ladder endless. One that outlasts the limits counts as broken.
class LadderReader {
 public:
  /// `prey` has two liberties, and `move` is one of them.
  bool catches(const Board& before, Point prey, Point move, int depth = 0) {
    if (!before.is_legal(move) || --moves_left_ < 0 || depth > deepest) return false;
    Board board = before;
    board.play(move);
    return std::ranges::none_of(ways_out(board, prey),
                                [&](Point reply) { return saves(board, prey, reply, depth + 1); });
  }

  /// `prey` is in atari.
  bool saves(const Board& before, Point prey, Point move, int depth = 0) {
    if (!before.is_legal(move)) return false;
    Board board = before;
    board.play(move);
    if (board.liberties(prey) != 2) return board.liberties(prey) > 2;
    return std::ranges::none_of(liberties_of(board, prey),
                                [&](Point atari) { return catches(board, prey, atari, depth + 1); });
  }

  /// Of a chain that has at most two.
  static PointSet<2> liberties_of(const Board& board, Point chain) {
    PointSet<2> liberties;
    board.for_each_stone(chain, [&](Point stone) {
      for (const Point beside : neighbours(stone)) {
        if (board.at(beside) == Stone::none) liberties.add(beside);
      }
    });
    return liberties;
  }

  /// The last liberty, and the captures of chains that touch the prey.
  static PointSet<16> ways_out(const Board& board, Point prey) {
    PointSet<16> moves;
    moves.add(*liberties_of(board, prey).begin());
    board.for_each_stone(prey, [&](Point stone) {
      for (const Point enemy : board.chains_beside(stone, opponent(board.at(prey)))) {
        if (board.liberties(enemy) == 1) moves.add(*liberties_of(board, enemy).begin());
      }
    });
    return moves;
  }

 private:
  static constexpr int deepest = 120;
  int moves_left_ = 1000;
};

}  // namespace detail

struct LadderMoves {
  /// By point: an atari from which the opponent cannot run, and a way out of atari that no ladder stops.
  std::bitset<grid_places> captures, escapes;
};

/// For the side to move.
inline LadderMoves ladder_moves(const Board& board) {
  using Reader = detail::LadderReader;
  LadderMoves moves;
  for (Point chain = 0; chain < grid_places; ++chain) {
    if (!is_colour(board.at(chain)) || board.chain(chain) != chain) continue;
    if (board.at(chain) == board.turn() && board.liberties(chain) == 1) {
      for (const Point move : Reader::ways_out(board, chain))
        moves.escapes[move] = moves.escapes[move] || Reader().saves(board, chain, move);
    } else if (board.at(chain) != board.turn() && board.liberties(chain) == 2) {
      for (const Point move : Reader::liberties_of(board, chain))
        moves.captures[move] = moves.captures[move] || Reader().catches(board, chain, move);
    }
  }
  return moves;
}

}  // namespace maniera::go
