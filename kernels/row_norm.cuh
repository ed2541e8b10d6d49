// Normalisations of single rows: one warp for each. A row stays in L1 over its passes, so memory bounds them.
#pragma once

#include "loops.cuh"

namespace maniera::cuda {

/// The sum over a row of term(the first channel of a run of N), by one warp.
template <int N, class Term>
__device__ float row_sum(int size, Term term) {
  Floats<N> sum{};
  for (int c = lane() * N; c < size; c += 32 * N) sum += term(c);
  return warp_reduce(total(sum));
}

/// A row's mean and 1 / its deviation.
template <int N>
__device__ Pair row_moments(Values x, int size) {
  const float share = 1 / static_cast<float>(size);
  const float mean = share * row_sum<N>(size, [&](int c) { return x.load<N>(c); });
  const float variance = share * row_sum<N>(size, [&](int c) {
                           const Floats<N> run = x.load<N>(c);
                           return each<N>([&](int i) { return (run[i] - mean) * (run[i] - mean); });
                         });
  return {mean, 1 / sqrtf(variance + static_cast<float>(op::norm_epsilon))};
}

template <int N>
__device__ Floats<N> standardised(const Floats<N>& x, Pair moments) {
  return each<N>([&](int i) { return (x[i] - moments.first) * moments.second; });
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

template <int N>
void residual_norm_in_runs(Context& context, const ResidualNorm& f) {
  for_each_row(context, f.rows, [=] __device__(Index row) {
    const Index first = row * f.channels;
    const auto size = static_cast<int>(f.channels);
    // Each lane reads back only what it wrote.
    for (int c = lane() * N; f.branch && c < size; c += 32 * N)
      Values(f.sum).store(first + c, Values(f.x).load<N>(first + c) + f.branch.load<N>(first + c) +
                                         Values(f.bias).load<N>(c));
    if (f.gamma == nullptr) return;
    const Values x((f.branch ? f.sum : f.x) + first);
    const Pair moments = row_moments<N>(x, size);
    for (int c = lane() * N; c < size; c += 32 * N)
      f.normed.store(first + c, standardised(x.load<N>(c), moments) * Values(f.gamma).load<N>(c) +
                                    Values(f.beta).load<N>(c));
  });
}

inline void residual_norm(Context& context, const ResidualNorm& f) {
  const bool is_wide = suits_wide_runs(f.channels, {f.x, f.branch, f.bias, f.sum, f.gamma, f.beta, f.normed});
  (is_wide ? residual_norm_in_runs<wide_run> : residual_norm_in_runs<1>)(context, f);
}

/// dx = the gradient through LayerNorm(x), plus `dskip` if there is one. `normed` gets the forward result
/// again, which therefore need not be kept.
struct ResidualNormBackward {
  Index rows, channels;
  const float *x, *gamma;
  Values dnormed;
  Gradient<float> dx, dgamma, dbeta;
  const float* dskip = nullptr;
  const float* beta = nullptr;
  Values normed{};
};

template <int N>
void residual_norm_backward_in_runs(Context& context, const ResidualNormBackward& b) {
  Pair* all_moments = context.pairs(b.rows);
  for_each_row(context, b.rows, [=] __device__(Index row) {
    const Index first = row * b.channels;
    const auto size = static_cast<int>(b.channels);
    const Values x(b.x + first), gamma(b.gamma);
    const Pair moments = row_moments<N>(x, size);
    if (lane() == 0) all_moments[row] = moments;
    const auto slope = [&](int c) { return b.dnormed.load<N>(first + c) * gamma.load<N>(c); };
    const float share = 1 / static_cast<float>(size);
    const float offset = share * row_sum<N>(size, slope);
    const float along =
        share * row_sum<N>(size, [&](int c) { return slope(c) * standardised(x.load<N>(c), moments); });
    for (int c = lane() * N; c < size; c += 32 * N) {
      const Floats<N> unit = standardised(x.load<N>(c), moments), own = slope(c);
      const Floats<N> dx =
          each<N>([&](int i) { return (own[i] - offset - along * unit[i]) * moments.second; });
      put(b.dx, first + c, b.dskip ? dx + Values(b.dskip).load<N>(first + c) : dx);
      if (b.normed) b.normed.store(first + c, unit * gamma.load<N>(c) + Values(b.beta).load<N>(c));
    }
  });
  const auto term = [=] __device__(Index row, Index column) {
    const Index i = row * b.channels + (column < b.channels ? column : column - b.channels);
    const Floats<N> dnormed = b.dnormed.load<N>(i);
    return column < b.channels ? dnormed * standardised(Values(b.x).load<N>(i), all_moments[row]) : dnormed;
  };
  const auto emit = [=] __device__(Index column, float sum) {
    put(column < b.channels ? b.dgamma : b.dbeta, column % b.channels, sum);
  };
  sum_columns<N>(context, b.rows, 2 * b.channels, term, emit);
}

inline void residual_norm_backward(Context& context, const ResidualNormBackward& b) {
  const bool is_wide =
      suits_wide_runs(b.channels, {b.x, b.gamma, b.dnormed, b.dx.data, b.dskip, b.beta, b.normed});
  (is_wide ? residual_norm_backward_in_runs<wide_run> : residual_norm_backward_in_runs<1>)(context, b);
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
