// Reference linear layer and convolution. Both are sums of products y[i] += x[j] weight[k].
#pragma once

#include "maniera/backend/ref/elementwise.hpp"

namespace maniera::ref {

template <class T>
void run(const op::SumRows<T>& f) {
  open(f.channels, f.y);
  for (Index i = 0; i < f.rows * f.channels; ++i) add_to(f.y, i % f.channels, f.scale * f.x[i]);
}

/// Calls visit(y's index, x's index, weight's index) for every product.
template <class Visit>
void for_each_product(const op::ConvShape& s, Visit visit) {
  for (Index square = 0; square < s.squares(); ++square) {
    for (Index tap = 0; tap < s.taps(); ++tap) {
      const Index source = s.source(square, tap);
      if (source < 0) continue;
      for (Index in = 0; in < s.in; ++in) {
        for (Index out = 0; out < s.out; ++out) {
          visit(square * s.out + out, source * s.in + in, (tap * s.in + in) * s.out + out);
        }
      }
    }
  }
}

template <class T>
void run(const op::Conv<T>& f) {
  for (Index i = 0; i < f.shape.squares() * f.shape.out; ++i) f.y[i] = f.bias ? f.bias[i % f.shape.out] : 0;
  for_each_product(f.shape, [&](Index y, Index x, Index weight) { f.y[y] += f.x[x] * f.weight[weight]; });
}

template <class T>
void run(const op::ConvBackward<T>& b) {
  const auto& f = b.forward;
  open(f.shape.squares() * f.shape.in, b.dx);
  open(f.shape.taps() * f.shape.in * f.shape.out, b.dweight);
  for_each_product(f.shape, [&](Index y, Index x, Index weight) {
    add_to(b.dx, x, b.dy[y] * f.weight[weight]);
    add_to(b.dweight, weight, b.dy[y] * f.x[x]);
  });
  run(op::SumRows<T>{f.shape.squares(), f.shape.out, b.dy, 1, b.dbias});
}

/// A linear layer is a 1x1 convolution on 1x1 boards.
template <class T>
op::Conv<T> as_conv(const op::Linear<T>& f) {
  return {{f.rows, 1, 1, f.in, f.out, 1, 1}, f.x, f.weight, f.bias, f.y};
}

template <class T>
void run(const op::Linear<T>& f) {
  run(as_conv(f));
}

template <class T>
void run(const op::LinearBackward<T>& b) {
  run(op::ConvBackward<T>{as_conv(b.forward), b.dy, b.dx, b.dweight, b.dbias});
}

}  // namespace maniera::ref
