// A board with its past: the moves so far, superko, and the score.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "maniera/go/board.hpp"

namespace maniera::go {

class Position {
 public:
  explicit Position(int size = largest_size, float komi = 7.5F) : board_(size), komi_(komi) {}

  [[nodiscard]] const Board& board() const { return board_; }
  [[nodiscard]] float komi() const { return komi_; }
  [[nodiscard]] std::span<const Point> moves() const { return moves_; }

  /// Positional superko: whether a move that the board allows would bring back earlier stones. play() does
  /// not refuse it, since Japanese rules and their records do not.
  [[nodiscard]] bool repeats(Point move) const {
    Board after = board_;
    after.play(move);
    return move != pass && std::ranges::count(earlier_, after.key()) > 0;
  }
  [[nodiscard]] bool is_legal(Point move) const { return board_.is_legal(move) && !repeats(move); }

  /// By area, after komi, with every stone alive.
  [[nodiscard]] float black_lead() const { return static_cast<float>(board_.area_lead()) - komi_; }

  void play(Point move) {
    const std::uint64_t before = board_.key();
    board_.play(move);
    earlier_.push_back(before);
    moves_.push_back(move);
  }
  void set_turn(Stone colour) { board_.set_turn(colour); }
  [[nodiscard]] bool set_up(std::span<const Placement> placements) { return board_.set_up(placements); }

 private:
  Board board_;
  float komi_;
  std::vector<Point> moves_;
  std::vector<std::uint64_t> earlier_;
};

}  // namespace maniera::go
