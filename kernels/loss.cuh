// Losses. They are small, so launches and latency bound them.
#pragma once

#include "loops.cuh"

namespace maniera::cuda {

/// One block for each row. It leaves the probabilities, which are the gradient but for the target's 1.
static MANIERA_KERNEL cross_entropy_kernel(op::CrossEntropy<float> f, float* losses) {
  const Index first = block_x() * f.classes;
  const Index end = first + f.classes;
  const auto logit = [&](Index i) {
    return f.allowed != nullptr && f.allowed[i] == 0 ? -INFINITY : f.logits[i];
  };
  float largest = -INFINITY;
  for (Index i = first + thread(); i < end; i += block_threads) largest = fmaxf(largest, logit(i));
  largest = block_reduce(largest, Larger{});
  float sum = 0;
  for (Index i = first + thread(); i < end; i += block_threads) sum += expf(logit(i) - largest);
  sum = block_reduce(sum);
  for (Index i = first + thread(); i < end; i += block_threads)
    f.probabilities[i] = expf(logit(i) - largest) / sum;
  const int target = f.targets[block_x()];
  if (thread() == 0) losses[block_x()] = target < 0 ? 0 : largest + logf(sum) - f.logits[first + target];
}

inline void run(Context& context, const op::CrossEntropy<float>& f) {
  float* losses = context.floats(f.rows);
  context.launch(cross_entropy_kernel, {f.rows, 1, sizeof(ReduceShared)}, f, losses);
  sum_all(context, f.rows, Cell{losses, 1}, PutSum{{f.loss}, f.scale});
}

inline void run(Context& context, const op::CrossEntropyBackward<float>& b) {
  const op::CrossEntropy<float> f = b.forward;
  for_each_value(context, f.rows * f.classes, b.dlogits, [=] __device__(Index i) {
    const int target = f.targets[i / f.classes];
    return target < 0 ? 0.F
                      : *b.dloss * f.scale * (f.probabilities[i] - (i % f.classes == target ? 1.F : 0.F));
  });
}

/// What GE2E compares.
struct Centroids {
  op::CentroidLogits<float> f;
  /// Each player's sum of vectors.
  float* sums;
  /// For each row and player: the cosine, and 1 / the length of the sum.
  Pair* angles;

  /// Channel c of the sum that `row` is compared with, which leaves the row itself out.
  [[nodiscard]] __device__ float sum(Index row, Index player, Index c) const {
    return sums[player * f.channels + c] - (row / f.games == player ? f.x[row * f.channels + c] : 0);
  }

  /// The gradient of that, per unit of the cosine's.
  [[nodiscard]] __device__ float slope(Index row, Index player, Index c) const {
    const Pair angle = angles[row * f.players + player];
    return (f.x[row * f.channels + c] - angle.first * sum(row, player, c) * angle.second) * angle.second;
  }
};

/// One warp for each row and player. It writes the logits to `y` unless that is null.
inline Centroids find_centroids(Context& context, const op::CentroidLogits<float>& f, float* y) {
  const Index pairs = f.players * f.games * f.players;
  const Centroids centroids{f, context.floats(f.players * f.channels), context.pairs(pairs)};
  const auto member = [=] __device__(Index game, Index cell) {
    return f.x[(cell / f.channels * f.games + game) * f.channels + cell % f.channels];
  };
  sum_columns(context, f.games, f.players * f.channels, member, PutSum{{centroids.sums}});
  for_each_row(context, pairs, [=] __device__(Index pair) {
    const Index row = pair / f.players;
    Pair sums{};
    for (Index c = lane(); c < f.channels; c += 32) {
      const float sum = centroids.sum(row, pair % f.players, c);
      sums = {sums.first + sum * f.x[row * f.channels + c], sums.second + sum * sum};
    }
    const float inverse = 1 / sqrtf(warp_reduce(sums.second) + static_cast<float>(op::length_epsilon));
    const float cosine = warp_reduce(sums.first) * inverse;
    if (lane() == 0) centroids.angles[pair] = {cosine, inverse};
    if (lane() == 0 && y != nullptr) y[pair] = f.affine[0] * cosine + f.affine[1];
  });
  return centroids;
}

inline void run(Context& context, const op::CentroidLogits<float>& f) { find_centroids(context, f, f.y); }

inline void run(Context& context, const op::CentroidLogitsBackward<float>& b) {
  const op::CentroidLogits<float> f = b.forward;
  const Index rows = f.players * f.games;
  const Centroids centroids = find_centroids(context, f, nullptr);
  const auto daffine = [=] __device__(Index pair, Index which) {
    return b.dy[pair] * (which == 0 ? centroids.angles[pair].first : 1);
  };
  sum_columns(context, rows * f.players, 2, daffine, PutSum{b.daffine});
  float* dsums = context.floats(f.players * f.channels);
  const auto dsum = [=] __device__(Index row, Index cell) {
    return b.dy[row * f.players + cell / f.channels] *
           centroids.slope(row, cell / f.channels, cell % f.channels);
  };
  sum_columns(context, rows, f.players * f.channels, dsum, PutSum{{dsums}});
  for_each(context, rows * f.channels, [=] __device__(Index i) {
    const Index row = i / f.channels;
    const Index c = i % f.channels;
    const Index own = row / f.games;
    const float* dy = b.dy + row * f.players;
    float sum = dsums[own * f.channels + c] - dy[own] * centroids.slope(row, own, c);
    for (Index player = 0; player < f.players; ++player)
      sum += dy[player] * centroids.sum(row, player, c) * centroids.angles[row * f.players + player].second;
    put(b.dx, i, f.affine[0] * sum);
  });
}

}  // namespace maniera::cuda
