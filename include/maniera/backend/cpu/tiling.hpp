// How Winograd's tiles cover a board.
#pragma once

#include <algorithm>

#include "maniera/core/tensor.hpp"

namespace maniera::cpu {

/// Beyond this, a board's planes would not stay in cache.
inline constexpr Index longest_board_side = 32;

struct Tiling {
  /// Takes the size that needs fewer products: 4 for 8x8 and 19x19, and 3 for 9x9.
  Tiling(Index ranks, Index files)
      : height(ranks),
        width(files),
        tile(25 * ceil_div(ranks, 3) * ceil_div(files, 3) < 36 * ceil_div(ranks, 4) * ceil_div(files, 4) ? 3
                                                                                                         : 4),
        down(ceil_div(ranks, tile)),
        across(ceil_div(files, tile)) {}

  Index height, width;
  /// A tile's side, and how many tiles there are each way.
  Index tile, down, across;

  [[nodiscard]] Index squares() const { return height * width; }
  [[nodiscard]] Index tiles() const { return down * across; }
  [[nodiscard]] Index points() const { return (tile + 2) * (tile + 2); }
  /// The boards that have about so many tiles.
  [[nodiscard]] Index boards_for(Index count) const {
    return std::max<Index>(1, (count + tiles() / 2) / tiles());
  }

  /// A plane is a board's ranks with zeros at either end, as far as the tiles read.
  [[nodiscard]] Index pitch() const { return across * tile + 2; }
  [[nodiscard]] Index plane_size() const { return height * pitch(); }
  /// Of a plane whose ranks have been transformed, with ranks of zeros above and below.
  [[nodiscard]] Index halfway_pitch() const { return across * (tile + 2); }
  [[nodiscard]] Index halfway_size() const { return (down * tile + 2) * halfway_pitch(); }
};

}  // namespace maniera::cpu
