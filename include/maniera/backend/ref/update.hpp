// The optimisers' steps, for weights w with the gradient g.
#pragma once

#include <utility>

#include "maniera/backend/ref/norm.hpp"

namespace maniera::ref {

/// result = sum of x[i]^2
template <class T>
void run(const op::SquaredNorm<T>& f) {
  *f.result = static_cast<T>(dot(f.x, f.x, f.size));
}

/// min(1, max_norm / |g|), where g is the gradient of the whole model.
template <class T>
T clipping_factor(const op::Update<T>& u) {
  const T norm = std::sqrt(u.state->squared_gradient_norm);
  return u.max_norm > 0 && norm > u.max_norm ? u.max_norm / norm : 1;
}

/// g += decay w
/// v  = momentum v + g
/// w -= rate v,   or for Nesterov's method, which looks a step ahead,   w -= rate (g + momentum v)
template <class T>
void run(const op::SgdUpdate<T>& f) {
  const op::Update<T>& u = f.update;
  const T clip = clipping_factor(u);
  for (Index i = 0; i < u.size; ++i) {
    const T gradient = clip * std::exchange(u.gradients[i], 0) + u.weight_decay * u.values[i];
    f.velocity[i] = f.momentum * f.velocity[i] + gradient;
    u.values[i] -= u.state->rate * (f.nesterov ? gradient + f.momentum * f.velocity[i] : f.velocity[i]);
  }
}

/// m  = beta1 m + (1 - beta1) g
/// v  = beta2 v + (1 - beta2) g^2
/// w -= rate (m' / (sqrt(v') + epsilon) + decay w),   where ' divides by 1 - beta^step, as both start at 0
template <class T>
void run(const op::AdamWUpdate<T>& f) {
  const op::Update<T>& u = f.update;
  const T clip = clipping_factor(u);
  for (Index i = 0; i < u.size; ++i) {
    const T gradient = clip * std::exchange(u.gradients[i], 0);
    f.first[i] = f.beta1 * f.first[i] + (1 - f.beta1) * gradient;
    f.second[i] = f.beta2 * f.second[i] + (1 - f.beta2) * gradient * gradient;
    const T spread = std::sqrt(f.second[i] / u.state->second_correction) + f.epsilon;
    u.values[i] -=
        u.state->rate * (f.first[i] / u.state->first_correction / spread + u.weight_decay * u.values[i]);
  }
}

}  // namespace maniera::ref
