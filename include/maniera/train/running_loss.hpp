// The training loss, summed in the back end's memory so that a step never has to wait for it.
#pragma once

#include <array>
#include <cmath>

#include "maniera/autograd/operations.hpp"
#include "maniera/backend/ranks.hpp"

namespace maniera {

template <Backend B>
class RunningLoss {
 public:
  explicit RunningLoss(B& device)
      : device_(device), memory_(device.memory(), 0), sum_(memory_.allocate<T>(1)) {
    device_.run(op::Fill<T>{1, 0, sum_});
  }

  void add(const Var<B>& loss, double share = 1) {
    device_.run(op::Combine<T>{1, loss.data(), static_cast<T>(share), sum_, 1, sum_});
  }

  void end_step() { ++steps_; }

  /// The mean over the steps since the last call, summed over the ranks. It waits for the device.
  double take(Index steps_taken) {
    T own{};
    device_.download(&own, sum_, 1);
    device_.run(op::Fill<T>{1, 0, sum_});
    std::array<double, 1> sum{own};
    ranks_of(device_).sum(sum);
    require(std::isfinite(sum[0]), ErrorKind::diverged, "training diverged by step ", steps_taken,
            ": the loss is not finite; lower the rate");
    return sum[0] / static_cast<double>(std::max<Index>(1, std::exchange(steps_, 0)));
  }

 private:
  using T = ScalarOf<B>;

  B& device_;
  Arena memory_;
  T* sum_;
  Index steps_ = 0;
};

/// How many steps a training loop lets pass between looks at the loss.
template <Backend B>
Index steps_between_reports(B& device) {
  return device.is_asynchronous() ? 50 : 1;
}

}  // namespace maniera
