// SGD and AdamW over a model's flat buffer, with clipping of the whole gradient.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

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
  /// For weights only, not biases. SGD adds it to the gradient; AdamW keeps it apart.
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

  /// Applies the gradients gathered since the last step, and zeroes them. Batch norm's running
  /// statistics move too.
  void step() {
    parameters_.begin_step();
    const double rate = options_.rate(steps_++);
    const op::StepState<T> state{cast(rate), cast(1 - std::pow(options_.momentum, steps_)),
                                 cast(1 - std::pow(options_.beta2, steps_))};
    parameters_.device().upload(state_, &state, 1);
    if (const auto all = parameters_.trainable(); options_.max_norm > 0) {
      parameters_.device().run(op::SquaredNorm<T>{all.size, all.gradients, &state_->squared_gradient_norm});
    }
    parameters_.for_each_trained_run(Role::weight,
                                     [&](const Slice& run) { update(run, options_.weight_decay); });
    parameters_.for_each_trained_run(Role::bias, [&](const Slice& run) { update(run, 0); });
    parameters_.end_step();
  }

  /// Adds the step and the moments, under their parameters' names.
  void write_to(Weights& state) const {
    state.metadata["step"] = format_number(steps_);
    for_each_moment([&](const std::string& name, const Tensor<T>& moment) {
      state.tensors[name] = detail::to_host(parameters_.device(), moment);
    });
  }

  void load(const Weights& state, Index most_steps) {
    steps_ = state.number<Index>("step", 0, most_steps);
    for_each_moment([&](const std::string& name, const Tensor<T>& moment) {
      detail::from_host(parameters_.device(), moment, state.tensor(name, moment.shape));
    });
  }

 private:
  using T = ScalarOf<B>;
  using Slice = typename Parameters<B>::Slice;

  template <class Visit>
  void for_each_moment(Visit visit) const {
    for (const Parameter<B>& entry : parameters_.entries()) {
      if (entry.role == Role::statistic) continue;
      const Index offset = entry.tensor.data - parameters_.trainable().values;
      visit("first_moment." + entry.name, {first_ + offset, entry.tensor.shape});
      if (second_ != nullptr) visit("second_moment." + entry.name, {second_ + offset, entry.tensor.shape});
    }
  }

  static T cast(double value) { return static_cast<T>(value); }

  T* zeros() {
    const Index size = parameters_.trainable().size;
    T* buffer = memory_.allocate<T>(size);
    parameters_.device().run(op::Fill<T>{size, 0, buffer});
    return buffer;
  }

  void update(const Slice& slice, double weight_decay) {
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
