// Squares (a1 = 0, h1 = 7, h8 = 63), sets of squares, and what each piece attacks.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace maniera::chess {

using Bitboard = std::uint64_t;
using Square = int;

enum Color : std::uint8_t { white, black };
enum Piece : std::uint8_t { pawn, knight, bishop, rook, queen, king, no_piece };
inline constexpr std::array all_pieces{pawn, knight, bishop, rook, queen, king};
inline constexpr Square no_square = 64;

constexpr Color opponent(Color color) { return color == white ? black : white; }
constexpr int file_of(Square square) { return square & 7; }
constexpr int rank_of(Square square) { return square >> 3; }
constexpr Square square_at(int file, int rank) { return rank * 8 + file; }
constexpr Bitboard bit(Square square) { return Bitboard{1} << square; }
constexpr Bitboard file_mask(int file) { return Bitboard{0x0101010101010101} << file; }
constexpr Bitboard rank_mask(int rank) { return Bitboard{0xff} << (8 * rank); }

constexpr Square pop_lowest(Bitboard& squares) {
  const Square square = std::countr_zero(squares);
  squares &= squares - 1;
  return square;
}

/// As `color` sees it: Black's view mirrors the ranks and keeps the files.
constexpr Square square_seen_by(Color color, Square square) { return color == white ? square : square ^ 56; }
constexpr Bitboard seen_by(Color color, Bitboard squares) {
  if (color == white) return squares;
  squares = ((squares >> 8) & 0x00ff00ff00ff00ff) | ((squares & 0x00ff00ff00ff00ff) << 8);
  squares = ((squares >> 16) & 0x0000ffff0000ffff) | ((squares & 0x0000ffff0000ffff) << 16);
  return std::rotl(squares, 32);
}

struct Step {
  int files;
  int ranks;
};
/// Both clockwise from north, which is also the order of the policy head's planes.
inline constexpr std::array<Step, 8> king_steps{
    {{0, 1}, {1, 1}, {1, 0}, {1, -1}, {0, -1}, {-1, -1}, {-1, 0}, {-1, 1}}};
inline constexpr std::array<Step, 8> knight_steps{
    {{1, 2}, {2, 1}, {2, -1}, {1, -2}, {-1, -2}, {-2, -1}, {-2, 1}, {-1, 2}}};

/// no_square if that is off the board.
constexpr Square step_from(Square from, Step step, int times = 1) {
  const int file = file_of(from) + step.files * times;
  const int rank = rank_of(from) + step.ranks * times;
  return file < 0 || file > 7 || rank < 0 || rank > 7 ? no_square : square_at(file, rank);
}

namespace detail {

struct Reach {
  Bitboard king = 0;
  Bitboard knight = 0;
  std::array<Bitboard, 8> rays{};
};

inline constexpr std::array<Reach, 64> reach = [] {
  std::array<Reach, 64> table{};
  const auto bit_if_on_board = [](Square square) { return square == no_square ? 0 : bit(square); };
  for (Square from = 0; from < 64; ++from) {
    for (int direction = 0; direction < 8; ++direction) {
      table[from].king |= bit_if_on_board(step_from(from, king_steps[direction]));
      table[from].knight |= bit_if_on_board(step_from(from, knight_steps[direction]));
      for (int distance = 1; distance < 8; ++distance) {
        table[from].rays[direction] |= bit_if_on_board(step_from(from, king_steps[direction], distance));
      }
    }
  }
  return table;
}();

/// The ray up to and including its first blocker. A corner stands in for a missing blocker: its own ray
/// in that direction is empty.
template <int Direction>
constexpr Bitboard slide(Square from, Bitboard occupied) {
  constexpr bool ascends = square_at(king_steps[Direction].files, king_steps[Direction].ranks) > 0;
  const Bitboard ray = reach[from].rays[Direction];
  const Square blocker =
      ascends ? std::countr_zero((ray & occupied) | bit(63)) : 63 - std::countl_zero((ray & occupied) | 1);
  return ray ^ reach[blocker].rays[Direction];
}

template <int... Directions>
constexpr Bitboard slides(Square from, Bitboard occupied) {
  return (slide<Directions>(from, occupied) | ...);
}

}  // namespace detail

constexpr Bitboard pawn_attacks(Color color, Square from) {
  const Bitboard beside = ((bit(from) & ~file_mask(0)) >> 1) | ((bit(from) & ~file_mask(7)) << 1);
  return color == white ? beside << 8 : beside >> 8;
}

/// For any piece but a pawn.
constexpr Bitboard attacks(Piece piece, Square from, Bitboard occupied) {
  switch (piece) {
    case knight: return detail::reach[from].knight;
    case bishop: return detail::slides<1, 3, 5, 7>(from, occupied);
    case rook: return detail::slides<0, 2, 4, 6>(from, occupied);
    case queen: return detail::slides<0, 1, 2, 3, 4, 5, 6, 7>(from, occupied);
    default: return detail::reach[from].king;
  }
}

}  // namespace maniera::chess
