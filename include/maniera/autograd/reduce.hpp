// Sums, means and maxima over axes.
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <span>

#include "maniera/autograd/broadcast.hpp"

namespace maniera {

/// One axis or a list of them; negative ones count from the end. The default is all.
class Axes {
 public:
  Axes() = default;
  Axes(Index axis) : Axes({axis}) {}
  Axes(std::initializer_list<Index> axes) : Axes(std::span(axes.begin(), axes.size())) {}
  Axes(std::span<const Index> axes) : count_(static_cast<int>(axes.size())) {
    precondition(axes.size() <= list_.size(), "a shape has at most ", Shape::max_rank, " axes");
    std::ranges::copy(axes, list_.begin());
  }

  /// Their places in `shape`, in the order given.
  [[nodiscard]] Shape places_in(const Shape& shape) const {
    Shape places;
    for (int i = 0; i < (count_ < 0 ? shape.rank() : count_); ++i) {
      const int place = count_ < 0 ? i : shape.axis(list_[i]);
      precondition(std::ranges::count(places, place) == 0, "axis ", place, " of ", shape, " is named twice");
      places.append(place);
    }
    return places;
  }

 private:
  std::array<Index, Shape::max_rank> list_{};
  int count_ = -1;
};

/// Whether the reduced axes stay, with the extent 1, so that the result broadcasts against the input.
enum class KeepAxes : bool { no, yes };

namespace detail {

struct ReducedShape {
  Shape with_ones, without;
  /// The elements behind each result.
  Index count = 1;

  ReducedShape(const Shape& shape, const Axes& axes) {
    const Shape places = axes.places_in(shape);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const bool is_reduced = std::ranges::count(places, axis) > 0;
      with_ones.append(is_reduced ? 1 : shape[axis]);
      is_reduced ? void(count *= shape[axis]) : without.append(shape[axis]);
    }
  }

  [[nodiscard]] const Shape& of(KeepAxes keep) const { return keep == KeepAxes::yes ? with_ones : without; }
};

template <Backend B>
Var<B> scaled_sum(const Var<B>& x, const ReducedShape& reduced, KeepAxes keep, ScalarOf<B> scale) {
  const Var<B> y = x.tape().result(reduced.of(keep), x);
  run_reduce(x.tape(), op::Reduction::sum, tensor_of(x), reduced.with_ones, {y.data()}, scale);
  y.on_backward([=, shape = reduced.with_ones](const ScalarOf<B>* dy) {
    run_broadcast(x.tape(), {dy, shape}, x.shape(), x.gradient(), scale);
  });
  return y;
}

}  // namespace detail

template <Backend B>
Var<B> sum(const Var<B>& x, const Axes& axes = {}, KeepAxes keep = KeepAxes::no) {
  return detail::scaled_sum(x, {x.shape(), axes}, keep, 1);
}

template <Backend B>
Var<B> mean(const Var<B>& x, const Axes& axes = {}, KeepAxes keep = KeepAxes::no) {
  const detail::ReducedShape reduced(x.shape(), axes);
  precondition(reduced.count > 0, "mean: x ", x.shape(), " has no elements along those axes");
  return detail::scaled_sum(x, reduced, keep, 1 / static_cast<ScalarOf<B>>(reduced.count));
}

/// Equal maxima share the gradient equally, as in PyTorch's amax.
template <Backend B>
Var<B> max(const Var<B>& x, const Axes& axes = {}, KeepAxes keep = KeepAxes::no) {
  using T = ScalarOf<B>;
  using enum op::BinaryFunction;
  const detail::ReducedShape reduced(x.shape(), axes);
  precondition(reduced.count > 0, "max: x ", x.shape(), " has no elements along those axes");
  const Var<B> y = x.tape().result(reduced.of(keep), x);
  detail::run_reduce(x.tape(), op::Reduction::max, detail::tensor_of(x), reduced.with_ones, {y.data()});
  y.on_backward([=, shape = reduced.with_ones](const T* dy) {
    Tape<B>& tape = x.tape();
    T *is_largest = tape.allocate(x.size()), *ties = tape.allocate(y.size()),
      *share = tape.allocate(y.size());
    detail::run_binary(tape, equal, detail::tensor_of(x), {y.data(), shape}, {is_largest});
    detail::run_reduce(tape, op::Reduction::sum, {is_largest, x.shape()}, shape, {ties});
    detail::run_binary(tape, divide, {dy, shape}, {ties, shape}, {share});
    detail::run_binary(tape, multiply, {is_largest, x.shape()}, {share, shape}, x.gradient());
  });
  return y;
}

template <Backend B>
std::vector<Example<B>> reduce_examples() {
  using X = typename Example<B>::Inputs;
  return {{"sum", {{3, 5}}, [](X x) { return sum(x[0]); }},
          {"sum over axes apart", {{3, 2, 35}}, [](X x) { return sum(x[0], {0, -1}); }},
          {"mean of columns", {{5, 19}}, [](X x) { return mean(x[0], 0, KeepAxes::yes); }},
          {"mean of long rows", {{2, 8203}}, [](X x) { return mean(x[0], -1); }},
          {"mean of long columns", {{2, 131, 9}}, [](X x) { return mean(x[0], 1); }},
          {"max over axes apart", {{3, 2, 67}}, [](X x) { return max(x[0], {0, 2}); }},
          {"max of wide columns", {{3, 2051}}, [](X x) { return max(x[0], 0); }},
          {"max with ties", {{4, 1}}, [](X x) { return max(broadcast_to(x[0], {4, 3})); }}};
}

}  // namespace maniera
