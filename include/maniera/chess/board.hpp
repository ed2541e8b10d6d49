// A position, and how a move changes it.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>

#include "maniera/chess/bitboard.hpp"
#include "maniera/core/random.hpp"

namespace maniera::chess {

/// Two bytes. Castling is the king's step of two files.
class Move {
 public:
  constexpr Move() = default;
  constexpr Move(Square from, Square to, Piece promotion = no_piece)
      : code_(static_cast<std::uint16_t>(from | (to << 6) | (promotion << 12))) {}

  [[nodiscard]] constexpr Square from() const { return code_ & 63; }
  [[nodiscard]] constexpr Square to() const { return (code_ >> 6) & 63; }
  [[nodiscard]] constexpr Piece promotion() const { return static_cast<Piece>(code_ >> 12); }
  [[nodiscard]] constexpr std::uint16_t code() const { return code_; }
  bool operator==(const Move&) const = default;

 private:
  std::uint16_t code_ = 0;
};

struct Board {
  std::array<Bitboard, 6> by_piece{0x00ff00000000ff00, 0x4200000000000042, 0x2400000000000024,
                                   0x8100000000000081, 0x0800000000000008, 0x1000000000000010};
  std::array<Bitboard, 2> by_color{0xffff, 0xffff000000000000};
  Bitboard castling_rooks = 0x8100000000000081;
  Color turn = white;
  /// As in lc0: set after a double step if an enemy pawn stands beside it, or if a FEN names it.
  Square en_passant = no_square;
  int rule50 = 0;
  int move_number = 1;

  [[nodiscard]] Bitboard occupied() const { return by_color[white] | by_color[black]; }
  [[nodiscard]] Bitboard pieces(Color color, Piece piece) const { return by_color[color] & by_piece[piece]; }
  [[nodiscard]] Square king_square(Color color) const { return std::countr_zero(pieces(color, king)); }

  [[nodiscard]] Piece piece_at(Square square) const {
    for (const Piece piece : all_pieces) {
      if ((by_piece[piece] & bit(square)) != 0) return piece;
    }
    return no_piece;
  }

  /// The pieces of `color` that would attack `target` if just the squares `blockers` were occupied.
  [[nodiscard]] Bitboard attackers(Color color, Square target, Bitboard blockers) const {
    return by_color[color] & ((pawn_attacks(opponent(color), target) & by_piece[pawn]) |
                              (attacks(knight, target, blockers) & by_piece[knight]) |
                              (attacks(bishop, target, blockers) & (by_piece[bishop] | by_piece[queen])) |
                              (attacks(rook, target, blockers) & (by_piece[rook] | by_piece[queen])) |
                              (attacks(king, target, blockers) & by_piece[king]));
  }
  [[nodiscard]] bool in_check(Color color) const {
    return attackers(opponent(color), king_square(color), occupied()) != 0;
  }

  [[nodiscard]] bool may_castle(Color color, bool kingside) const {
    return (castling_rooks & bit(square_seen_by(color, kingside ? 7 : 0))) != 0;
  }
  [[nodiscard]] bool is_castling(Move move) const {
    return (by_piece[king] & bit(move.from())) != 0 && std::abs(move.to() - move.from()) == 2;
  }
  /// The square of the piece that `move` takes, as a set: empty for a quiet move.
  [[nodiscard]] Bitboard captured_by(Move move) const {
    const bool passing = move.to() == en_passant && (by_piece[pawn] & bit(move.from())) != 0;
    return by_color[opponent(turn)] & bit(passing ? move.to() ^ 8 : move.to());
  }

  /// Equal as far as repetition goes: the two counters are ignored.
  [[nodiscard]] bool same_position(const Board& other) const {
    return by_color == other.by_color && by_piece == other.by_piece && turn == other.turn &&
           castling_rooks == other.castling_rooks && en_passant == other.en_passant;
  }

  /// A hash of where the pieces stand and whose turn it is.
  [[nodiscard]] std::uint64_t key() const {
    std::uint64_t value = hash(by_color[white], turn);
    for (const Bitboard squares : by_piece) value = hash(value ^ squares);
    return value;
  }

  void toggle(Color color, Piece piece, Bitboard squares) {
    by_color[color] ^= squares;
    by_piece[piece] ^= squares;
  }

  /// `move` must be legal.
  void play(Move move) {
    const Square from = move.from();
    const Square to = move.to();
    const Piece piece = piece_at(from);
    const Bitboard captured = captured_by(move);
    if (is_castling(move)) toggle(turn, rook, bit(to > from ? from + 3 : from - 4) | bit((from + to) / 2));
    for (Bitboard& squares : by_piece) squares &= ~captured;
    by_color[opponent(turn)] ^= captured;
    toggle(turn, piece, bit(from));
    toggle(turn, move.promotion() == no_piece ? piece : move.promotion(), bit(to));

    castling_rooks &= ~(bit(from) | bit(to) | (piece == king ? rank_mask(turn == white ? 0 : 7) : 0));
    const bool exposed = piece == pawn && std::abs(to - from) == 16 &&
                         (pawn_attacks(turn, to ^ 8) & pieces(opponent(turn), pawn)) != 0;
    en_passant = exposed ? to ^ 8 : no_square;
    rule50 = piece == pawn || captured != 0 ? 0 : rule50 + 1;
    if (turn == black) ++move_number;
    turn = opponent(turn);
  }
};

}  // namespace maniera::chess
