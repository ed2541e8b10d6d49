// Counts of what kinds of move a player makes and how their games end. They cost almost nothing, cover
// every move, and say what a window of positions does not.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "maniera/chess/game.hpp"
#include "maniera/chess/moves.hpp"

namespace maniera::style {

namespace detail {

inline constexpr std::array<int, 7> pawn_units{1, 3, 3, 5, 9, 0, 0};

inline int material(const chess::Board& board, chess::Color color) {
  int sum = 0;
  for (const chess::Piece piece : chess::all_pieces)
    sum += pawn_units[piece] * std::popcount(board.pieces(color, piece));
  return sum;
}

inline int sign(int value) { return (value > 0) - (value < 0); }

inline int king_distance(chess::Square a, chess::Square b) {
  return std::max(std::abs(chess::file_of(a) - chess::file_of(b)),
                  std::abs(chess::rank_of(a) - chess::rank_of(b)));
}

/// Histograms laid end to end, filled in the same order for every move.
class Histograms {
 public:
  void restart(float weight) {
    next_ = 0;
    weight_ = weight;
  }
  /// A value outside [0, bins) counts in the nearest bin.
  void add(int value, int bins) {
    values_.resize(std::max(values_.size(), next_ + bins));
    values_[next_ + std::clamp(value, 0, bins - 1)] += weight_;
    next_ += bins;
  }
  void add(chess::Piece piece, int value, int bins) {
    add(piece * bins + std::clamp(value, 0, bins - 1), 6 * bins);
  }
  /// Goes on after the last histogram with another weight.
  void reweigh(float weight) { weight_ = weight; }
  std::vector<float> take() { return std::move(values_); }

 private:
  std::vector<float> values_;
  std::size_t next_ = 0;
  float weight_ = 0;
};

/// 0 if no enemy attacks the piece on `square`; else 1, 2 or 3 as the cheapest attacker is worth less than
/// it, the same or more.
inline int danger(const chess::Board& board, chess::Color owner, chess::Square square) {
  const chess::Bitboard attackers = board.attackers(opponent(owner), square, board.occupied());
  for (const chess::Piece piece : chess::all_pieces) {
    if ((attackers & board.by_piece[piece]) == 0) continue;
    return piece == chess::king ? 3 : 2 + sign(pawn_units[piece] - pawn_units[board.piece_at(square)]);
  }
  return 0;
}

/// The dearest enemy piece that the piece on `square` attacks: 0 none, 1 pawn, 2 minor, 3 rook or queen, 4
/// king.
inline int threat(const chess::Board& board, chess::Color owner, chess::Square square) {
  const chess::Piece piece = board.piece_at(square);
  const chess::Bitboard reach =
      piece == chess::pawn ? pawn_attacks(owner, square) : attacks(piece, square, board.occupied());
  int dearest = 0;
  for (const chess::Piece victim : chess::all_pieces) {
    if ((reach & board.pieces(opponent(owner), victim)) != 0) dearest = std::array{1, 2, 2, 3, 3, 4}[victim];
  }
  return dearest;
}

/// Of a `move` that is or could have been played at `ply`, and leads to `next`.
inline void count_move(Histograms& counts, const chess::History& history, const chess::Game& game, Index ply,
                       Index first_ply, chess::Move move, const chess::History::Entry& next) {
  const chess::Board& before = history[ply].board;
  const chess::Board& after = next.board;
  const chess::Color us = before.turn;
  const chess::Piece piece = before.piece_at(move.from());
  const chess::Piece victim = before.piece_at(move.to());
  const chess::Square from = square_seen_by(us, move.from());
  const chess::Square to = square_seen_by(us, move.to());
  const chess::Square their_king = before.king_square(opponent(us));
  // Nothing before the first counted move is looked at.
  const bool follows = ply > first_ply;
  const bool recaptures = follows && (history[ply - 1].board.by_color[us] & chess::bit(move.to())) != 0;
  const bool moved_again = follows && game.moves[ply - 2].to() == move.from();

  counts.add(piece, 2 * (victim == chess::no_piece ? 0 : 1 + victim) + recaptures, 12);
  counts.add(piece,
             3 * sign(chess::rank_of(to) - chess::rank_of(from)) +
                 sign(chess::file_of(to) - chess::file_of(from)) + 4,
             9);
  counts.add(piece, king_distance(from, to) - 1, 4);
  counts.add(piece, chess::rank_of(to), 8);
  counts.add(piece, chess::file_of(to), 8);
  counts.add(piece, moved_again ? 1 + (game.moves[ply - 2].from() == move.to()) : 0, 3);
  counts.add(piece, danger(before, us, move.from()), 4);
  counts.add(piece, victim == chess::no_piece ? danger(after, us, move.to()) : 0, 4);
  counts.add(piece, threat(after, us, move.to()), 5);
  counts.add(king_distance(move.to(), their_king) - 1, 7);
  counts.add(material(after, us) - material(after, opponent(us)) + 4, 9);
  counts.add(next.repeated + 2 * before.in_check(us), 3);
  for (const chess::Piece kind : {chess::knight, chess::bishop, chess::rook, chess::queen}) {
    // Whether like faces like, and if so whether the player traded.
    bool offered = false;
    for (chess::Bitboard theirs = before.pieces(opponent(us), kind); theirs != 0;) {
      offered |=
          (before.attackers(us, chess::pop_lowest(theirs), before.occupied()) & before.by_piece[kind]) != 0;
    }
    counts.add(offered ? 1 + (victim == kind) : 0, 3);
  }
}

}  // namespace detail

/// From the player's move k on, which must exist. `history` is the whole game's.
inline std::vector<float> habits(const chess::PlayedGame& game, const chess::History& history, Index k) {
  const Index moves = game.own_moves() - k;
  require(moves > 0, "a game of ", game.own_moves(), " own moves has none from move ", k);
  detail::Histograms counts;
  for (Index ply = game.ply_of_own_move(k); ply < game.plies(); ply += 2) {
    // Between a sum and a mean: the shares of a short game are noisy, so it weighs less.
    counts.restart(1 / static_cast<float>(moves + 10));
    detail::count_move(counts, history, game, ply, game.ply_of_own_move(k), game.moves[ply],
                       history[ply + 1]);
  }
  const chess::Board& end = history.board();
  const int ours = detail::material(end, game.side);
  const int theirs = detail::material(end, opponent(game.side));
  counts.reweigh(0.1F);
  counts.add(static_cast<int>(moves / 4), 14);
  counts.add(ours - theirs + 6, 13);
  counts.add((ours + theirs) / 8, 10);
  counts.add(2 * (end.in_check(end.turn) ? 1 + legal_moves(end).empty() : 0) + (end.turn == game.side), 6);
  return counts.take();
}

inline constexpr Index move_habit_count = 6 * (12 + 9 + 4 + 8 + 8 + 3 + 4 + 4 + 5) + 7 + 9 + 3 + 4 * 3;
inline constexpr Index habit_count = move_habit_count + 14 + 13 + 10 + 6;

}  // namespace maniera::style
