// Optimiser steps: one thread for each value of the flat buffer, which clips, decays, updates and zeroes the
// gradient in one pass. The rate, the step's corrections and the gradient's norm are read from device memory.
#pragma once

#include "loops.cuh"

namespace maniera::cuda {

inline void run(Context& context, const op::SquaredNorm<float>& f) {
  sum_all(context, f.size, [=] __device__(Index i) { return f.x[i] * f.x[i]; }, PutSum{{f.result}});
}

__device__ inline float take_clipped_gradient(const op::Update<float>& u, Index i) {
  const float norm = sqrtf(u.state->squared_gradient_norm);
  const float gradient = u.gradients[i];
  u.gradients[i] = 0;
  return u.max_norm > 0 && norm > u.max_norm ? gradient * (u.max_norm / norm) : gradient;
}

inline void run(Context& context, const op::SgdUpdate<float>& f) {
  for_each(context, f.update.size, [=] __device__(Index i) {
    const op::Update<float>& u = f.update;
    const float gradient = take_clipped_gradient(u, i) + u.weight_decay * u.values[i];
    const float velocity = f.velocity[i] = f.momentum * f.velocity[i] + gradient;
    u.values[i] -= u.state->rate * (f.nesterov ? gradient + f.momentum * velocity : velocity);
  });
}

inline void run(Context& context, const op::AdamWUpdate<float>& f) {
  for_each(context, f.update.size, [=] __device__(Index i) {
    const op::Update<float>& u = f.update;
    const float gradient = take_clipped_gradient(u, i);
    const float first = f.first[i] = f.beta1 * f.first[i] + (1 - f.beta1) * gradient;
    const float second = f.second[i] = f.beta2 * f.second[i] + (1 - f.beta2) * gradient * gradient;
    const float spread = sqrtf(second / u.state->second_correction) + f.epsilon;
    u.values[i] -=
        u.state->rate * (first / u.state->first_correction / spread + u.weight_decay * u.values[i]);
  });
}

}  // namespace maniera::cuda
