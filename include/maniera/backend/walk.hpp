// How an operation steps through two tensors that are laid out differently.
#pragma once

#include <algorithm>
#include <array>

#include "maniera/core/tensor.hpp"

namespace maniera::op {

/// How far apart a tensor's elements lie along each axis. With 0, one element stands for the whole axis.
using Strides = std::array<Index, Shape::max_rank>;

/// Of a contiguous tensor that is broadcast to `rank` axes.
inline Strides strides_of(const Shape& shape, int rank) {
  Strides strides{};
  Index stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; stride *= shape[axis--])
    strides[axis + rank - shape.rank()] = shape[axis] == 1 ? 0 : stride;
  return strides;
}

inline Strides strides_of(const Shape& shape) { return strides_of(shape, shape.rank()); }

/// A shape, and where each of its elements lies in two tensors. Axes that both tensors cross without a jump
/// are merged, which gives the kernels long rows.
struct Walk {
  struct Offsets {
    Index first = 0, second = 0;
  };
  struct Axis {
    Index extent = 1;
    Offsets step{};
  };

  /// The innermost first.
  std::array<Axis, Shape::max_rank> axes{};

  Walk() = default;
  MANIERA_NOINLINE Walk(const Shape& shape, const Strides& first, const Strides& second) {
    for (int axis = shape.rank() - 1, used = 0; axis >= 0; --axis) {
      if (shape[axis] == 1) continue;
      Axis& inner = axes[std::max(used - 1, 0)];
      if (used > 0 && first[axis] == inner.extent * inner.step.first &&
          second[axis] == inner.extent * inner.step.second) {
        inner.extent *= shape[axis];
      } else {
        axes[used++] = {shape[axis], {first[axis], second[axis]}};
      }
    }
  }

  [[nodiscard]] constexpr Index size() const {
    Index product = 1;
    for (const Axis& axis : axes) product *= axis.extent;
    return product;
  }

  /// Of the element that comes i-th.
  [[nodiscard]] constexpr Offsets offsets(Index i) const {
    Offsets sum;
    for (const Axis& axis : axes) {
      if (i == 0) continue;
      const Index place = i % axis.extent;
      sum = {sum.first + place * axis.step.first, sum.second + place * axis.step.second};
      i /= axis.extent;
    }
    return sum;
  }
};

}  // namespace maniera::op
