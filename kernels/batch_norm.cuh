// Batch norm in three parts, so that the first and last can sit inside other kernels: sums for each board, a
// merge for each group, and the normalisation itself.
#pragma once

#include "elementwise.cuh"

namespace maniera::cuda {

/// One group's normalisation of one channel.
struct ChannelNorm {
  float mean, inverse_deviation, gamma, beta;
  /// In the backward pass: the group's means of dy and of dy * standardised(x).
  Pair slopes;

  [[nodiscard]] __device__ float standardised(float x) const { return (x - mean) * inverse_deviation; }
  /// An explicit fmaf, since the backward pass must find the very ReLU mask that the forward one applied.
  __device__ float operator()(float x) const { return fmaf(standardised(x), gamma, beta); }
  [[nodiscard]] __device__ float backward(float x, float dy) const {
    return gamma * inverse_deviation * (dy - slopes.first - slopes.second * standardised(x));
  }
};

/// Statistics are [groups, channels], or one row if there are no groups.
struct Norm {
  Segments groups{};
  Index channels = 0;
  const float *gamma = nullptr, *beta = nullptr, *mean = nullptr, *variance = nullptr;
  /// Null in the forward pass and when frozen.
  const Pair* slopes = nullptr;

  [[nodiscard]] __device__ ChannelNorm at(Index board, Index channel) const {
    const Index i = (groups.count > 0 ? groups.run_of(board) * channels : 0) + channel;
    return {mean[i], 1 / sqrtf(variance[i] + static_cast<float>(op::norm_epsilon)), gamma[channel],
            beta[channel], slopes != nullptr ? slopes[i] : Pair{}};
  }
};

/// Where merged statistics go. Those that gather the step's may be null.
struct StatisticsOut {
  float *mean, *variance;
  float *gathered_mean = nullptr, *gathered_variance = nullptr;
  float weight = 0;
};

/// One block for each channel, one warp for each group. A group's variance is its boards' mean variance plus
/// the variance of their means, which loses nothing to a large mean.
static MANIERA_KERNEL merge_moments_kernel(Segments groups, const Pair* moments, StatisticsOut out) {
  const Index channels = blocks_x();
  const Pair* column = moments + block_x();
  Pair total{};
  for (Index group = warp(); group < groups.count; group += block_warps) {
    const float share = 1 / static_cast<float>(groups.length(group));
    const float mean = share * warp_sum(groups.begin(group), groups.end(group),
                                        [&](Index board) { return column[board * channels].first; });
    const float variance = share * warp_sum(groups.begin(group), groups.end(group), [&](Index board) {
                             const Pair own = column[board * channels];
                             return own.second + (own.first - mean) * (own.first - mean);
                           });
    if (lane() > 0) continue;
    out.mean[group * channels + block_x()] = mean;
    out.variance[group * channels + block_x()] = variance;
    total = {total.first + mean, total.second + variance};
  }
  if (out.weight == 0) return;
  total = {block_reduce(total.first), block_reduce(total.second)};
  if (thread() > 0) return;
  out.gathered_mean[block_x()] += out.weight * total.first;
  out.gathered_variance[block_x()] += out.weight * total.second;
}

/// From each board's mean and variance, [boards, channels].
inline void merge_moments(Context& context, const Segments& groups, Index channels, const Pair* moments,
                          StatisticsOut out) {
  if (groups.count > 0)
    context.launch(merge_moments_kernel, {channels, 1, sizeof(ReduceShared)}, groups, moments, out);
}

/// The same mapping.
static MANIERA_KERNEL merge_slopes_kernel(Segments runs, Index squares, const Pair* sums, Pair* slopes,
                                          Gradient<float> dgamma, Gradient<float> dbeta) {
  const Index channels = blocks_x();
  const Pair* column = sums + block_x();
  Pair total{};
  for (Index run = warp(); run < runs.count; run += block_warps) {
    const Pair sum{
        warp_sum(runs.begin(run), runs.end(run), [&](Index board) { return column[board * channels].first; }),
        warp_sum(runs.begin(run), runs.end(run),
                 [&](Index board) { return column[board * channels].second; })};
    if (lane() > 0) continue;
    const float share = 1 / static_cast<float>(runs.length(run) * squares);
    if (slopes != nullptr) slopes[run * channels + block_x()] = {share * sum.first, share * sum.second};
    total = {total.first + sum.first, total.second + sum.second};
  }
  total = {block_reduce(total.first), block_reduce(total.second)};
  if (thread() > 0) return;
  put(dbeta, block_x(), total.first);
  put(dgamma, block_x(), total.second);
}

/// From each board's sums of dy and dy * standardised(x): the parameters' gradients, and `norm` made ready
/// for backward().
inline Norm merge_slopes(Context& context, Norm norm, Index boards, Index squares, const Pair* sums,
                         Gradient<float> dgamma, Gradient<float> dbeta) {
  const bool frozen = norm.groups.count == 0;
  Pair* slopes = frozen ? nullptr : context.pairs(norm.groups.count * norm.channels);
  context.launch(merge_slopes_kernel, {norm.channels, 1, sizeof(ReduceShared)},
                 frozen ? Segments::uniform(boards, 32) : norm.groups, squares, sums, slopes, dgamma, dbeta);
  norm.slopes = slopes;
  return norm;
}

inline Norm norm_of(const op::BatchNorm<float>& f) {
  return {f.groups, f.channels, f.gamma, f.beta, f.mean, f.variance};
}

/// The unfused passes have a thread for each channel of each board.
inline void run(Context& context, const op::BatchNorm<float>& f) {
  const Index board_size = f.squares * f.channels;
  Pair* moments = context.pairs(f.boards * f.channels);
  for_each(context, f.frozen() ? 0 : f.boards * f.channels, [=] __device__(Index cell) {
    const float* x = f.x + cell / f.channels * board_size + cell % f.channels;
    const float share = 1 / static_cast<float>(f.squares);
    float mean = 0;
    for (Index i = 0; i < board_size; i += f.channels) mean += x[i];
    mean *= share;
    float variance = 0;
    for (Index i = 0; i < board_size; i += f.channels) variance += (x[i] - mean) * (x[i] - mean);
    moments[cell] = {mean, share * variance};
  });
  merge_moments(context, f.groups, f.channels, moments, {f.mean, f.variance});
  const Norm norms = norm_of(f);
  for_each(context, f.boards * f.channels, [=] __device__(Index cell) {
    const Index board = cell / f.channels;
    const ChannelNorm norm = norms.at(board, cell % f.channels);
    in_batches(
        board * board_size + cell % f.channels, (board + 1) * board_size, f.channels,
        [&](Index i) { return norm(f.x[i]); }, [&](Index i, float y) { f.y[i] = f.relu ? relu(y) : y; });
  });
}

inline void run(Context& context, const op::BatchNormBackward<float>& b) {
  const op::BatchNorm<float> f = b.forward;
  const Index board_size = f.squares * f.channels;
  const Norm forward = norm_of(f);
  Pair* sums = context.pairs(f.boards * f.channels);
  for_each(context, f.boards * f.channels, [=] __device__(Index cell) {
    const Index board = cell / f.channels;
    const ChannelNorm norm = forward.at(board, cell % f.channels);
    Pair sum{};
    for (Index i = board * board_size + cell % f.channels; i < (board + 1) * board_size; i += f.channels) {
      const float dy = f.relu && norm(f.x[i]) <= 0 ? 0 : b.dy[i];
      sum = {sum.first + dy, sum.second + dy * norm.standardised(f.x[i])};
    }
    sums[cell] = sum;
  });
  const Norm backward = merge_slopes(context, forward, f.boards, f.squares, sums, b.dgamma, b.dbeta);
  for_each(context, b.dx ? f.boards * f.channels : 0, [=] __device__(Index cell) {
    const Index board = cell / f.channels;
    const ChannelNorm norm = backward.at(board, cell % f.channels);
    in_batches(
        board * board_size + cell % f.channels, (board + 1) * board_size, f.channels,
        [&](Index i) { return norm.backward(f.x[i], f.relu && norm(f.x[i]) <= 0 ? 0 : b.dy[i]); },
        [&](Index i, float dx) { put(b.dx, i, dx); });
  });
}

}  // namespace maniera::cuda
