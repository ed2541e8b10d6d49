// Normalisations of single rows: one warp for each. A row stays in L1 over its passes, so memory bounds them.
#pragma once

#include "loops.cuh"

namespace maniera::cuda {

/// A row's mean and 1 / its deviation.
__device__ inline Pair row_moments(const float* x, Index size) {
  const float share = 1 / static_cast<float>(size);
  const float mean = share * warp_sum(0, size, [&](Index c) { return x[c]; });
  const float variance = share * warp_sum(0, size, [&](Index c) { return (x[c] - mean) * (x[c] - mean); });
  return {mean, 1 / sqrtf(variance + static_cast<float>(op::norm_epsilon))};
}

/// sum = x + branch + bias, if there is a branch; then normed = LayerNorm(that), if there is a gamma.
struct ResidualNorm {
  Index rows, channels;
  const float* x;
  Values branch{};
  const float* bias = nullptr;
  float* sum = nullptr;
  const float *gamma = nullptr, *beta = nullptr;
  Values normed{};
};

inline void residual_norm(Context& context, const ResidualNorm& f) {
  for_each_row(context, f.rows, [=] __device__(Index row) {
    const Index first = row * f.channels;
    // Each lane reads back only what it wrote.
    in_batches(
        lane(), f.branch ? f.channels : 0, 32,
        [&](Index c) { return f.x[first + c] + f.branch[first + c] + f.bias[c]; },
        [&](Index c, float value) { f.sum[first + c] = value; });
    if (f.gamma == nullptr) return;
    const float* x = (f.branch ? f.sum : f.x) + first;
    const Pair moments = row_moments(x, f.channels);
    in_batches(
        lane(), f.channels, 32,
        [&](Index c) { return (x[c] - moments.first) * moments.second * f.gamma[c] + f.beta[c]; },
        [&](Index c, float value) { f.normed.set(first + c, value); });
  });
}

/// dx = the gradient through LayerNorm(x), plus `dskip` if there is one. `copy` gets it too, for a product.
struct ResidualNormBackward {
  Index rows, channels;
  const float *x, *gamma;
  Values dnormed;
  Gradient<float> dx, dgamma, dbeta;
  const float* dskip = nullptr;
  Values copy{};
};

inline void residual_norm_backward(Context& context, const ResidualNormBackward& b) {
  Pair* all_moments = context.pairs(b.rows);
  for_each_row(context, b.rows, [=] __device__(Index row) {
    const Index first = row * b.channels;
    const Pair moments = row_moments(b.x + first, b.channels);
    if (lane() == 0) all_moments[row] = moments;
    const auto standardised = [&](Index c) { return (b.x[first + c] - moments.first) * moments.second; };
    const auto slope = [&](Index c) { return b.dnormed[first + c] * b.gamma[c]; };
    const float share = 1 / static_cast<float>(b.channels);
    const float offset = share * warp_sum(0, b.channels, slope);
    const float along = share * warp_sum(0, b.channels, [&](Index c) { return slope(c) * standardised(c); });
    const auto dx = [&](Index c) {
      return (slope(c) - offset - along * standardised(c)) * moments.second +
             (b.dskip ? b.dskip[first + c] : 0);
    };
    in_batches(lane(), b.channels, 32, dx, [&](Index c, float value) {
      put(b.dx, first + c, value);
      if (b.copy) b.copy.set(first + c, value);
    });
  });
  const auto term = [=] __device__(Index row, Index column) {
    const Index i = row * b.channels + column % b.channels;
    return b.dnormed[i] *
           (column < b.channels ? (b.x[i] - all_moments[row].first) * all_moments[row].second : 1);
  };
  const auto emit = [=] __device__(Index column, float sum) {
    put(column < b.channels ? b.dgamma : b.dbeta, column % b.channels, sum);
  };
  sum_columns(context, b.rows, 2 * b.channels, term, emit);
}

inline void run(Context& context, const op::LayerNorm<float>& f) {
  residual_norm(
      context,
      {.rows = f.rows, .channels = f.channels, .x = f.x, .gamma = f.gamma, .beta = f.beta, .normed = f.y});
}

inline void run(Context& context, const op::LayerNormBackward<float>& b) {
  const op::LayerNorm<float>& f = b.forward;
  residual_norm_backward(context, {f.rows, f.channels, f.x, f.gamma, b.dy, b.dx, b.dgamma, b.dbeta});
}

__device__ inline float inverse_length(const float* x, Index size) {
  return 1 / sqrtf(warp_sum(0, size, [&](Index c) { return x[c] * x[c]; }) +
                   static_cast<float>(op::length_epsilon));
}

inline void run(Context& context, const op::UnitRows<float>& f) {
  for_each_row(context, f.rows, [=] __device__(Index row) {
    const Index first = row * f.channels;
    const float inverse = inverse_length(f.x + first, f.channels);
    for (Index i = first + lane(); i < first + f.channels; i += 32) f.y[i] = f.x[i] * inverse;
  });
}

inline void run(Context& context, const op::UnitRowsBackward<float>& b) {
  const op::UnitRows<float> f = b.forward;
  for_each_row(context, f.rows, [=] __device__(Index row) {
    const Index first = row * f.channels;
    const float inverse = inverse_length(f.x + first, f.channels);
    const float along = warp_sum(first, first + f.channels, [&](Index i) { return b.dy[i] * f.y[i]; });
    for (Index i = first + lane(); i < first + f.channels; i += 32)
      put(b.dx, i, (b.dy[i] - along * f.y[i]) * inverse);
  });
}

}  // namespace maniera::cuda
