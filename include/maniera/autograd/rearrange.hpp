// Operations that only move values. Each gives a contiguous copy.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

#include "maniera/autograd/reduce.hpp"

namespace maniera {

namespace detail {

/// y = the elements of x that lie `strides` apart from `offset` on.
template <Backend B>
Var<B> strided_copy(const Var<B>& x, const Shape& shape, const op::Strides& strides, Index offset) {
  using T = ScalarOf<B>;
  const Var<B> y = x.tape().result(shape, x);
  x.tape().run(op::Copy<T>{{shape, strides, op::strides_of(shape)}, x.data() + offset, 1, {y.data()}});
  y.on_backward([=](const T* dy) {
    const Gradient<T> dx = x.gradient();
    const bool covers_x = y.size() == x.size();
    if (!dx.add && !covers_x) x.tape().run(op::Fill<T>{x.size(), 0, dx.data});
    x.tape().run(op::Copy<T>{{shape, op::strides_of(shape), strides}, dy, 1, {dx.data + offset, dx.add}});
  });
  return y;
}

/// A counting sort of the places of `indices`, which lie below `bound`.
template <Backend B>
op::Picks picks_of(Tape<B>& tape, std::span<const std::int32_t> indices, Index bound) {
  precondition(indices.size() <= INT32_MAX, "cannot look up ", indices.size(), " indices at once");
  const std::span starts(tape.template allocate_on_host<std::int32_t>(bound + 2), bound + 2);
  const std::span order(tape.template allocate_on_host<std::int32_t>(std::ssize(indices)), indices.size());
  // Counted two places on, so that placing them moves each start to where it belongs.
  std::ranges::fill(starts, 0);
  for (const Index index : indices) ++starts[index + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (std::int32_t place = 0; const Index index : indices) order[starts[index + 1]++] = place++;
  return {tape.upload(starts), tape.upload(order)};
}

}  // namespace detail

/// Axis i of the result is axis order[i] of x.
template <Backend B>
Var<B> permute(const Var<B>& x, const Axes& order) {
  const Shape places = order.places_in(x.shape());
  precondition(places.rank() == x.shape().rank(), "permute: ", places, " does not name each axis of ",
               x.shape());
  const op::Strides of_x = op::strides_of(x.shape());
  Shape shape;
  op::Strides strides{};
  for (const Index place : places) {
    strides[shape.rank()] = of_x[place];
    shape.append(x.shape()[static_cast<int>(place)]);
  }
  return detail::strided_copy(x, shape, strides, 0);
}

/// Swaps two axes, by default the last two.
template <Backend B>
Var<B> transpose(const Var<B>& x, Index axis = -2, Index other = -1) {
  std::array<Index, Shape::max_rank> order{};
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[x.shape().axis(axis)], order[x.shape().axis(other)]);
  return permute(x, std::span<const Index>(order).first(x.shape().rank()));
}

/// The part [begin, end) of an axis.
template <Backend B>
Var<B> slice(const Var<B>& x, Index axis, Index begin, Index end) {
  const int place = x.shape().axis(axis);
  precondition(0 <= begin && begin <= end && end <= x.shape()[place], "slice: axis ", axis, " of ", x.shape(),
               " has no part from ", begin, " to ", end);
  const op::Strides strides = op::strides_of(x.shape());
  return detail::strided_copy(x, x.shape().with_extent(place, end - begin), strides, begin * strides[place]);
}

namespace detail {

template <Backend B>
Var<B> concatenated(std::span<const Var<B>> parts, Index axis) {
  using T = ScalarOf<B>;
  precondition(!parts.empty(), "concat: there are no parts");
  Tape<B>& tape = parts[0].tape();
  const int place = parts[0].shape().axis(axis);
  Shape shape = parts[0].shape().with_extent(place, 0);
  Var<B> with_gradient;
  for (const Var<B>& part : parts) {
    precondition(&part.tape() == &tape, "an operation's inputs must be on one tape");
    precondition(
        part.shape().rank() == shape.rank() && part.shape().with_extent(place, shape[place]) == shape,
        "concat: ", parts[0].shape(), " and ", part.shape(), " differ in more than axis ", axis);
    shape = shape.with_extent(place, shape[place] + part.shape()[place]);
    if (part.needs_gradient()) with_gradient = part;
  }
  const Var<B> y = tape.result(shape, with_gradient);
  const op::Strides strides = op::strides_of(shape);
  const std::span kept(tape.template allocate_on_host<Var<B>>(std::ssize(parts)), parts.size());
  std::uninitialized_copy(parts.begin(), parts.end(), kept.begin());
  for (T* to = y.data(); const Var<B>& part : kept) {
    tape.run(op::Copy<T>{{part.shape(), op::strides_of(part.shape()), strides}, part.data(), 1, {to}});
    to += part.shape()[place] * strides[place];
  }
  y.on_backward([=](const T* dy) {
    for (const Var<B>& part : kept) {
      if (const Gradient<T> dpart = part.gradient())
        y.tape().run(op::Copy<T>{{part.shape(), strides, op::strides_of(part.shape())}, dy, 1, dpart});
      dy += part.shape()[place] * strides[place];
    }
  });
  return y;
}

}  // namespace detail

/// Joins parts that have the same shape but for that axis.
template <Backend B, std::integral Axis>
Var<B> concat(const std::vector<Var<B>>& parts, Axis axis) {
  return detail::concatenated<B>(parts, axis);
}

template <Backend B>
Var<B> concat(std::initializer_list<Var<B>> parts, Index axis) {
  return detail::concatenated<B>(parts, axis);
}

/// Picks `indices` along an axis, as NumPy's take does.
template <Backend B>
Var<B> gather(const Var<B>& x, std::span<const std::int32_t> indices, Index axis) {
  const Shape& s = x.shape();
  const int place = s.axis(axis);
  for (const Index index : indices)
    precondition(index >= 0 && index < s[place], "axis ", axis, " of ", s, " has no index ", index);
  Tape<B>& tape = x.tape();
  const Var<B> y = tape.result(s.with_extent(place, std::ssize(indices)), x);
  const op::Take<ScalarOf<B>> forward{
      .outer = s.part(0, place).size(),
      .length = s[place],
      .count = std::ssize(indices),
      .inner = s.part(place + 1, s.rank()).size(),
      .x = x.data(),
      .indices = tape.upload(indices),
      .picks = x.needs_gradient() ? detail::picks_of(tape, indices, s[place]) : op::Picks{},
      .y = y.data()};
  return detail::record<op::TakeBackward>(y, forward, x);
}

/// Picks `columns` from the last axis.
template <Backend B>
Var<B> gather(const Var<B>& x, std::span<const std::int32_t> columns) {
  const Shape& s = x.shape();
  for (const Index column : columns)
    precondition(column >= 0 && column < s.channels(), "gather: x ", s, " has no column ", column);
  Tape<B>& tape = x.tape();
  const Var<B> y = tape.result(s.with_channels(std::ssize(columns)), x);
  op::Gather<ScalarOf<B>> forward{s.rows(), s.channels(),         std::ssize(columns),
                                  x.data(), tape.upload(columns), y.data()};
  if (x.needs_gradient() && tape.device().memory().allocate != host_memory.allocate)
    forward.picks = detail::picks_of(tape, columns, s.channels());
  y.hints().planes = {x.hints().planes.sets};
  return detail::record<op::GatherBackward>(y, forward, x);
}

/// From table[entries, width] to its rows [ids, width].
template <Backend B>
Var<B> embedding(const Var<B>& table, std::span<const std::int32_t> ids) {
  precondition(table.shape().rank() == 2, "embedding: the table ", table.shape(), " is not a matrix");
  return gather(table, ids, 0);
}

template <Backend B>
std::vector<Example<B>> rearrange_examples() {
  using X = typename Example<B>::Inputs;
  return {{"permute", {{2, 3, 4, 17}}, [](X x) { return permute(x[0], {2, 0, 1, 3}); }},
          {"permute the last axis", {{5, 3, 2, 6}}, [](X x) { return permute(x[0], {3, 1, 2, 0}); }},
          {"transpose", {{141, 131}}, [](X x) { return transpose(x[0]); }},
          {"slice", {{3, 5, 4}}, [](X x) { return slice(slice(x[0], 1, 1, 4), -1, 2, 3); }},
          {"concat", {{2, 3, 9}, {2, 1, 9}}, [](X x) { return concat({x[0], x[1], x[0]}, 1); }},
          {"gather along an axis", {{2, 4, 3}}, [](X x) { return gather(x[0], std::vector{3, 0, 3}, 1); }},
          {"embedding", {{6, 19}}, [](X x) { return embedding(x[0], std::vector{5, 1, 1, 0, 5, 1}); }}};
}

}  // namespace maniera
