// All the differentiable operations: here those of the layers, and by way of the includes the general ones.
// Each checks its shapes, runs the back end's forward operation, and leaves the backward one on the tape.
#pragma once

#include <cstdint>
#include <span>

#include "maniera/autograd/attention.hpp"

namespace maniera {

namespace detail {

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
  precondition(w.rank() == 2 && w[0] == x.shape().channels() && detail::is_vector_or_none(bias, w[1]),
               "linear: x ", x.shape(), ", weight ", w, " and bias ", bias.shape(), " do not fit");
  const Var<B> y = x.tape().result(x.shape().with_channels(w[1]), x, weight, bias);
  const op::Linear<ScalarOf<B>> forward{.rows = x.shape().rows(),
                                        .in = w[0],
                                        .out = w[1],
                                        .x = x.data(),
                                        .weight = weight.data(),
                                        .bias = bias.data(),
                                        .y = y.data(),
                                        .sparse = x.hints().planes.sets != nullptr,
                                        .reads_data = x.hints().is_data};
  return detail::record<op::LinearBackward>(y, forward, x, weight, bias);
}

/// x: [boards, height, width, in], weight: [kernel height, kernel width, in, out]. `wanted` must last as long
/// as the tape's pass.
template <Backend B>
Var<B> conv(const Var<B>& x, const Var<B>& weight, const Var<B>& bias = {}, const op::Wanted& wanted = {}) {
  const Shape& s = x.shape();
  const Shape& w = weight.shape();
  precondition(
      s.rank() == 4 && w.rank() == 4 && w[2] == s[3] && detail::is_vector_or_none(bias, w[3]) && s.size() > 0,
      "conv: x ", s, ", weight ", w, " and bias ", bias.shape(), " do not fit");
  precondition(w[0] % 2 == 1 && w[1] % 2 == 1, "conv: the sides of the kernel ", w, " must be odd");
  for (Index i = 0; wanted.starts != nullptr && i < wanted.starts[s[0]]; ++i)
    precondition(wanted.places[i] >= 0 && wanted.places[i] < s[1] * s[2] * w[3],
                 "conv: a board has no output ", wanted.places[i]);
  const Var<B> y = x.tape().result(s.with_channels(w[3]), x, weight, bias);
  const op::Conv<ScalarOf<B>> forward{{s[0], s[1], s[2], w[2], w[3], w[0], w[1]},
                                      x.data(),
                                      weight.data(),
                                      bias.data(),
                                      y.data(),
                                      weight.hints().version,
                                      s[1] == 8 && s[2] == 8 ? x.hints().planes : op::BitPlanes{},
                                      !x.tape().differentiates(),
                                      wanted,
                                      x.hints().is_data};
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
  precondition(
      s.rank() >= 2 && s.size() > 0 && gamma.shape() == Shape{s.channels()} && beta.shape() == gamma.shape(),
      "batch_norm: x ", s, ", gamma ", gamma.shape(), " and beta ", beta.shape(), " do not fit");
  precondition(groups.count == 0 || groups.rows == s[0], "batch_norm: groups of ", groups.rows,
               " boards do not fit x ", s);
  const Var<B> y = x.tape().result(s, x, gamma, beta);
  const op::BatchNorm<ScalarOf<B>> forward{.boards = s[0],
                                           .squares = s.rows() / s[0],
                                           .channels = s.channels(),
                                           .groups = groups,
                                           .relu = then_relu,
                                           .x = x.data(),
                                           .gamma = gamma.data(),
                                           .beta = beta.data(),
                                           .mean = statistics.mean,
                                           .variance = statistics.variance,
                                           .y = y.data()};
  return detail::record<op::BatchNormBackward>(y, forward, x, gamma, beta);
}

/// x and skip: [boards, ..., channels], gates: [boards, 2 channels].
template <Backend B>
Var<B> gated_skip(const Var<B>& x, const Var<B>& gates, const Var<B>& skip) {
  const Shape& s = x.shape();
  precondition(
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
  precondition(segments.rows == x.shape().rows(), "segment_mean: segments of ", segments.rows,
               " rows do not fit x ", x.shape());
  const Index channels = x.shape().channels();
  const Var<B> y = x.tape().result({segments.count, channels}, x);
  return detail::record<op::SegmentMeanBackward>(
      y, op::SegmentMean<ScalarOf<B>>{segments, channels, x.data(), y.data()}, x);
}

/// From [boards, ..., channels] to [boards, channels].
template <Backend B>
Var<B> mean_over_squares(const Var<B>& x) {
  precondition(x.shape().rank() >= 2 && x.size() > 0, "mean_over_squares: x ", x.shape(), " has no squares");
  return segment_mean(x, Segments::uniform(x.shape().rows(), x.shape().rows() / x.shape()[0]));
}

/// The mean over rows of -log softmax(logits)[target]. A row with a negative target adds 0. If there is a
/// mask, a byte for each logit, the softmax is over the classes it allows.
template <Backend B>
Var<B> cross_entropy(const Var<B>& logits, std::span<const std::int32_t> targets,
                     std::span<const std::uint8_t> mask = {}) {
  using T = ScalarOf<B>;
  const Index rows = logits.shape().rows();
  const Index classes = logits.shape().channels();
  precondition(
      logits.size() > 0 && std::ssize(targets) == rows && (mask.empty() || std::ssize(mask) == logits.size()),
      "cross_entropy: logits ", logits.shape(), ", ", targets.size(), " targets and a mask of ", mask.size(),
      " do not fit");
  for (Index row = 0; row < rows; ++row) {
    const Index target = targets[row];
    precondition(target < classes && (target < 0 || mask.empty() || mask[row * classes + target] != 0),
                 "cross_entropy: the target ", target, " of row ", row, " is masked or not among ", classes,
                 " classes");
    const auto allowed = mask.subspan(mask.empty() ? 0 : row * classes, mask.empty() ? 0 : classes);
    precondition(target >= 0 || mask.empty() || std::ranges::any_of(allowed, std::identity()),
                 "cross_entropy: all of row ", row, " is masked");
  }
  Tape<B>& tape = logits.tape();
  const Var<B> loss = tape.result({}, logits);
  const op::CrossEntropy<T> forward{.rows = rows,
                                    .classes = classes,
                                    .logits = logits.data(),
                                    .targets = tape.upload(targets),
                                    .allowed = mask.empty() ? nullptr : tape.upload(mask),
                                    .scale = 1 / static_cast<T>(rows),
                                    .probabilities = tape.allocate(logits.size()),
                                    .loss = loss.data()};
  return detail::record<op::CrossEntropyBackward>(loss, forward, logits);
}

/// An input [boards, height, width, planes] from each plane's set of squares and their value. A set is a word
/// for every 64 squares or part of that, and square number row * width + column counts from the lowest bit.
template <Backend B>
Var<B> expand_planes(Tape<B>& tape, std::span<const std::uint64_t> sets, std::span<const float> values,
                     Index planes, BoardSize board = {}) {
  const Index squares = board.height * board.width;
  precondition(planes > 0 && board.height > 0 && board.width > 0 && std::ssize(values) % planes == 0 &&
                   std::ssize(sets) == std::ssize(values) * ceil_div(squares, 64),
               "expand_planes: ", sets.size(), " words of sets and ", values.size(), " values are not ",
               board.height, "x", board.width, " boards of ", planes, " planes");
  const Index boards = std::ssize(values) / planes;
  const Var<B> y = tape.result({boards, board.height, board.width, planes});
  y.hints().is_data = true;
  const op::BitPlanes& bits =
      y.hints().planes = {tape.upload(sets), tape.upload(values), squares == 64 ? planes : 0};
  tape.run(op::ExpandPlanes<ScalarOf<B>>{.boards = boards,
                                         .planes = planes,
                                         .sets = bits.sets,
                                         .values = bits.values,
                                         .y = y.data(),
                                         .squares = squares});
  return y;
}

}  // namespace maniera
