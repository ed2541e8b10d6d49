// Softmax and RMS norm: one warp for each row, which stays in L1 over its passes.
#pragma once

#include "loops.cuh"
#include "maniera/backend/ref/normalise.hpp"

namespace maniera::cuda {

inline void run(Context& context, const op::Softmax<float>& f) {
  for_each_row(context, f.rows, [=] __device__(Index row) {
    const float* x = f.x + row * f.channels;
    const Index visible = f.visible(row);
    float largest = -INFINITY;
    for (Index c = lane(); c < visible; c += 32) largest = fmaxf(largest, x[c]);
    largest = warp_reduce(largest, Larger{});
    const float sum = warp_sum(0, visible, [&](Index c) { return expf(x[c] - largest); });
    const bool gives_zeros = f.gives_zeros(row);
    for (Index c = lane(); c < f.channels; c += 32) {
      const float shifted = c < visible ? x[c] - largest : -INFINITY;
      f.y[row * f.channels + c] = gives_zeros ? 0 : f.logarithm ? shifted - logf(sum) : expf(shifted) / sum;
    }
  });
}

inline void run(Context& context, const op::SoftmaxBackward<float>& b) {
  const op::Softmax<float> f = b.forward;
  for_each_row(context, f.rows, [=] __device__(Index row) {
    const Index first = row * f.channels, end = first + f.channels;
    const float sum = warp_sum(first, end, [&](Index i) { return f.logarithm ? b.dy[i] : b.dy[i] * f.y[i]; });
    for (Index i = first + lane(); i < end; i += 32)
      put(b.dx, i, f.logarithm ? b.dy[i] - expf(f.y[i]) * sum : f.y[i] * (b.dy[i] - sum));
  });
}

__device__ inline float inverse_rms(const op::RmsNorm<float>& f, Index first) {
  const float squares = warp_sum(first, first + f.channels, [&](Index i) { return f.x[i] * f.x[i]; });
  return 1 / sqrtf(squares / static_cast<float>(f.channels) + f.epsilon);
}

inline void run(Context& context, const op::RmsNorm<float>& f) {
  for_each_row(context, f.rows, [=] __device__(Index row) {
    const Index first = row * f.channels;
    const float inverse = inverse_rms(f, first);
    for (Index i = first + lane(); i < first + f.channels; i += 32) f.y[i] = f.x[i] * inverse;
  });
}

inline void run(Context& context, const op::RmsNormBackward<float>& b) {
  const op::RmsNorm<float> f = b.forward;
  for_each_row(context, f.rows, [=] __device__(Index row) {
    const Index first = row * f.channels, end = first + f.channels;
    const float inverse = inverse_rms(f, first);
    const float along =
        warp_sum(first, end, [&](Index i) { return b.dy[i] * f.y[i]; }) / static_cast<float>(f.channels);
    for (Index i = first + lane(); i < end; i += 32) put(b.dx, i, (b.dy[i] - along * f.y[i]) * inverse);
  });
}

}  // namespace maniera::cuda
