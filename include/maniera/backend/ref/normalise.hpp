// Softmax and RMS norm, on each row of x[rows, channels].
#pragma once

#include <cmath>

#include "maniera/backend/ref/common.hpp"

#define MANIERA_NORMALISE_OPERATIONS(X) X(Softmax) X(SoftmaxBackward) X(RmsNorm) X(RmsNormBackward)

namespace maniera::op {

template <class T>
struct Softmax {
  Index rows{}, channels{};
  /// Whether y is the softmax's logarithm.
  bool logarithm{};
  /// Whether x is square matrices whose row i sees only the columns up to i. Not with `logarithm`.
  bool causal{};
  const T* x{};
  T* y{};
  /// Whether a row that sees only minus infinity gives zeros in place of NaN. Not with `logarithm`.
  bool allows_empty_rows{};

  [[nodiscard]] constexpr Index visible(Index row) const { return causal ? row % channels + 1 : channels; }
  [[nodiscard]] constexpr bool gives_zeros(Index row) const {
    for (Index c = 0; allows_empty_rows && c < visible(row); ++c) {
      if (x[row * channels + c] != -INFINITY) return false;
    }
    return allows_empty_rows;
  }
  [[nodiscard]] Cost cost() const { return Cost::of_pass(rows * channels, 24, 2); }
};

template <class T>
struct SoftmaxBackward {
  Softmax<T> forward;
  const T* dy{};
  Gradient<T> dx{};
};

template <class T>
struct RmsNorm {
  Index rows{}, channels{};
  T epsilon{};
  const T* x{};
  T* y{};

  [[nodiscard]] Cost cost() const { return Cost::of_pass(rows * channels, 3, 2); }
};

template <class T>
struct RmsNormBackward {
  RmsNorm<T> forward;
  const T* dy{};
  Gradient<T> dx{};
};

}  // namespace maniera::op

namespace maniera::ref {

/// y[c] = exp(x[c]) / sum over k of exp(x[k]),   or its logarithm,   x[c] - log(that sum)
template <class T>
void run(const op::Softmax<T>& f) {
  for (Index row = 0; row < f.rows; ++row) {
    const T* x = f.x + row * f.channels;
    T* y = f.y + row * f.channels;
    std::fill_n(y, f.channels, T{0});
    if (f.gives_zeros(row)) continue;
    const double log_sum = softmax(x, nullptr, f.visible(row), y);
    for (Index c = 0; f.logarithm && c < f.channels; ++c) y[c] = static_cast<T>(x[c] - log_sum);
  }
}

/// dx[c] = y[c] (dy[c] - dy . y),   or for the logarithm,   dy[c] - exp(y[c]) * the sum of dy
template <class T>
void run(const op::SoftmaxBackward<T>& b) {
  const auto& f = b.forward;
  for (Index first = 0; first < f.rows * f.channels; first += f.channels) {
    double sum = 0;
    for (Index i = first; i < first + f.channels; ++i) sum += f.logarithm ? b.dy[i] : b.dy[i] * f.y[i];
    for (Index i = first; i < first + f.channels; ++i)
      put(b.dx, i, f.logarithm ? b.dy[i] - std::exp(f.y[i]) * sum : f.y[i] * (b.dy[i] - sum));
  }
}

/// y = x / r,   where r = sqrt(the mean of x^2 + epsilon)
template <class T>
void run(const op::RmsNorm<T>& f) {
  const auto count = static_cast<double>(f.channels);
  for (Index first = 0; first < f.rows * f.channels; first += f.channels) {
    const double r = std::sqrt(dot(f.x + first, f.x + first, f.channels) / count + f.epsilon);
    for (Index i = first; i < first + f.channels; ++i) f.y[i] = static_cast<T>(f.x[i] / r);
  }
}

/// dx = (dy - y * the mean of (dy y)) / r
template <class T>
void run(const op::RmsNormBackward<T>& b) {
  const auto& f = b.forward;
  const auto count = static_cast<double>(f.channels);
  for (Index first = 0; first < f.rows * f.channels; first += f.channels) {
    const double r = std::sqrt(dot(f.x + first, f.x + first, f.channels) / count + f.epsilon);
    const double along = dot(b.dy + first, f.y + first, f.channels) / count;
    for (Index i = first; i < first + f.channels; ++i) put(b.dx, i, (b.dy[i] - f.y[i] * along) / r);
  }
}

}  // namespace maniera::ref
