// The end of a residual block: batch norm, squeeze-excitation, skip and ReLU.
//
// One block for each board. The convolution has left the board's means, so forward it reads the convolution's
// output and the skip once and writes once; backward it reads three tensors and writes two. Bound by memory.
#pragma once

#include "board.cuh"

namespace maniera::cuda {

/// The widest channels and hidden layer that it takes.
inline constexpr int most_excited = 256;

/// One board's activations, or their gradients. It is stored for the backward pass without its padding.
struct Gates {
  float means[most_excited], hidden[most_excited], gates[2 * most_excited];
};

constexpr Index gates_size(const op::Excitation<float>& se) { return 3 * se.channels + se.hidden; }

/// Element i of the stored form.
__device__ inline float& stored_gate(Gates& g, const op::Excitation<float>& se, Index i) {
  if (i < se.channels) return g.means[i];
  return i < se.channels + se.hidden ? g.hidden[i - se.channels] : g.gates[i - se.channels - se.hidden];
}

/// From g.means, which the block has just written, to g.gates.
__device__ inline void compute_gates(Gates& g, const op::Excitation<float>& se) {
  barrier();
  for (Index h = warp(); h < se.hidden; h += block_warps) {
    const float sum = warp_sum(
        0, se.channels, [&](Index c) { return g.means[c] * se.squeeze.weight.value[c * se.hidden + h]; });
    if (lane() == 0) g.hidden[h] = relu(sum + se.squeeze.bias.value[h]);
  }
  barrier();
  for (Index j = thread(); j < 2 * se.channels; j += block_threads) {
    float sum = se.excite.bias.value[j];
    for (Index h = 0; h < se.hidden; ++h)
      sum += g.hidden[h] * se.excite.weight.value[h * 2 * se.channels + j];
    g.gates[j] = sum;
  }
  barrier();
}

struct Excite {
  op::Excitation<float> se;
  Norm norm;
  /// The second convolution's output, and each board's moments of it.
  Boards raw;
  const Pair* moments;
  /// Each board's Gates.
  float* stored;
  Boards y;
};

static MANIERA_KERNEL excite_kernel(Excite e, Boards skip) {
  Gates& g = shared<Gates>();
  const int board = block_x();
  const int channels = e.raw.channels;
  if (thread() < channels)
    g.means[thread()] = e.norm.at(board, thread())(e.moments[Index{board} * channels + thread()].first);
  compute_gates(g, e.se);
  for (Index i = thread(); i < gates_size(e.se); i += block_threads)
    e.stored[board * gates_size(e.se) + i] = stored_gate(g, e.se, i);
  for (int c = strip_channel(); c < channels; c += tile_channels) {
    const ChannelNorm norm = e.norm.at(board, c);
    const float scale = sigmoid(g.gates[c]);
    const Strip x = e.raw.load(board, c);
    Strip y = skip.load(board, c);
    for_strip([&](int i) { y[i] = relu(scale * norm(x[i]) + g.gates[channels + c] + y[i]); });
    e.y.store(board, c, y);
  }
}

struct ExciteGradients {
  Boards dy;
  /// Of norm(raw), with the sums for merge_slopes.
  Boards dnormed;
  Pair* sums;
  /// Null if the skip needs none.
  Boards dskip;
  bool add_to_skip;
  /// The gradients of each board's Gates, before their activation functions.
  float* stored;
};

struct ExciteBackwardShared {
  Gates slopes;
  /// By channel: the sums of d and d * standardised(raw), where d is dy back through the ReLU.
  Pair totals[most_excited];
  Pair room[block_threads];
};

static MANIERA_KERNEL excite_backward_kernel(Excite e, ExciteGradients out) {
  auto& s = shared<ExciteBackwardShared>();
  const op::Excitation<float>& se = e.se;
  const int board = block_x();
  const int channels = e.raw.channels;
  const float* hidden = e.stored + board * gates_size(se) + channels;
  const float* gates = hidden + se.hidden;
  const auto through_relu = [&](int c) {
    const Strip y = e.y.load(board, c);
    Strip d = out.dy.load(board, c);
    for_strip([&](int i) { d[i] = y[i] > 0 ? d[i] : 0; });
    return d;
  };
  for (int c = strip_channel(); c - strip_channel() < channels; c += tile_channels) {
    const ChannelNorm norm = c < channels ? e.norm.at(board, c) : ChannelNorm{};
    const Strip d = through_relu(c);
    const Strip x = e.raw.load(board, c);
    Pair sum{};
    for_strip([&](int i) { sum = {sum.first + d[i], sum.second + d[i] * norm.standardised(x[i])}; });
    sum = sum_strips(sum, s.room);
    if (c >= channels || strip_start() > 0) continue;
    const float scale = sigmoid(gates[c]);
    s.totals[c] = sum;
    s.slopes.gates[c] = (norm.gamma * sum.second + norm.beta * sum.first) * scale * (1 - scale);
    s.slopes.gates[channels + c] = sum.first;
  }
  barrier();
  for (Index h = warp(); h < se.hidden; h += block_warps) {
    const float sum = warp_sum(0, 2 * se.channels, [&](Index j) {
      return s.slopes.gates[j] * se.excite.weight.value[h * 2 * channels + j];
    });
    if (lane() == 0) s.slopes.hidden[h] = hidden[h] > 0 ? sum : 0;
  }
  barrier();
  for (Index i = channels + thread(); i < gates_size(se); i += block_threads)
    out.stored[board * gates_size(se) + i] = stored_gate(s.slopes, se, i);
  for (int c = strip_channel(); c < channels; c += tile_channels) {
    float dmean = 0;
    for (Index h = 0; h < se.hidden; ++h)
      dmean += s.slopes.hidden[h] * se.squeeze.weight.value[c * se.hidden + h];
    const float scale = sigmoid(gates[c]);
    Strip d = through_relu(c);
    if (out.dskip.values) out.dskip.store(board, c, d, out.add_to_skip);
    for_strip([&](int i) { d[i] = scale * d[i] + dmean / 64; });
    out.dnormed.store(board, c, d);
    if (strip_start() > 0) continue;
    const Index cell = Index{board} * channels + c;
    const float mean = e.norm.at(board, c).standardised(e.moments[cell].first);
    out.sums[cell] = {scale * s.totals[c].first + dmean, scale * s.totals[c].second + dmean * mean};
  }
}

/// Both dense layers' weights and biases in one sum over the boards. A bias is the weight of an input of 1.
inline void add_excitation_gradients(Context& context, Index boards, const op::Excitation<float>& se,
                                     const float* stored, const float* slopes) {
  const Index squeeze_size = (se.channels + 1) * se.hidden;
  const auto term = [=] __device__(Index board, Index i) {
    const bool first = i < squeeze_size;
    const Index in = first ? se.channels : se.hidden;
    const Index out = first ? se.hidden : 2 * se.channels;
    const Index cell = first ? i : i - squeeze_size;
    const Index inputs = board * gates_size(se) + (first ? 0 : se.channels);
    return (cell / out < in ? stored[inputs + cell / out] : 1) * slopes[inputs + in + cell % out];
  };
  const auto emit = [=] __device__(Index i, float sum) {
    const bool first = i < squeeze_size;
    const op::Affine<float> layer = first ? se.squeeze : se.excite;
    const Index weights = se.channels * se.hidden * (first ? 1 : 2);
    const Index cell = first ? i : i - squeeze_size;
    (cell < weights ? layer.weight.gradient[cell] : layer.bias.gradient[cell - weights]) += sum;
  };
  sum_columns(context, boards, squeeze_size + (se.hidden + 1) * 2 * se.channels, term, emit);
}

}  // namespace maniera::cuda
