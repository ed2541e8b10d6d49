// Trains a network through a few numbers. The network runs with its change merged in, so its fused operations
// serve as they are, and each step carries their gradients on to those numbers.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "maniera/optim/optimizer.hpp"

namespace maniera {

/// Used like an Optimizer.
template <Backend B>
class IndirectOptimizer {
 public:
  /// A plan may change with the step, so a GPU must not replay an earlier one.
  static constexpr bool steps_differ = true;

  using Values = std::map<std::string, Var<B>>;

  struct Plan {
    /// Where the numbers start. The network must already hold the change that these give at step 0.
    Weights start;
    /// How many times the options' rate each moves at. One that is not listed stays as it is.
    std::map<std::string, double> rates;
    /// From the numbers to what is added to some of the network's parameters in a step.
    std::function<Values(const Values&, Index step)> changes;
    /// Whether the network's own parameters learn too.
    bool trains_network = false;
  };

  IndirectOptimizer(Parameters<B>& network, const OptimizerOptions& options, const Plan& plan)
      : network_(network), plan_(plan), numbers_(network.device()), tape_(network.device()) {
    Weights scaled = plan.start;
    for (auto& [name, tensor] : scaled.tensors) {
      numbers_.declare(name, tensor.shape, Role::bias, {});
      for (float& value : tensor.values) value /= static_cast<float>(scale_of(name));
    }
    numbers_.load(scaled);
    for (const Parameter<B>& entry : numbers_.entries()) {
      if (!plan.rates.contains(entry.name)) numbers_.freeze(entry.name);
    }
    own_.emplace(numbers_, options);
    if (plan.trains_network) of_network_.emplace(network, options);
  }

  [[nodiscard]] Index steps_taken() const { return own_->steps_taken(); }

  void step() {
    const Values before = changes();
    for_each_changed(before, [&](const Parameter<B>& entry, const Var<B>& change) {
      tape_.accumulate(change, entry.gradient);
    });
    // Being the last on the tape, this leads the backward pass through all the changes.
    tape_.backward(0.0 * sum(before.begin()->second));
    add(before, -1);
    if (of_network_) {
      of_network_->step();
    } else {
      tape_.run(op::Fill<T>{network_.trainable().size, 0, network_.trainable().gradients});
      network_.end_step();
    }
    own_->step();
    add(changes(), 1);
  }

  /// Takes the present change out of the network, which ends the training.
  void unmerge() { add(changes(), -1); }

  /// Those that are trained.
  [[nodiscard]] Weights numbers() const {
    Weights trained = numbers_.to_weights();
    std::erase_if(trained.tensors, [&](const auto& entry) { return !plan_.rates.contains(entry.first); });
    for (auto& [name, tensor] : trained.tensors) {
      for (float& value : tensor.values) value *= static_cast<float>(scale_of(name));
    }
    return trained;
  }

  void write_to(Weights& state) const {
    if (of_network_) of_network_->write_to(state);
    state.add(numbers_.to_weights());
    own_->write_to(state);
  }

  void load(const Weights& state, Index most_steps) {
    if (of_network_) of_network_->load(state, most_steps);
    numbers_.load(state);
    own_->load(state, most_steps);
  }

 private:
  using T = ScalarOf<B>;

  /// Adam's steps are as long for any gradient, so a number that is scaled up where it is used moves faster.
  [[nodiscard]] double scale_of(const std::string& name) const {
    return plan_.rates.contains(name) ? plan_.rates.at(name) : 1;
  }

  Values changes() {
    tape_.reset();
    Values values;
    for (const Parameter<B>& entry : numbers_.entries())
      values[entry.name] = entry.frozen ? entry.on(tape_) : scale_of(entry.name) * entry.on(tape_);
    return plan_.changes(values, steps_taken());
  }

  template <class Visit>
  void for_each_changed(const Values& changes, Visit visit) const {
    for (const Parameter<B>& entry : network_.entries()) {
      const auto found = changes.find(entry.name);
      if (found == changes.end()) continue;
      precondition(found->second.size() == entry.tensor.size(), "the change ", found->second.shape(),
                   " does not fit '", entry.name, "', which is ", entry.tensor.shape);
      visit(entry, found->second);
    }
  }

  void add(const Values& changes, T sign) {
    for_each_changed(changes, [&](const Parameter<B>& entry, const Var<B>& change) {
      tape_.run(op::Combine<T>{change.size(), entry.tensor.data, 1, change.data(), sign, entry.tensor.data});
    });
    network_.changed();
  }

  Parameters<B>& network_;
  Plan plan_;
  Parameters<B> numbers_;
  Tape<B> tape_;
  std::optional<Optimizer<B>> own_, of_network_;
};

}  // namespace maniera
