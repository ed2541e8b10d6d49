// Optimiser steps: one pass over the flat buffers, bound by memory.

/// Summed in fixed blocks, which bounds the rounding error and makes the threads' number irrelevant.
inline void run(Context& context, const op::SquaredNorm<float>& f) {
  constexpr Index block = 4096;
  const Index blocks = ceil_div(f.size, block);
  float* sums = context.floats(blocks);
  split_items(context, blocks, block, [&](Index i) {
    sums[i] = dot(f.x + i * block, f.x + i * block, std::min(block, f.size - i * block));
  });
  *f.result = sum_lanes(blocks, [=](auto at) { return at(sums); });
}

inline void run(Context& context, const op::SgdUpdate<float>& f) {
  split_lanes(context, f.update.size,
              [f, u = f.update, rate = f.update.state->rate, clip = ref::clipping_factor(f.update)](auto at) {
                const Vec gradient = clip * at(u.gradients) + u.weight_decay * at(u.values);
                const Vec velocity = f.momentum * at(f.velocity) + gradient;
                at.set(f.velocity, velocity);
                at.set(u.values,
                       at(u.values) - rate * (f.nesterov ? gradient + f.momentum * velocity : velocity));
                at.set(u.gradients, Vec{});
              });
}

inline void run(Context& context, const op::AdamWUpdate<float>& f) {
  const op::Update<float>& u = f.update;
  const float clip = ref::clipping_factor(u);
  const float step = u.state->rate / u.state->first_correction;
  const float spread_scale = 1 / std::sqrt(u.state->second_correction);
  const float decay = u.state->rate * u.weight_decay;
  split_lanes(context, u.size, [=](auto at) {
    const Vec gradient = clip * at(u.gradients);
    const Vec first = f.beta1 * at(f.first) + (1 - f.beta1) * gradient;
    const Vec second = f.beta2 * at(f.second) + (1 - f.beta2) * gradient * gradient;
    const Vec spread = second * inverse_root(second) * spread_scale + f.epsilon;
    at.set(f.first, first);
    at.set(f.second, second);
    at.set(u.values, at(u.values) - (step * first / spread + decay * at(u.values)));
    at.set(u.gradients, Vec{});
  });
}
