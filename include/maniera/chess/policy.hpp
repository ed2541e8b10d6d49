// lc0's numbering of the 1,858 moves, and where each lies in the policy head's output.
#pragma once

#include <array>
#include <cstdint>

#include "maniera/chess/board.hpp"

namespace maniera::chess {

inline constexpr int policy_size = 1858;
inline constexpr int policy_planes = 80;

namespace detail {

struct PolicyTables {
  std::array<std::array<std::int16_t, 64>, 64> index_of_pair{};
  /// By from-file and to-file: the index of the queen promotion, which rook and bishop follow.
  std::array<std::array<std::int16_t, 8>, 8> index_of_promotion{};
  std::array<std::int32_t, policy_size> location{};
};

inline constexpr PolicyTables policy_tables = [] {
  PolicyTables tables;
  std::int16_t index = 0;
  for (Square from = 0; from < 64; ++from) {
    std::array<int, 65> plane_of{};
    for (int direction = 0; direction < 8; ++direction) {
      plane_of[step_from(from, knight_steps[direction])] = 56 + direction;
      for (int distance = 1; distance < 8; ++distance) {
        plane_of[step_from(from, king_steps[direction], distance)] = 7 * direction + distance - 1;
      }
    }
    for (Bitboard targets = attacks(queen, from, 0) | attacks(knight, from, 0); targets != 0; ++index) {
      const Square to = pop_lowest(targets);
      tables.index_of_pair[from][to] = index;
      tables.location[index] = from * policy_planes + plane_of[to];
    }
  }
  for (int file = 0; file < 8; ++file) {
    for (int step = file == 0 ? 0 : -1; step <= (file == 7 ? 0 : 1); ++step) {
      tables.index_of_promotion[file][file + step] = index;
      // The indices run queen, rook, bishop; the planes run rook, bishop, queen.
      for (const int piece_plane : {2, 0, 1}) {
        tables.location[index++] = square_at(file, 6) * policy_planes + 64 + 3 * (step + 1) + piece_plane;
      }
    }
  }
  return tables;
}();

}  // namespace detail

/// For each index, the offset of its logit in a channels-last [8, 8, 80] tensor.
inline constexpr const std::array<std::int32_t, policy_size>& policy_locations =
    detail::policy_tables.location;

/// Castling counts as the king taking its own rook, and a knight promotion as the plain step.
inline int policy_index(const Board& board, Move move) {
  const Square from = square_seen_by(board.turn, move.from());
  Square to = square_seen_by(board.turn, move.to());
  if (board.is_castling(move)) to = to > from ? 7 : 0;
  if (move.promotion() == no_piece || move.promotion() == knight) {
    return detail::policy_tables.index_of_pair[from][to];
  }
  return detail::policy_tables.index_of_promotion[file_of(from)][file_of(to)] + (queen - move.promotion());
}

}  // namespace maniera::chess
