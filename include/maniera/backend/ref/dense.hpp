// The linear layer and the convolution.
#pragma once

#include "maniera/backend/ref/elementwise.hpp"

namespace maniera::ref {

/// y[c] = scale * sum over rows of x[row, c]
template <class T>
void run(const op::SumRows<T>& f) {
  open(f.channels, f.y);
  for (Index row = 0; row < f.rows; ++row) {
    for (Index c = 0; c < f.channels; ++c) add_to(f.y, c, f.scale * f.x[row * f.channels + c]);
  }
}

/// y[row, o] = bias[o] + sum over i of x[row, i] weight[i, o]
template <class T>
void run(const op::Linear<T>& f) {
  for (Index row = 0; row < f.rows; ++row) {
    T* y = f.y + row * f.out;
    for (Index o = 0; o < f.out; ++o) y[o] = f.bias ? f.bias[o] : 0;
    for (Index i = 0; i < f.in; ++i) {
      for (Index o = 0; o < f.out; ++o) y[o] += f.x[row * f.in + i] * f.weight[i * f.out + o];
    }
  }
}

/// Each product x weight sends dy weight to its x, and dy x to its weight:
///   dx[row, i]    = sum over o of dy[row, o] weight[i, o]
///   dweight[i, o] = sum over rows of dy[row, o] x[row, i]
///   dbias[o]      = sum over rows of dy[row, o]
template <class T>
void run(const op::LinearBackward<T>& b) {
  const auto& f = b.forward;
  open(f.rows * f.in, b.dx);
  open(f.in * f.out, b.dweight);
  for (Index row = 0; row < f.rows; ++row) {
    for (Index i = 0; i < f.in; ++i) {
      for (Index o = 0; o < f.out; ++o) {
        const T dy = b.dy[row * f.out + o];
        if (b.dx) b.dx.data[row * f.in + i] += dy * f.weight[i * f.out + o];
        if (b.dweight) b.dweight.data[i * f.out + o] += dy * f.x[row * f.in + i];
      }
    }
  }
  run(op::SumRows<T>{.rows = f.rows, .channels = f.out, .x = b.dy, .y = b.dbias});
}

/// y[square, o] = bias[o] + sum over taps and i of x[source(square, tap), i] weight[tap, i, o]
///
/// A tap is one place in the filter, and its source the square under it when the filter's centre is on
/// `square`. A tap that hangs over the board's edge adds nothing.
template <class T>
void run(const op::Conv<T>& f) {
  const op::ConvShape& s = f.shape;
  for (Index square = 0; square < s.squares(); ++square) {
    T* y = f.y + square * s.out;
    for (Index o = 0; o < s.out; ++o) y[o] = f.bias ? f.bias[o] : 0;
    for (Index tap = 0; tap < s.taps(); ++tap) {
      const Index source = s.source(square, tap);
      if (source < 0) continue;
      for (Index i = 0; i < s.in; ++i) {
        const T x = f.x[source * s.in + i];
        const T* weight = f.weight + (tap * s.in + i) * s.out;
        for (Index o = 0; o < s.out; ++o) y[o] += x * weight[o];
      }
    }
  }
}

/// The same loops, with each product's gradients in place of the product:
///   dx[source, i]      += dy[square, o] weight[tap, i, o]
///   dweight[tap, i, o] += dy[square, o] x[source, i]
///   dbias[o]           += dy[square, o]
template <class T>
void run(const op::ConvBackward<T>& b) {
  const auto& f = b.forward;
  const op::ConvShape& s = f.shape;
  open(s.squares() * s.in, b.dx);
  open(s.taps() * s.in * s.out, b.dweight);
  for (Index square = 0; square < s.squares(); ++square) {
    const T* dy = b.dy + square * s.out;
    for (Index tap = 0; tap < s.taps(); ++tap) {
      const Index source = s.source(square, tap);
      if (source < 0) continue;
      for (Index i = 0; i < s.in; ++i) {
        const Index at_x = source * s.in + i, at_weight = (tap * s.in + i) * s.out;
        if (b.dx) add_to(b.dx, at_x, dot(dy, f.weight + at_weight, s.out));
        if (!b.dweight) continue;
        const T x = f.x[at_x];
        for (Index o = 0; o < s.out; ++o) b.dweight.data[at_weight + o] += dy[o] * x;
      }
    }
  }
  run(op::SumRows<T>{.rows = s.squares(), .channels = s.out, .x = b.dy, .y = b.dbias});
}

}  // namespace maniera::ref
