// Learning rates as functions of the step, which counts from 0.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <utility>
#include <vector>

#include "maniera/core/tensor.hpp"

namespace maniera {

using Schedule = std::function<double(Index step)>;

inline Schedule constant_rate(double rate) {
  return [=](Index) { return rate; };
}

/// Multiplied by `factor` from each milestone on.
inline Schedule step_decay(double rate, double factor, std::vector<Index> milestones) {
  return [=, milestones = std::move(milestones)](Index step) {
    return rate * std::pow(factor, std::ranges::count_if(milestones, [=](Index at) { return step >= at; }));
  };
}

/// Multiplied by `factor` every `period` steps.
inline Schedule periodic_decay(double rate, double factor, Index period) {
  return [=](Index step) {
    const Index periods = step / period;
    return rate * std::pow(factor, periods);
  };
}

/// Rises linearly over the `warmup` share of the steps, then falls linearly to reach 0 after the last.
inline Schedule warmup_then_linear(double peak, Index steps, double warmup = 0.05) {
  const auto total = static_cast<double>(steps);
  const double rise = std::max(1.0, std::floor(warmup * total));
  return [=](Index step) {
    const auto done = static_cast<double>(step);
    return peak * std::clamp(std::min((done + 1) / rise, (total - done) / (total - rise + 1)), 0.0, 1.0);
  };
}

}  // namespace maniera
