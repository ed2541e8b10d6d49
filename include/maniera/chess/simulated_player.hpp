// Made-up players who each have habits of their own, for a demonstration that needs nobody's games.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "maniera/chess/game.hpp"
#include "maniera/chess/moves.hpp"

namespace maniera::chess {

/// A player who looks one move ahead for material, and otherwise follows tastes drawn from a seed.
class SimulatedPlayer {
 public:
  explicit SimulatedPlayer(std::uint64_t seed) : seed_(seed) {
    Random random(seed);
    for (double& taste : pieces_) taste = 0.5 * random.normal();
    for (double* taste : {&captures_, &checks_, &advances_, &kingside_}) *taste = random.normal();
  }

  /// The board must have a legal move.
  Move choose(const Board& board, Random& random) const {
    Move best;
    double best_appeal = -HUGE_VAL;
    for (const Move move : legal_moves(board)) {
      // Gumbel noise makes the choice a draw from a softmax.
      const double noisy = appeal(board, move) - 0.4 * std::log(-std::log(random.uniform() + 1e-18));
      if (noisy <= best_appeal) continue;
      best_appeal = noisy;
      best = move;
    }
    return best;
  }

 private:
  static constexpr std::array<double, 7> worth{1, 3, 3, 5, 9, 0, 0};

  [[nodiscard]] double appeal(const Board& board, Move move) const {
    const Piece piece = board.piece_at(move.from());
    const Square from = square_seen_by(board.turn, move.from());
    const Square to = square_seen_by(board.turn, move.to());
    Board after = board;
    after.play(move);
    const bool checks = after.in_check(after.turn);
    if (checks && legal_moves(after).empty()) return 1000;
    const double gain = worth[board.piece_at(move.to())] + worth[move.promotion()];
    const double sense = 1.5 * (gain - largest_threat(after)) +
                         (board.is_castling(move) ? 3 : (piece == king ? -2 : 0)) +
                         (rank_of(from) == 0 && (piece == knight || piece == bishop) ? 1 : 0) -
                         0.2 * std::abs(file_of(to) - 3.5);
    const double favourite_square = 2 * unit_interval(hash(seed_, piece, to));
    return sense + favourite_square + pieces_[piece] + (gain > 0 ? captures_ : 0) + (checks ? checks_ : 0) +
           0.1 * advances_ * (rank_of(to) - rank_of(from)) + 0.1 * kingside_ * (file_of(to) - 3.5);
  }

  /// The most that the side to move could win by one capture and its answer.
  static double largest_threat(const Board& board) {
    double largest = 0;
    const Color victim = opponent(board.turn);
    for_each_legal_move(board, ~Bitboard{0}, board.by_color[victim], [&](Move capture) {
      const bool guarded = board.attackers(victim, capture.to(), board.occupied()) != 0;
      largest = std::max(largest, worth[board.piece_at(capture.to())] -
                                      (guarded ? worth[board.piece_at(capture.from())] : 0));
    });
    return largest;
  }

  std::uint64_t seed_;
  std::array<double, 6> pieces_{};
  double captures_ = 0, checks_ = 0, advances_ = 0, kingside_ = 0;
};

/// Game `number` of `player`, against a new opponent each time. One that is not over after 80 plies has no
/// result.
inline PlayedGame play_simulated_game(const SimulatedPlayer& player, std::uint64_t seed, Index number) {
  Random random(seed, number);
  const SimulatedPlayer rival(random.bits());
  PlayedGame game;
  game.side = number % 2 == 0 ? white : black;
  Board board;
  while (game.plies() < 80 && !legal_moves(board).empty())
    board.play(game.moves.emplace_back((board.turn == game.side ? player : rival).choose(board, random)));
  if (legal_moves(board).empty())
    game.result = !board.in_check(board.turn)
                      ? Result::draw
                      : (board.turn == white ? Result::black_wins : Result::white_wins);
  return game;
}

}  // namespace maniera::chess
