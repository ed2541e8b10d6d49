// Activations, and other operations that treat each element by itself.
#pragma once

#include <cmath>
#include <numbers>

#include "maniera/backend/ref/common.hpp"
#include "maniera/backend/ref/released.hpp"

namespace maniera::ref {

/// relu(x)    = max(x, 0)
/// tanh(x)    with the slope 1 - tanh(x)^2
/// sigmoid(x) = 1 / (1 + exp(-x)), with the slope sigmoid(x) sigmoid(-x)
/// gelu(x)    = x Phi(x), with the slope Phi(x) + x phi(x), for the standard normal distribution Phi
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

/// y[i] = value
template <class T>
void run(const op::Fill<T>& f) {
  std::fill_n(f.y, f.size, f.value);
}

/// y[i] = a_scale a[i] + b_scale b[i]
template <class T>
void run(const op::Combine<T>& f) {
  for (Index i = 0; i < f.size; ++i) f.y[i] = f.a_scale * f.a[i] + (f.b ? f.b_scale * f.b[i] : 0);
}

/// y[i] = f(x[i])
template <class T>
void run(const op::Activation<T>& f) {
  for (Index i = 0; i < f.size; ++i) f.y[i] = static_cast<T>(evaluate(f.function, f.x[i]).value);
}

/// dx[i] = dy[i] f'(x[i])
template <class T>
void run(const op::ActivationBackward<T>& b) {
  const auto& f = b.forward;
  for (Index i = 0; i < f.size; ++i) put(b.dx, i, b.dy[i] * evaluate(f.function, f.x[i]).slope);
}

/// y[board, square, c] = relu(sigmoid(scale[board, c]) x[board, square, c] + shift[board, c] + skip[...])
template <class T>
void run(const op::GatedSkip<T>& f) {
  for (Index board = 0; board < f.boards; ++board) {
    const T* scale = f.gates + board * 2 * f.channels;
    const T* shift = scale + f.channels;
    for (Index square = 0; square < f.squares; ++square) {
      for (Index c = 0; c < f.channels; ++c) {
        const Index i = (board * f.squares + square) * f.channels + c;
        f.y[i] = static_cast<T>(std::max(sigmoid(scale[c]) * f.x[i] + shift[c] + f.skip[i], 0.0));
      }
    }
  }
}

/// With d = dy where y > 0, and 0 elsewhere:
///   dx = d sigmoid(scale)   dscale = sum over squares of d x sigmoid'(scale)
///   dskip = d               dshift = sum over squares of d
template <class T>
void run(const op::GatedSkipBackward<T>& b) {
  const auto& f = b.forward;
  open(f.boards * f.squares * f.channels, b.dx, b.dskip);
  open(f.boards * 2 * f.channels, b.dgates);
  for (Index board = 0; board < f.boards; ++board) {
    for (Index square = 0; square < f.squares; ++square) {
      for (Index c = 0; c < f.channels; ++c) {
        const Index i = (board * f.squares + square) * f.channels + c;
        const Index gate = board * 2 * f.channels + c;
        const double d = f.y[i] > 0 ? b.dy[i] : 0;
        const auto [scale, slope] = evaluate(op::Function::sigmoid, f.gates[gate]);
        add_to(b.dx, i, d * scale);
        add_to(b.dskip, i, d);
        add_to(b.dgates, gate, d * f.x[i] * slope);
        add_to(b.dgates, gate + f.channels, d);
      }
    }
  }
}

/// y[row, j] = x[row, columns[j]]
template <class T>
void run(const op::Gather<T>& f) {
  for (Index row = 0; row < f.rows; ++row) {
    for (Index j = 0; j < f.out; ++j) f.y[row * f.out + j] = f.x[row * f.in + f.columns[j]];
  }
}

/// dx[row, columns[j]] += dy[row, j]
template <class T>
void run(const op::GatherBackward<T>& b) {
  const auto& f = b.forward;
  open(f.rows * f.in, b.dx);
  for (Index row = 0; row < f.rows; ++row) {
    for (Index j = 0; j < f.out; ++j) add_to(b.dx, row * f.in + f.columns[j], b.dy[row * f.out + j]);
  }
}

/// y[board, square, plane] = values[board, plane] if the square is in sets[board, plane], else 0
template <class T>
void run(const op::ExpandPlanes<T>& f) {
  for (Index board = 0; board < f.boards; ++board) {
    for (Index square = 0; square < f.squares; ++square) {
      for (Index plane = 0; plane < f.planes; ++plane) {
        const Index set = board * f.planes + plane;
        const bool is_in = (f.sets[set * f.words() + square / 64] >> (square % 64) & 1) != 0;
        f.y[(board * f.squares + square) * f.planes + plane] = is_in ? f.values[set] : 0;
      }
    }
  }
}

}  // namespace maniera::ref
