// The training loss, summed in the back end's memory so that a step never has to wait for it.
#pragma once

#include <cmath>

#include "maniera/autograd/operations.hpp"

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

  /// The mean over the steps since the last call, now that `steps` have been taken. It waits for the device.
  double take(Index steps) {
    T sum{};
    device_.download(&sum, sum_, 1);
    device_.run(op::Fill<T>{1, 0, sum_});
    require(std::isfinite(sum), "training diverged by step ", steps, "; lower the rate");
    return sum / static_cast<double>(std::max<Index>(1, steps - std::exchange(taken_at_, steps)));
  }

 private:
  using T = ScalarOf<B>;

  B& device_;
  Arena memory_;
  T* sum_;
  Index taken_at_ = 0;
};

/// How many steps a training loop lets pass between looks at the loss.
template <Backend B>
Index steps_between_reports(B& device) {
  return device.is_asynchronous() ? 50 : 1;
}

}  // namespace maniera
