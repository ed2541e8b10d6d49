// Muon (Jordan et al., 2024): a filter bank moves along the orthogonal matrix nearest its momentum, so that
// directions which the gradient hardly shows are learnt as fast as the others.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "maniera/optim/optimizer.hpp"

namespace maniera {

/// For x = U S V', nearly U V': five Newton-Schulz steps take each singular value that is not tiny to between
/// 0.68 and 1.21.
template <Backend B>
Var<B> orthogonalised(const Var<B>& matrix) {
  // The products are of the shorter side.
  const bool is_tall = matrix.shape()[0] > matrix.shape()[1];
  Var<B> x = is_tall ? transpose(matrix) : matrix;
  x = x / sqrt(sum(x * x) + 1e-24);
  for (int step = 0; step < 5; ++step) {
    const Var<B> gram = matmul_transposed(x, x);
    x = 3.4445 * x + matmul(2.0315 * matmul(gram, gram) - 4.775 * gram, x);
  }
  return is_tall ? transpose(x) : x;
}

/// Used like an Optimizer. Convolutions' weights take Muon's steps, scaled to be as long as AdamW's usually
/// are. An Optimizer with the same options trains all else, and decays them too.
template <Backend B>
class Muon {
 public:
  static bool is_filter_bank(const Parameter<B>& entry) { return entry.tensor.shape.rank() == 4; }

  /// With `takes`, it trains those weights in place of the convolutions'.
  Muon(Parameters<B>& parameters, const OptimizerOptions& options,
       bool (*takes)(const Parameter<B>&) = is_filter_bank)
      : rest_(parameters, options),
        rate_(options.rate),
        memory_(parameters.device().memory(), 0),
        tape_(parameters.device(), Gradients::off) {
    precondition(options.method == OptimizerOptions::adamw, "Muon goes with AdamW");
    for (const Parameter<B>& entry : parameters.entries()) {
      if (entry.role != Role::weight || !takes(entry)) continue;
      banks_.push_back({&entry, {memory_.allocate<T>(entry.tensor.size()), entry.tensor.shape}});
      tape_.run(op::Fill<T>{entry.tensor.size(), 0, banks_.back().momentum.data});
    }
  }

  [[nodiscard]] Index steps_taken() const { return rest_.steps_taken(); }

  void step() {
    tape_.reset();
    const Var<B> rate = tape_.number(rate_(steps_taken()));
    for (const auto& [entry, momentum] : banks_) {
      if (entry->frozen) continue;
      const Index size = momentum.size(), rows = momentum.shape.rows(), columns = momentum.shape.channels();
      T *const weight = entry->tensor.data, *const gradient = entry->gradient;
      tape_.run(op::Combine<T>{size, momentum.data, beta, gradient, 1, momentum.data});
      tape_.run(op::Combine<T>{size, momentum.data, beta, gradient, 1, gradient});  // Nesterov's look ahead.
      const Var<B> change = orthogonalised(tape_.constant({gradient, {rows, columns}})) * rate;
      const auto scale = static_cast<T>(-0.2 * std::sqrt(std::max(rows, columns)));
      tape_.run(op::Combine<T>{size, weight, 1, change.data(), scale, weight});
      tape_.run(op::Fill<T>{size, 0, gradient});
    }
    rest_.step();
  }

  void write_to(Weights& state) const {
    rest_.write_to(state);
    for (const auto& [entry, momentum] : banks_)
      state.tensors["momentum." + entry->name] = detail::to_host(tape_.device(), momentum);
  }

  void load(const Weights& state, Index most_steps) {
    rest_.load(state, most_steps);
    for (const auto& [entry, momentum] : banks_)
      detail::from_host(tape_.device(), momentum, state.tensor("momentum." + entry->name, momentum.shape));
  }

 private:
  using T = ScalarOf<B>;
  static constexpr T beta = static_cast<T>(0.95);

  struct Bank {
    const Parameter<B>* entry;
    Tensor<T> momentum;
  };

  Optimizer<B> rest_;
  Schedule rate_;
  Arena memory_;
  Tape<B> tape_;
  std::vector<Bank> banks_;
};

}  // namespace maniera
