// Element by element: arithmetic with broadcasting, exp and its kin, and dropout.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "maniera/backend/ref/common.hpp"
#include "maniera/backend/walk.hpp"

#define MANIERA_ARITHMETIC_OPERATIONS(X) X(Unary) X(UnaryBackward) X(Binary) X(Dropout)

namespace maniera::op {

enum class UnaryFunction : std::uint8_t { exp, log, sqrt, log_sigmoid };

template <class T>
struct Unary {
  UnaryFunction function{};
  Index size{};
  const T* x{};
  T* y{};

  [[nodiscard]] Cost cost() const { return Cost::of_pass(size, 20, 2); }
};

template <class T>
struct UnaryBackward {
  Unary<T> forward;
  const T* dy{};
  Gradient<T> dx{};
};

/// `weigh` multiplies, but an `a` of 0 gives 0 even if b is infinite. `equal` gives 1 or 0.
enum class BinaryFunction : std::uint8_t { add, subtract, multiply, divide, weigh, equal };

/// The walk goes through a and b, along whose last axis it steps by 1 or 0. y is contiguous. The backward
/// passes are made of this operation and Reduce.
template <class T>
struct Binary {
  BinaryFunction function{};
  Walk walk;
  const T *a{}, *b{};
  T scale = 1;
  Gradient<T> y{};

  [[nodiscard]] Cost cost() const { return Cost::of_pass(walk.size(), 1, 3); }
};

/// It is its own backward pass, since the same key drops the same elements.
template <class T>
struct Dropout {
  /// In the back end's memory, so that a captured step can be replayed with another.
  using Key = std::array<std::uint32_t, 2>;

  Index size{};
  const Key* key{};
  /// The rate times 2^32.
  std::uint32_t threshold{};
  T scale{};
  const T* x{};
  Gradient<T> y{};

  /// Two rounds of MurmurHash3's finaliser, each after a half of the key. Words of 32 bits suit vectors.
  static constexpr std::uint32_t draw(Key key, std::uint32_t i) { return mix(mix(i ^ key[0]) + key[1]); }

  static constexpr std::uint32_t mix(std::uint32_t bits) {
    bits = (bits ^ (bits >> 16)) * 0x85ebca6b;
    bits = (bits ^ (bits >> 13)) * 0xc2b2ae35;
    return bits ^ (bits >> 16);
  }

  [[nodiscard]] Cost cost() const { return Cost::of_pass(size, 1, 2); }
};

}  // namespace maniera::op

namespace maniera::ref {

/// log_sigmoid(x) = -log(1 + exp(-x)), written so that exp cannot overflow. Its slope is sigmoid(-x).
inline ValueAndSlope evaluate(op::UnaryFunction function, double x) {
  switch (function) {
    case op::UnaryFunction::exp: return {std::exp(x), std::exp(x)};
    case op::UnaryFunction::log: return {std::log(x), 1 / x};
    case op::UnaryFunction::sqrt: return {std::sqrt(x), 0.5 / std::sqrt(x)};
    case op::UnaryFunction::log_sigmoid: break;
  }
  return {std::min(x, 0.0) - std::log1p(std::exp(-std::abs(x))), sigmoid(-x)};
}

/// y[i] = f(x[i])
template <class T>
void run(const op::Unary<T>& f) {
  for (Index i = 0; i < f.size; ++i) f.y[i] = static_cast<T>(evaluate(f.function, f.x[i]).value);
}

/// dx[i] = dy[i] f'(x[i])
template <class T>
void run(const op::UnaryBackward<T>& b) {
  const auto& f = b.forward;
  for (Index i = 0; i < f.size; ++i) put(b.dx, i, b.dy[i] * evaluate(f.function, f.x[i]).slope);
}

template <class T>
constexpr T evaluate(op::BinaryFunction function, T a, T b) {
  switch (function) {
    case op::BinaryFunction::add: return a + b;
    case op::BinaryFunction::subtract: return a - b;
    case op::BinaryFunction::multiply: return a * b;
    case op::BinaryFunction::divide: return a / b;
    case op::BinaryFunction::weigh: return a == 0 ? 0 : a * b;
    case op::BinaryFunction::equal: break;
  }
  return a == b ? 1 : 0;
}

/// y[i] = scale f(a[the element that broadcasting puts at i], b[likewise])
template <class T>
void run(const op::Binary<T>& f) {
  for (Index i = 0; i < f.walk.size(); ++i) {
    const auto [in_a, in_b] = f.walk.offsets(i);
    put(f.y, i, f.scale * evaluate(f.function, f.a[in_a], f.b[in_b]));
  }
}

/// y[i] = 0 with the probability `rate`, and else x[i] / (1 - rate), which keeps the expected value
template <class T>
void run(const op::Dropout<T>& f) {
  for (Index i = 0; i < f.size; ++i)
    put(f.y, i, f.x[i] * (f.draw(*f.key, static_cast<std::uint32_t>(i)) < f.threshold ? 0 : f.scale));
}

}  // namespace maniera::ref
