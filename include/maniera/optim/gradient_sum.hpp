// Sums a model's flat gradient over the ranks, most of it while the backward pass still runs.
#pragma once

#include <algorithm>
#include <functional>

#include "maniera/backend/ranks.hpp"
#include "maniera/nn/parameters.hpp"

namespace maniera {

/// In place, for values in the back end's memory.
template <Backend B>
void sum_over_ranks([[maybe_unused]] B& device, [[maybe_unused]] ScalarOf<B>* values,
                    [[maybe_unused]] Index count) {
  if constexpr (Joins<B>) {
    if (device.ranks().size() == 1) return;
    device.begin_sum(values, count);
    device.finish_sums();
  }
}

/// Weights lie in the order of their layers, so the backward pass completes their gradient from the end.
/// It is sent in buckets of fixed places, which keeps the ranks' calls alike whatever work each has had.
template <Backend B>
class GradientSum {
 public:
  using T = ScalarOf<B>;

  explicit GradientSum(Parameters<B>& parameters) : parameters_(parameters) {}

  /// For Tape::backward in the last pass of a step; nothing for a rank that is alone.
  std::function<void(const T*)> overlap() {
    if (ranks_of(parameters_.device()).size() == 1) return {};
    return [this](const T* unfinished_end) {
      send_from(unfinished_end == nullptr ? 0 : unfinished_end - weights().gradients);
      ranks_of(parameters_.device()).advance_sums();
    };
  }

  /// Sends the rest, with batch norm's statistics, and waits for all of it.
  void finish() {
    if (ranks_of(parameters_.device()).size() == 1) return;
    send_from(0);
    sent_ = 0;
    const auto& biases = parameters_.slice(Role::bias);
    sum_over_ranks(parameters_.device(), biases.gradients,
                   biases.size + parameters_.slice(Role::statistic).size);
    parameters_.sum_gathered_weights(ranks_of(parameters_.device()));
  }

 private:
  [[nodiscard]] const auto& weights() const { return parameters_.slice(Role::weight); }

  /// The whole buckets that lie from `finished` on.
  void send_from([[maybe_unused]] Index finished) {
    if constexpr (Joins<B>) {
      const Index bucket = std::max<Index>(1 << 16, ceil_div(weights().size, 16));
      while (sent_ < weights().size) {
        const Index count = std::min(bucket, weights().size - sent_);
        const Index first = weights().size - sent_ - count;
        if (first < finished) return;
        parameters_.device().begin_sum(weights().gradients + first, count);
        sent_ += count;
      }
    }
  }

  Parameters<B>& parameters_;
  Index sent_ = 0;
};

}  // namespace maniera
