// Operations that only move values: strided copies, and lookups by index.
#pragma once

#include <cstdint>

#include "maniera/backend/ref/common.hpp"
#include "maniera/backend/walk.hpp"

#define MANIERA_REARRANGE_OPERATIONS(X) X(Copy) X(Take) X(TakeBackward)

namespace maniera::op {

/// The walk goes through x and y, and meets no element of y twice. Its strides make it a permutation, a
/// slice, a part of a concatenation or a broadcast; with x and y swapped, the first three are undone.
template <class T>
struct Copy {
  Walk walk;
  const T* x{};
  T scale = 1;
  Gradient<T> y{};

  [[nodiscard]] Cost cost() const { return Cost::of_pass(walk.size(), 0, 2); }
};

/// From x[outer, length, inner] to y[outer, count, inner]. An embedding has an `outer` of 1.
template <class T>
struct Take {
  Index outer{}, length{}, count{}, inner{};
  const T* x{};
  const std::int32_t* indices{};
  /// For the backward pass.
  Picks picks{};
  T* y{};

  [[nodiscard]] Cost cost() const { return Cost::of_pass(outer * count * inner, 0, 2); }
};

template <class T>
struct TakeBackward {
  Take<T> forward;
  const T* dy{};
  Gradient<T> dx{};
};

}  // namespace maniera::op

namespace maniera::ref {

/// y[where the walk is in y] = scale x[where it is in x]
template <class T>
void run(const op::Copy<T>& f) {
  for (Index i = 0; i < f.walk.size(); ++i) {
    const auto [in_x, in_y] = f.walk.offsets(i);
    put(f.y, in_y, f.scale * f.x[in_x]);
  }
}

/// y[o, j, i] = x[o, indices[j], i]
template <class T>
void run(const op::Take<T>& f) {
  for (Index o = 0; o < f.outer; ++o) {
    for (Index j = 0; j < f.count; ++j) {
      for (Index i = 0; i < f.inner; ++i)
        f.y[(o * f.count + j) * f.inner + i] = f.x[(o * f.length + f.indices[j]) * f.inner + i];
    }
  }
}

/// dx[o, indices[j], i] += dy[o, j, i]
template <class T>
void run(const op::TakeBackward<T>& b) {
  const auto& f = b.forward;
  open(f.outer * f.length * f.inner, b.dx);
  for (Index o = 0; o < f.outer; ++o) {
    for (Index j = 0; j < f.count; ++j) {
      for (Index i = 0; i < f.inner; ++i)
        add_to(b.dx, (o * f.length + f.indices[j]) * f.inner + i, b.dy[(o * f.count + j) * f.inner + i]);
    }
  }
}

}  // namespace maniera::ref
