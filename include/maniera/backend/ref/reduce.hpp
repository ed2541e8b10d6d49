// Sums and maxima along an axis.
#pragma once

#include <cmath>
#include <cstdint>

#include "maniera/backend/ref/common.hpp"

#define MANIERA_REDUCE_OPERATIONS(X) X(Reduce)

namespace maniera::op {

enum class Reduction : std::uint8_t { sum, max };

/// From x[outer, length, inner] to y[outer, inner]. Axes that are not neighbours take one of these each.
template <class T>
struct Reduce {
  Reduction reduction{};
  Index outer{}, length{}, inner{};
  const T* x{};
  T scale = 1;
  Gradient<T> y{};

  /// The result of no elements.
  [[nodiscard]] constexpr T neutral() const { return reduction == Reduction::sum ? 0 : -HUGE_VALF; }
  [[nodiscard]] Cost cost() const { return Cost::of_pass(outer * length * inner, 1, 1); }
};

}  // namespace maniera::op

namespace maniera::ref {

/// A NaN wins, so that a diverged run shows in its loss.
template <class T>
constexpr T evaluate(op::Reduction reduction, T a, T b) {
  if (reduction == op::Reduction::sum) return a + b;
  return b > a || b != b ? b : a;  // NOLINT(misc-redundant-expression): isnan is not constexpr.
}

/// y[o, i] = scale * the sum or the largest, over k, of x[o, k, i]
template <class T>
void run(const op::Reduce<T>& f) {
  for (Index o = 0; o < f.outer; ++o) {
    for (Index i = 0; i < f.inner; ++i) {
      double result = f.neutral();
      for (Index k = 0; k < f.length; ++k)
        result = evaluate<double>(f.reduction, result, f.x[(o * f.length + k) * f.inner + i]);
      put(f.y, o * f.inner + i, f.scale * result);
    }
  }
}

}  // namespace maniera::ref
