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

/// Kernels lie in the order of their layers, so the backward pass completes their gradient from the end.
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
      send_from(unfinished_end == nullptr ? 0 : unfinished_end - kernels().gradients);
      ranks_of(parameters_.device()).advance_sums();
    };
  }

  /// Sends the rest, with batch norm's statistics, and waits for all of it.
  void finish() {
    if (ranks_of(parameters_.device()).size() == 1) return;
    send_from(0);
    sent_ = 0;
    const auto& offsets = parameters_.slice(Role::offset);
    sum_over_ranks(parameters_.device(), offsets.gradients,
                   offsets.size + parameters_.slice(Role::statistic).size);
  }

 private:
  [[nodiscard]] const auto& kernels() const { return parameters_.slice(Role::kernel); }

  /// The whole buckets that lie from `finished` on.
  void send_from([[maybe_unused]] Index finished) {
    if constexpr (Joins<B>) {
      const Index bucket = std::max<Index>(1 << 16, ceil_div(kernels().size, 16));
      while (sent_ < kernels().size) {
        const Index count = std::min(bucket, kernels().size - sent_);
        const Index first = kernels().size - sent_ - count;
        if (first < finished) return;
        parameters_.device().begin_sum(kernels().gradients + first, count);
        sent_ += count;
      }
    }
  }

  Parameters<B>& parameters_;
  Index sent_ = 0;
};

}  // namespace maniera
