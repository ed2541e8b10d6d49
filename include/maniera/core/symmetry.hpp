// The eight ways to turn and mirror a square.
#pragma once

#include <utility>

#include "maniera/core/tensor.hpp"

namespace maniera {

inline constexpr int square_symmetries = 8;

/// Where symmetry 0 to 7 takes the cell row * side + column. The first leaves it.
constexpr Index transformed(Index cell, Index side, int symmetry) {
  Index row = cell / side, column = cell % side;
  if ((symmetry & 1) != 0) column = side - 1 - column;
  if ((symmetry & 2) != 0) row = side - 1 - row;
  if ((symmetry & 4) != 0) std::swap(row, column);
  return row * side + column;
}

}  // namespace maniera
