// SGD and AdamW over a model's flat buffer, with clipping of the whole gradient.
#pragma once

#include <cmath>
#include <cstdint>
#include <utility>

#include "maniera/nn/parameters.hpp"
#include "maniera/optim/schedule.hpp"

namespace maniera {

struct OptimizerOptions {
  enum Method : std::uint8_t { sgd, nesterov, adamw };

  Method method = adamw;
  Schedule rate = constant_rate(1e-3);
  /// SGD's momentum, or Adam's first beta.
  double momentum = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  /// For kernels only. SGD adds it to the gradient; AdamW keeps it apart.
  double weight_decay = 0;
  /// A longer gradient is scaled down to this norm; 0 turns that off.
  double max_norm = 0;
};

template <Backend B>
class Optimizer {
 public:
  Optimizer(Parameters<B>& parameters, OptimizerOptions options)
      : parameters_(parameters),
        options_(std::move(options)),
        memory_(parameters.device().memory(), 0),
        state_(memory_.allocate<op::StepState<T>>(1)),
        first_(zeros()),
        second_(options_.method == OptimizerOptions::adamw ? zeros() : nullptr) {}

  [[nodiscard]] Index steps_taken() const { return steps_; }

  /// Applies the gradients gathered since the last step, and zeroes them.
  void step() {
    const double rate = options_.rate(steps_++);
    const op::StepState<T> state{cast(rate), cast(1 - std::pow(options_.momentum, steps_)),
                                 cast(1 - std::pow(options_.beta2, steps_))};
    parameters_.device().upload(state_, &state, 1);
    if (const auto all = parameters_.trainable(); options_.max_norm > 0) {
      parameters_.device().run(op::SquaredNorm<T>{all.size, all.gradients, &state_->squared_gradient_norm});
    }
    update(Role::kernel, options_.weight_decay);
    update(Role::offset, 0);
    parameters_.changed();
  }

 private:
  using T = ScalarOf<B>;

  static T cast(double value) { return static_cast<T>(value); }

  T* zeros() {
    const Index size = parameters_.trainable().size;
    T* buffer = memory_.allocate<T>(size);
    parameters_.device().run(op::Fill<T>{size, 0, buffer});
    return buffer;
  }

  void update(Role role, double weight_decay) {
    const auto& slice = parameters_.slice(role);
    const Index offset = slice.values - parameters_.trainable().values;
    const op::Update<T> common{slice.size,         state_,       cast(options_.max_norm),
                               cast(weight_decay), slice.values, slice.gradients};
    if (options_.method == OptimizerOptions::adamw) {
      parameters_.device().run(op::AdamWUpdate<T>{common, cast(options_.momentum), cast(options_.beta2),
                                                  cast(options_.epsilon), first_ + offset, second_ + offset});
    } else {
      parameters_.device().run(op::SgdUpdate<T>{
          common, cast(options_.momentum), options_.method == OptimizerOptions::nesterov, first_ + offset});
    }
  }

  Parameters<B>& parameters_;
  OptimizerOptions options_;
  Arena memory_;
  op::StepState<T>* state_;
  T* first_;
  T* second_;
  Index steps_ = 0;
};

}  // namespace maniera
