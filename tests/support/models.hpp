#pragma once

#include <vector>

#include "maniera/backend/ref.hpp"
#include "maniera/nn/parameters.hpp"
#include "support/helpers.hpp"

inline std::vector<float> all_values(const Weights& weights) {
  std::vector<float> values;
  for (const auto& [name, tensor] : weights.tensors)
    values.insert(values.end(), tensor.values.begin(), tensor.values.end());
  return values;
}

/// The worst difference, over the trained tensors, between the tape's and central differences' slope of
/// loss(tape) along a random direction.
template <class Loss>
double parameter_gradient_error(Parameters<Ref<double>>& parameters, Loss loss) {
  constexpr double step = 1e-7;
  const auto all = parameters.trainable();
  // Biases start at exactly 0, where a ReLU of an empty square has no slope.
  const std::vector<double> nudge = normal_values<double>(all.size, 5);
  for (Index i = 0; i < all.size; ++i) all.values[i] += 0.01 * nudge[i];
  std::fill_n(all.gradients, all.size, 0);
  Tape tape(parameters.device());
  tape.backward(loss(tape));
  std::vector<double> slopes;
  std::vector<double> differences;
  for (const auto& p : parameters.entries()) {
    if (p.role == Role::statistic) continue;
    const std::vector<double> direction = normal_values<double>(p.tensor.size(), slopes.size());
    const auto move_by = [&](double distance) {
      for (Index i = 0; i < p.tensor.size(); ++i) p.tensor.data[i] += distance * direction[i];
      tape.reset();
      return loss(tape).item();
    };
    slopes.push_back(ref::dot(p.gradient, direction.data(), p.tensor.size()));
    const double above = move_by(step);
    differences.push_back((above - move_by(-2 * step)) / (2 * step));
    move_by(step);
  }
  return mismatch(slopes, differences);
}
