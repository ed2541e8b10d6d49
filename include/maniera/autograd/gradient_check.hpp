// Checks derivatives against finite differences. Use it on Ref<double>: float is too coarse.
#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "maniera/autograd/operations.hpp"
#include "maniera/core/random.hpp"

namespace maniera {

/// For y = function(inputs), with each input a random Var of its shape: the largest difference between the
/// tape's gradient of a random projection of y and central differences, relative to 1 + the latter's size.
/// Correct derivatives give about 1e-9.
template <Backend B, class Function>
double gradient_error(B& device, const std::vector<Shape>& shapes, Function function,
                      std::uint64_t seed = 0) {
  using T = ScalarOf<B>;
  constexpr T step = 1e-6;
  Random random(seed);
  const auto draw = [&](Index size) {
    std::vector<T> values(size);
    for (T& value : values) value = random.normal();
    return values;
  };
  std::vector<std::vector<T>> values;
  values.reserve(shapes.size());
  for (const Shape& shape : shapes) values.push_back(draw(shape.size()));

  Tape<B> tape(device);
  std::vector<Var<B>> inputs(shapes.size());
  std::vector<T> direction;
  const auto project = [&] {
    tape.reset();
    for (std::size_t i = 0; i < shapes.size(); ++i) inputs[i] = tape.variable(shapes[i], values[i]);
    const Var<B> y = function(std::as_const(inputs));
    if (direction.empty()) direction = draw(y.size());
    return linear(y.reshaped({y.size()}), tape.input({y.size(), 1}, direction));
  };
  tape.backward(project());
  std::vector<std::vector<T>> gradients;
  gradients.reserve(inputs.size());
  for (const Var<B>& input : inputs) gradients.push_back(input.gradient_to_vector());

  double worst = 0;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    for (std::size_t j = 0; j < values[i].size(); ++j) {
      const T value = std::exchange(values[i][j], values[i][j] + step);
      const double above = project().item();
      values[i][j] = value - step;
      const double slope = (above - project().item()) / (2 * step);
      values[i][j] = value;
      const double error = std::abs(gradients[i][j] - slope) / (1 + std::abs(slope));
      worst = std::isnan(error) ? HUGE_VAL : std::max(worst, error);
    }
  }
  return worst;
}

}  // namespace maniera
