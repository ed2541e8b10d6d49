// Differentiable operations. Each checks its shapes, runs the back end's forward operation, and leaves the
// backward one on the tape. backend/operations.hpp says what they compute.
#pragma once

#include <cstdint>
#include <span>

#include "maniera/autograd/tape.hpp"

namespace maniera {

template <Backend B>
using ScalarOf = typename B::Scalar;

namespace detail {

/// Runs `forward` now. The backward pass runs Backward{forward, dy, each input's gradient}.
template <template <class> class Backward, Backend B, class Forward, class... Inputs>
Var<B> record(const Var<B>& y, const Forward& forward, const Inputs&... inputs) {
  B* device = &y.tape().device();
  device->run(forward);
  y.on_backward(
      [=](const ScalarOf<B>* dy) { device->run(Backward<ScalarOf<B>>{forward, dy, inputs.gradient()...}); });
  return y;
}

template <Backend B>
bool is_vector_or_none(const Var<B>& var, Index size) {
  return !var || var.shape() == Shape{size};
}

template <Backend B>
Var<B> activate(op::Function function, const Var<B>& x) {
  const Var<B> y = x.tape().result(x.shape(), x);
  return record<op::ActivationBackward>(
      y, op::Activation<ScalarOf<B>>{function, x.size(), x.data(), y.data()}, x);
}

}  // namespace detail

template <Backend B>
Var<B> operator+(const Var<B>& a, const Var<B>& b) {
  require(a.shape() == b.shape(), "cannot add ", a.shape(), " and ", b.shape());
  const Var<B> y = a.tape().result(a.shape(), a, b);
  a.tape().device().run(op::Combine<ScalarOf<B>>{a.size(), a.data(), 1, b.data(), 1, y.data()});
  y.on_backward([=](const ScalarOf<B>* dy) {
    a.tape().accumulate(a, dy);
    a.tape().accumulate(b, dy);
  });
  return y;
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
Var<B> relu(const Var<B>& x) {
  return detail::activate(op::Function::relu, x);
}
template <Backend B>
Var<B> gelu(const Var<B>& x) {
  return detail::activate(op::Function::gelu, x);
}
template <Backend B>
Var<B> tanh(const Var<B>& x) {
  return detail::activate(op::Function::tanh, x);
}
template <Backend B>
Var<B> sigmoid(const Var<B>& x) {
  return detail::activate(op::Function::sigmoid, x);
}

/// x: [..., in], weight: [in, out].
template <Backend B>
Var<B> linear(const Var<B>& x, const Var<B>& weight, const Var<B>& bias = {}) {
  const Shape& w = weight.shape();
  require(w.rank() == 2 && w[0] == x.shape().channels() && detail::is_vector_or_none(bias, w[1]),
          "linear: x ", x.shape(), ", weight ", w, " and bias ", bias.shape(), " do not fit");
  const Var<B> y = x.tape().result(x.shape().with_channels(w[1]), x, weight, bias);
  const op::Linear<ScalarOf<B>> forward{
      x.shape().rows(), w[0],        w[1],     x.data(),
      weight.data(),    bias.data(), y.data(), x.hints().planes.sets != nullptr};
  return detail::record<op::LinearBackward>(y, forward, x, weight, bias);
}

/// x: [boards, height, width, in], weight: [kernel height, kernel width, in, out].
template <Backend B>
Var<B> conv(const Var<B>& x, const Var<B>& weight, const Var<B>& bias = {}) {
  const Shape& s = x.shape();
  const Shape& w = weight.shape();
  require(
      s.rank() == 4 && w.rank() == 4 && w[2] == s[3] && detail::is_vector_or_none(bias, w[3]) && s.size() > 0,
      "conv: x ", s, ", weight ", w, " and bias ", bias.shape(), " do not fit");
  require(w[0] % 2 == 1 && w[1] % 2 == 1, "conv: the sides of the kernel ", w, " must be odd");
  const Var<B> y = x.tape().result(s.with_channels(w[3]), x, weight, bias);
  const op::Conv<ScalarOf<B>> forward{{s[0], s[1], s[2], w[2], w[3], w[0], w[1]},
                                      x.data(),
                                      weight.data(),
                                      bias.data(),
                                      y.data(),
                                      weight.hints().version,
                                      s[1] == 8 && s[2] == 8 ? x.hints().planes : op::BitPlanes{}};
  return detail::record<op::ConvBackward>(y, forward, x, weight, bias);
}

/// Batch norm's mean and variance in the back end's memory: a row for each group, or one row if frozen.
template <class T>
struct Statistics {
  T* mean;
  T* variance;
};

/// x: [boards, ..., channels]. With `groups` of boards it measures `statistics`; with none it reads them.
template <Backend B>
Var<B> batch_norm(const Var<B>& x, const Var<B>& gamma, const Var<B>& beta,
                  Statistics<ScalarOf<B>> statistics, const Segments& groups, bool then_relu) {
  const Shape& s = x.shape();
  require(
      s.rank() >= 2 && s.size() > 0 && gamma.shape() == Shape{s.channels()} && beta.shape() == gamma.shape(),
      "batch_norm: x ", s, ", gamma ", gamma.shape(), " and beta ", beta.shape(), " do not fit");
  require(groups.count == 0 || groups.rows == s[0], "batch_norm: groups of ", groups.rows,
          " boards do not fit x ", s);
  const Var<B> y = x.tape().result(s, x, gamma, beta);
  const op::BatchNorm<ScalarOf<B>> forward{
      s[0],        s.rows() / s[0], s.channels(),        groups,  then_relu, x.data(), gamma.data(),
      beta.data(), statistics.mean, statistics.variance, y.data()};
  return detail::record<op::BatchNormBackward>(y, forward, x, gamma, beta);
}

/// x and skip: [boards, ..., channels], gates: [boards, 2 channels].
template <Backend B>
Var<B> gated_skip(const Var<B>& x, const Var<B>& gates, const Var<B>& skip) {
  const Shape& s = x.shape();
  require(
      s.rank() >= 2 && s.size() > 0 && skip.shape() == s && gates.shape() == Shape{s[0], 2 * s.channels()},
      "gated_skip: x ", s, ", gates ", gates.shape(), " and skip ", skip.shape(), " do not fit");
  const Var<B> y = x.tape().result(s, x, gates, skip);
  const op::GatedSkip<ScalarOf<B>> forward{s[0],         s.rows() / s[0], s.channels(), x.data(),
                                           gates.data(), skip.data(),     y.data()};
  return detail::record<op::GatedSkipBackward>(y, forward, x, gates, skip);
}

/// From [rows, channels] to [segments, channels].
template <Backend B>
Var<B> segment_mean(const Var<B>& x, const Segments& segments) {
  require(segments.rows == x.shape().rows(), "segment_mean: segments of ", segments.rows,
          " rows do not fit x ", x.shape());
  const Index channels = x.shape().channels();
  const Var<B> y = x.tape().result({segments.count, channels}, x);
  return detail::record<op::SegmentMeanBackward>(
      y, op::SegmentMean<ScalarOf<B>>{segments, channels, x.data(), y.data()}, x);
}

/// From [boards, ..., channels] to [boards, channels].
template <Backend B>
Var<B> mean_over_squares(const Var<B>& x) {
  require(x.shape().rank() >= 2 && x.size() > 0, "mean_over_squares: x ", x.shape(), " has no squares");
  return segment_mean(x, Segments::uniform(x.shape().rows(), x.shape().rows() / x.shape()[0]));
}

/// Picks `columns` from the last axis.
template <Backend B>
Var<B> gather(const Var<B>& x, std::span<const std::int32_t> columns) {
  const Shape& s = x.shape();
  for (const Index column : columns)
    require(column >= 0 && column < s.channels(), "gather: x ", s, " has no column ", column);
  const Var<B> y = x.tape().result(s.with_channels(std::ssize(columns)), x);
  const op::Gather<ScalarOf<B>> forward{
      s.rows(), s.channels(), std::ssize(columns), x.data(), x.tape().upload(columns), y.data()};
  y.hints().planes = {x.hints().planes.sets};
  return detail::record<op::GatherBackward>(y, forward, x);
}

/// The mean over rows of -log softmax(logits)[target]. A row with a negative target adds 0. If there is a
/// mask, a byte for each logit, the softmax is over the classes it allows.
template <Backend B>
Var<B> cross_entropy(const Var<B>& logits, std::span<const std::int32_t> targets,
                     std::span<const std::uint8_t> mask = {}) {
  using T = ScalarOf<B>;
  const Index rows = logits.shape().rows();
  const Index classes = logits.shape().channels();
  require(
      logits.size() > 0 && std::ssize(targets) == rows && (mask.empty() || std::ssize(mask) == logits.size()),
      "cross_entropy: logits ", logits.shape(), ", ", targets.size(), " targets and a mask of ", mask.size(),
      " do not fit");
  for (Index row = 0; row < rows; ++row) {
    const Index target = targets[row];
    require(target < classes && (target < 0 || mask.empty() || mask[row * classes + target] != 0),
            "cross_entropy: the target ", target, " of row ", row, " is masked or not among ", classes,
            " classes");
    const auto allowed = mask.subspan(mask.empty() ? 0 : row * classes, mask.empty() ? 0 : classes);
    require(target >= 0 || mask.empty() || std::ranges::any_of(allowed, std::identity()),
            "cross_entropy: all of row ", row, " is masked");
  }
  Tape<B>& tape = logits.tape();
  const Var<B> loss = tape.result({}, logits);
  const op::CrossEntropy<T> forward{rows,
                                    classes,
                                    logits.data(),
                                    tape.upload(targets),
                                    mask.empty() ? nullptr : tape.upload(mask),
                                    1 / static_cast<T>(rows),
                                    tape.allocate(logits.size()),
                                    loss.data()};
  return detail::record<op::CrossEntropyBackward>(loss, forward, logits);
}

/// An input [boards, 8, 8, planes] from each plane's set of squares and their value.
template <Backend B>
Var<B> expand_planes(Tape<B>& tape, std::span<const std::uint64_t> sets, std::span<const float> values,
                     Index planes) {
  require(sets.size() == values.size() && planes > 0 && std::ssize(sets) % planes == 0,
          "expand_planes: ", sets.size(), " sets and ", values.size(), " values are not boards of ", planes,
          " planes");
  const Index boards = std::ssize(sets) / planes;
  const Var<B> y = tape.result({boards, 8, 8, planes});
  const op::BitPlanes& bits = y.hints().planes = {tape.upload(sets), tape.upload(values), planes};
  tape.device().run(op::ExpandPlanes<ScalarOf<B>>{boards, planes, bits.sets, bits.values, y.data()});
  return y;
}

}  // namespace maniera
