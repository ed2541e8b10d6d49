// A step of work that can be repeated, to profile or to time.
#pragma once

#include <functional>

#include "maniera/core/tensor.hpp"

namespace maniera::profile {

struct Workload {
  std::function<void()> step;
  /// Samples in a step.
  Index batch;
};

}  // namespace maniera::profile
