// Reference operations that treat each element by itself.
#pragma once

#include <cmath>
#include <numbers>

#include "maniera/backend/operations.hpp"

namespace maniera::ref {

/// Readies gradients for add_to(): zeroes those that are to be overwritten.
template <class T, class... Others>
void open(Index size, Gradient<T> gradient, Others... others) {
  if (gradient && !gradient.add) std::fill_n(gradient.data, size, T{0});
  (open(size, others), ...);
}

template <class T>
void add_to(Gradient<T> gradient, Index index, double value) {
  if (gradient) gradient.data[index] += static_cast<T>(value);
}

inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

struct ValueAndSlope {
  double value;
  double slope;
};

inline ValueAndSlope evaluate(op::Function function, double x) {
  switch (function) {
    case op::Function::relu: return {std::max(x, 0.0), x > 0 ? 1.0 : 0.0};
    case op::Function::tanh: return {std::tanh(x), 1 - std::tanh(x) * std::tanh(x)};
    case op::Function::sigmoid: return {sigmoid(x), sigmoid(x) * sigmoid(-x)};
    case op::Function::gelu: break;
  }
  const double cumulative = std::erfc(-x / std::numbers::sqrt2) / 2;
  const double density = std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
  return {x * cumulative, cumulative + x * density};
}

template <class T>
void run(const op::Fill<T>& f) {
  std::fill_n(f.y, f.size, f.value);
}

template <class T>
void run(const op::Combine<T>& f) {
  for (Index i = 0; i < f.size; ++i) f.y[i] = f.a_scale * f.a[i] + (f.b ? f.b_scale * f.b[i] : 0);
}

template <class T>
void run(const op::Activation<T>& f) {
  for (Index i = 0; i < f.size; ++i) f.y[i] = static_cast<T>(evaluate(f.function, f.x[i]).value);
}

template <class T>
void run(const op::ActivationBackward<T>& b) {
  const auto& f = b.forward;
  open(f.size, b.dx);
  for (Index i = 0; i < f.size; ++i) add_to(b.dx, i, b.dy[i] * evaluate(f.function, f.x[i]).slope);
}

template <class T>
void run(const op::GatedSkip<T>& f) {
  for (Index i = 0; i < f.boards * f.squares * f.channels; ++i) {
    const Index gate = i / (f.squares * f.channels) * 2 * f.channels + i % f.channels;
    const double sum = sigmoid(f.gates[gate]) * f.x[i] + f.gates[gate + f.channels] + f.skip[i];
    f.y[i] = static_cast<T>(std::max(sum, 0.0));
  }
}

template <class T>
void run(const op::GatedSkipBackward<T>& b) {
  const auto& f = b.forward;
  const Index size = f.boards * f.squares * f.channels;
  open(size, b.dx, b.dskip);
  open(f.boards * 2 * f.channels, b.dgates);
  for (Index i = 0; i < size; ++i) {
    const Index gate = i / (f.squares * f.channels) * 2 * f.channels + i % f.channels;
    const double dsum = f.y[i] > 0 ? b.dy[i] : 0;
    const auto [scale, slope] = evaluate(op::Function::sigmoid, f.gates[gate]);
    add_to(b.dx, i, dsum * scale);
    add_to(b.dgates, gate, dsum * f.x[i] * slope);
    add_to(b.dgates, gate + f.channels, dsum);
    add_to(b.dskip, i, dsum);
  }
}

template <class T>
void run(const op::Gather<T>& f) {
  for (Index row = 0; row < f.rows; ++row) {
    for (Index j = 0; j < f.out; ++j) f.y[row * f.out + j] = f.x[row * f.in + f.columns[j]];
  }
}

template <class T>
void run(const op::GatherBackward<T>& b) {
  const auto& f = b.forward;
  open(f.rows * f.in, b.dx);
  for (Index row = 0; row < f.rows; ++row) {
    for (Index j = 0; j < f.out; ++j) add_to(b.dx, row * f.in + f.columns[j], b.dy[row * f.out + j]);
  }
}

template <class T>
void run(const op::ExpandPlanes<T>& f) {
  for (Index i = 0; i < f.boards * 64 * f.planes; ++i) {
    const Index square = i / f.planes % 64;
    const Index plane = i / (64 * f.planes) * f.planes + i % f.planes;
    f.y[i] = ((f.sets[plane] >> square) & 1) != 0 ? f.values[plane] : 0;
  }
}

}  // namespace maniera::ref
