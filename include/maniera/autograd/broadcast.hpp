// NumPy's broadcasting, and its adjoint: what was repeated on the way forward is summed on the way back.
#pragma once

#include <algorithm>

#include "maniera/autograd/record.hpp"

namespace maniera {

/// Shapes are aligned at their ends, and an extent of 1 or a missing axis stretches to fit the other's.
inline Shape broadcast_shapes(const Shape& a, const Shape& b, const char* verb = "broadcast") {
  Shape result;
  for (int back = std::max(a.rank(), b.rank()); back > 0; --back) {
    const Index of_a = back <= a.rank() ? a[a.rank() - back] : 1,
                of_b = back <= b.rank() ? b[b.rank() - back] : 1;
    precondition(of_a == of_b || of_a == 1 || of_b == 1, "cannot ", verb, ' ', a, " and ", b);
    result.append(of_a == 1 ? of_b : of_a);
  }
  return result;
}

namespace detail {

/// y = scale f(a, b), in the shape of the two broadcast together.
template <Backend B, class T = ScalarOf<B>>
void run_binary(Tape<B>& tape, op::BinaryFunction function, const Tensor<const T>& a,
                const Tensor<const T>& b, Gradient<T> y, T scale = 1) {
  const Shape shape = broadcast_shapes(a.shape, b.shape);
  const op::Walk walk(shape, op::strides_of(a.shape, shape.rank()), op::strides_of(b.shape, shape.rank()));
  tape.run(op::Binary<T>{function, walk, a.data, b.data, scale, y});
}

/// Reduces the axes along which `to` would be broadcast to x's shape, a run of neighbours at a time.
template <Backend B, class T = ScalarOf<B>>
void run_reduce(Tape<B>& tape, op::Reduction reduction, const Tensor<const T>& x, const Shape& to,
                Gradient<T> y, T scale = 1) {
  const Shape& from = x.shape;
  const auto is_reduced = [&](int axis) {
    return axis < from.rank() - to.rank() || to[axis - from.rank() + to.rank()] == 1;
  };
  int end = from.rank();
  while (end > 0 && (!is_reduced(end - 1) || from[end - 1] == 1)) --end;
  int first = end;
  Shape rest = from;
  for (; first > 0 && is_reduced(first - 1); --first) rest = rest.with_extent(first - 1, 1);
  const bool is_last = rest.size() == to.size();
  const Gradient<T> result = is_last ? y : Gradient<T>{tape.allocate(rest.size())};
  tape.run(op::Reduce<T>{.reduction = reduction,
                         .outer = from.part(0, first).size(),
                         .length = from.part(first, end).size(),
                         .inner = from.part(end, from.rank()).size(),
                         .x = x.data,
                         .scale = is_last ? scale : 1,
                         .y = result});
  if (!is_last) run_reduce<B, T>(tape, reduction, {result.data, rest}, to, y, scale);
}

/// y = scale x, repeated to fill `shape`.
template <Backend B, class T = ScalarOf<B>>
void run_broadcast(Tape<B>& tape, const Tensor<const T>& x, const Shape& shape, Gradient<T> y, T scale = 1) {
  tape.run(
      op::Copy<T>{{shape, op::strides_of(x.shape, shape.rank()), op::strides_of(shape)}, x.data, scale, y});
}

template <Backend B>
Tensor<const ScalarOf<B>> tensor_of(const Var<B>& x) {
  return {x.data(), x.shape()};
}

/// Adds to the gradient of x that of its broadcast copy.
template <Backend B, class T = ScalarOf<B>>
void unbroadcast(const Var<B>& x, const Tensor<const T>& dy, T scale = 1) {
  if (!x.needs_gradient()) return;
  if (dy.size() == x.size()) return x.tape().accumulate(x, dy.data, scale);
  run_reduce<B, T>(x.tape(), op::Reduction::sum, dy, x.shape(), x.gradient(), scale);
}

/// The same for the gradient scale f(a, b), where one of the two has the copy's shape.
template <Backend B, class T = ScalarOf<B>>
void unbroadcast(const Var<B>& x, op::BinaryFunction function, const Tensor<const T>& a,
                 const Tensor<const T>& b, T scale = 1) {
  if (!x.needs_gradient()) return;
  const Shape shape = broadcast_shapes(a.shape, b.shape);
  if (shape.size() == x.size()) return run_binary<B, T>(x.tape(), function, a, b, x.gradient(), scale);
  T* whole = x.tape().allocate(shape.size());
  run_binary<B, T>(x.tape(), function, a, b, {whole}, scale);
  unbroadcast<B, T>(x, {whole, shape});
}

}  // namespace detail

template <Backend B>
Var<B> broadcast_to(const Var<B>& x, const Shape& shape) {
  precondition(broadcast_shapes(x.shape(), shape) == shape, "cannot broadcast ", x.shape(), " to ", shape);
  if (x.size() == shape.size()) return x.reshaped(shape);
  const Var<B> y = x.tape().result(shape, x);
  detail::run_broadcast(x.tape(), detail::tensor_of(x), shape, {y.data()});
  y.on_backward([=](const ScalarOf<B>* dy) { detail::unbroadcast(x, {dy, shape}); });
  return y;
}

}  // namespace maniera
