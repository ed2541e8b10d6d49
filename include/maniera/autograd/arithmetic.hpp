// Arithmetic on Vars and numbers with NumPy's broadcasting, functions of each element, and dropout.
#pragma once

#include <cstdint>
#include <span>

#include "maniera/autograd/broadcast.hpp"
#include "maniera/core/random.hpp"

namespace maniera {

namespace detail {

template <Backend B, class T = ScalarOf<B>>
void binary_backward(op::BinaryFunction function, const Var<B>& a, const Var<B>& b, const T* y,
                     const Tensor<const T>& dy) {
  using enum op::BinaryFunction;
  if (function == add || function == subtract) {
    unbroadcast(a, dy);
    unbroadcast<B, T>(b, dy, function == add ? 1 : -1);
  } else if (function == divide) {
    // da = dy / b, and db = -dy y / b.
    unbroadcast(a, divide, dy, tensor_of(b));
    if (!b.needs_gradient()) return;
    T* product = a.tape().allocate(dy.size());
    run_binary<B, T>(a.tape(), multiply, dy, {y, dy.shape}, {product});
    unbroadcast<B, T>(b, divide, {product, dy.shape}, tensor_of(b), -1);
  } else {
    unbroadcast(a, multiply, dy, tensor_of(b));
    unbroadcast(b, multiply, dy, tensor_of(a));
  }
}

template <Backend B>
Var<B> binary(op::BinaryFunction function, const char* verb, const Var<B>& a, const Var<B>& b) {
  using T = ScalarOf<B>;
  const Shape shape = broadcast_shapes(a.shape(), b.shape(), verb);
  const Var<B> y = b.tape().result(shape, a, b);
  if (function == op::BinaryFunction::add && a.shape() == b.shape()) {
    a.tape().run(op::Combine<T>{.size = a.size(), .a = a.data(), .b = b.data(), .y = y.data()});
  } else {
    run_binary(a.tape(), function, tensor_of(a), tensor_of(b), {y.data()});
  }
  y.on_backward([=](const T* dy) { binary_backward<B, T>(function, a, b, y.data(), {dy, shape}); });
  return y;
}

template <Backend B>
Var<B> unary(op::UnaryFunction function, const Var<B>& x) {
  const Var<B> y = x.tape().result(x.shape(), x);
  return record<op::UnaryBackward>(y, op::Unary<ScalarOf<B>>{function, x.size(), x.data(), y.data()}, x);
}

}  // namespace detail

template <Backend B>
Var<B> operator+(const Var<B>& a, const Var<B>& b) {
  return detail::binary(op::BinaryFunction::add, "add", a, b);
}

template <Backend B>
Var<B> operator-(const Var<B>& a, const Var<B>& b) {
  return detail::binary(op::BinaryFunction::subtract, "subtract", a, b);
}

template <Backend B>
Var<B> operator*(const Var<B>& a, const Var<B>& b) {
  return detail::binary(op::BinaryFunction::multiply, "multiply", a, b);
}

template <Backend B>
Var<B> operator/(const Var<B>& a, const Var<B>& b) {
  return detail::binary(op::BinaryFunction::divide, "divide", a, b);
}

template <Backend B>
Var<B> operator*(double factor, const Var<B>& x) {
  const auto scale = static_cast<ScalarOf<B>>(factor);
  const Var<B> y = x.tape().result(x.shape(), x);
  x.tape().device().run(
      op::Combine<ScalarOf<B>>{.size = x.size(), .a = x.data(), .a_scale = scale, .y = y.data()});
  y.on_backward([=](const ScalarOf<B>* dy) { x.tape().accumulate(x, dy, scale); });
  return y;
}

/// The same values, with their gradient multiplied by `factor` on its way back.
template <Backend B>
Var<B> scale_gradient(const Var<B>& x, double factor) {
  const Var<B> y = 1.0 * x;
  y.on_backward([=](const ScalarOf<B>* dy) { x.tape().accumulate(x, dy, static_cast<ScalarOf<B>>(factor)); });
  return y;
}

template <Backend B>
Var<B> operator*(const Var<B>& a, double b) {
  return b * a;
}

template <Backend B>
Var<B> operator+(const Var<B>& a, double b) {
  return a + a.tape().number(b);
}

template <Backend B>
Var<B> operator+(double a, const Var<B>& b) {
  return b + a;
}

template <Backend B>
Var<B> operator-(const Var<B>& a, double b) {
  return a + -b;
}

template <Backend B>
Var<B> operator-(double a, const Var<B>& b) {
  return b.tape().number(a) - b;
}

template <Backend B>
Var<B> operator/(const Var<B>& a, double b) {
  return a / a.tape().number(b);
}

template <Backend B>
Var<B> operator/(double a, const Var<B>& b) {
  return b.tape().number(a) / b;
}

template <Backend B>
Var<B> operator-(const Var<B>& x) {
  return -1.0 * x;
}

template <Backend B>
Var<B> exp(const Var<B>& x) {
  return detail::unary(op::UnaryFunction::exp, x);
}

template <Backend B>
Var<B> log(const Var<B>& x) {
  return detail::unary(op::UnaryFunction::log, x);
}

template <Backend B>
Var<B> sqrt(const Var<B>& x) {
  return detail::unary(op::UnaryFunction::sqrt, x);
}

/// log(sigmoid(x)), finite for every finite x.
template <Backend B>
Var<B> log_sigmoid(const Var<B>& x) {
  return detail::unary(op::UnaryFunction::log_sigmoid, x);
}

/// Zeroes each element with the probability `rate`, and scales the others up to make up for it. Which ones
/// follows from the seed, alike on every back end; so give each step and layer its own. A tape for inference
/// drops nothing.
template <Backend B>
Var<B> dropout(const Var<B>& x, double rate, std::uint64_t seed) {
  using T = ScalarOf<B>;
  precondition(rate >= 0 && rate < 1, "dropout: the rate must be at least 0 and below 1, not ", rate);
  Tape<B>& tape = x.tape();
  if (rate == 0 || !tape.differentiates()) return x;
  const Var<B> y = tape.result(x.shape(), x);
  const typename op::Dropout<T>::Key key{static_cast<std::uint32_t>(hash(seed)),
                                         static_cast<std::uint32_t>(hash(seed) >> 32)};
  const op::Dropout<T> forward{.size = x.size(),
                               .key = tape.upload(std::span(&key, 1)),
                               .threshold = static_cast<std::uint32_t>(rate * 0x1p32),
                               .scale = static_cast<T>(1 / (1 - rate)),
                               .x = x.data(),
                               .y = {y.data()}};
  tape.run(forward);
  y.on_backward([=](const T* dy) {
    op::Dropout<T> backward = forward;
    backward.x = dy;
    backward.y = x.gradient();
    x.tape().run(backward);
  });
  return y;
}

template <Backend B>
std::vector<Example<B>> arithmetic_examples() {
  using X = typename Example<B>::Inputs;
  const auto all_four = [](X x) { return (x[0] + x[1]) * x[1] - x[0] / (x[1] * x[1] + 1); };
  const auto functions = [](X x) {
    return exp(x[0]) + log(x[0] * x[0] + 0.1) - sqrt(x[0] * x[0] + 0.1) + log_sigmoid(9 * x[0]);
  };
  return {
      {"arithmetic", {{3, 5}, {3, 5}}, all_four},
      {"arithmetic with a single value", {{}, {2, 19}}, all_four},
      {"arithmetic broadcast both ways", {{2, 1, 3, 1}, {4, 1, 17}}, all_four},
      {"arithmetic with a column", {{131, 141}, {131, 1}}, all_four},
      {"arithmetic with numbers", {{21}}, [](X x) { return (2 - x[0]) / 3 * 5 + 1 / (1 + exp(-x[0])) - 4; }},
      {"broadcast", {{3, 1}}, [](X x) { return broadcast_to(x[0], {2, 3, 18}); }},
      {"exp, log, sqrt and log-sigmoid", {{3, 23}}, functions},
      {"dropout", {{5, 21}}, [](X x) { return dropout(x[0], 0.3, 7); }}};
}

}  // namespace maniera
