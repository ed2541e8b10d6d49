// What the differentiable operations are written with.
#pragma once

#include <vector>

#include "maniera/autograd/tape.hpp"

namespace maniera {

template <Backend B>
using ScalarOf = typename B::Scalar;

/// A use of an operation on random inputs of these shapes. The tests check each against finite differences,
/// and with `maniera doctor` compare the back ends on it. Those with over 400 values in an input skip the
/// former.
template <Backend B>
struct Example {
  using Inputs = const std::vector<Var<B>>&;

  const char* name;
  std::vector<Shape> shapes;
  Var<B> (*apply)(Inputs);
};

namespace detail {

/// Runs `forward` now. The backward pass runs Backward{forward, dy, each input's gradient}.
template <template <class> class Backward, Backend B, class Forward, class... Inputs>
Var<B> record(const Var<B>& y, const Forward& forward, const Inputs&... inputs) {
  Tape<B>* tape = &y.tape();
  tape->run(forward);
  y.on_backward(
      [=](const ScalarOf<B>* dy) { tape->run(Backward<ScalarOf<B>>{forward, dy, inputs.gradient()...}); });
  return y;
}

}  // namespace detail

}  // namespace maniera
