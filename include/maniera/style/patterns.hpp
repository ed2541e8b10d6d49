// The exact patterns that a game passes through, hashed into buckets. They recognise a pet line or
// structure that no training player had.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "maniera/chess/game.hpp"

namespace maniera::style {

inline constexpr Index pattern_buckets = 1 << 16;

/// The paper's "without the opening": the player's first 15 moves are left out.
inline constexpr Index paper_k = 15;

/// Whether moves from k on still show the opening itself rather than what it left behind.
constexpr bool shows_opening(Index k) { return k < 5; }

namespace detail {

/// A hash of the pieces up to `dearest` on `squares`.
inline std::uint64_t pattern(const chess::Board& board, chess::Color side, chess::Bitboard squares,
                             chess::Piece dearest) {
  std::uint64_t key = hash(side, squares);
  for (int piece = 0; piece <= dearest; ++piece) {
    for (const chess::Color color : {chess::white, chess::black}) {
      key = hash(key ^ (board.pieces(color, static_cast<chess::Piece>(piece)) & squares));
    }
  }
  return key;
}

/// The pawns on each three or four neighbouring files, and all the pieces on sixteen 3x3 patches.
inline void add_structures(std::vector<std::uint64_t>& keys, const chess::Board& board, chess::Color side) {
  constexpr chess::Bitboard three_files = chess::file_mask(0) * 7;
  for (int file = 0; file < 6; ++file) keys.push_back(pattern(board, side, three_files << file, chess::pawn));
  for (const int file : {0, 2, 4})
    keys.push_back(pattern(board, side, chess::file_mask(0) * 15 << file, chess::pawn));
  for (const int file : {0, 2, 3, 5}) {
    for (const int rank : {0, 2, 3, 5}) {
      keys.push_back(
          pattern(board, side, chess::Bitboard{0x070707} << chess::square_at(file, rank), chess::king));
    }
  }
}

}  // namespace detail

/// The distinct buckets of a game from the player's move k on, which must exist. In the opening: the position
/// after each of the first eight moves, and the move with the player's pawns. Later: the structures at move
/// k.
inline std::vector<std::uint16_t> patterns(const chess::PlayedGame& game, const chess::History& history,
                                           Index k) {
  std::vector<std::uint64_t> keys;
  if (!shows_opening(k)) detail::add_structures(keys, history[game.ply_of_own_move(k)].board, game.side);
  for (Index move = k; shows_opening(k) && move < std::min<Index>(8, game.own_moves()); ++move) {
    const Index ply = game.ply_of_own_move(move);
    keys.push_back(history[ply + 1].board.key());
    keys.push_back(hash(history[ply].board.pieces(game.side, chess::pawn), game.moves[ply].code()));
  }
  std::vector<std::uint16_t> buckets(keys.size());
  std::ranges::transform(keys, buckets.begin(),
                         [](std::uint64_t key) { return static_cast<std::uint16_t>(key % pattern_buckets); });
  std::ranges::sort(buckets);
  buckets.erase(std::unique(buckets.begin(), buckets.end()), buckets.end());
  return buckets;
}

}  // namespace maniera::style
