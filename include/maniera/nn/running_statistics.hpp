// Moves batch norm's running statistics: value = momentum value + (1 - momentum) gathered sum / its weight.
#pragma once

#include <vector>

#include "maniera/autograd/record.hpp"

namespace maniera::detail {

template <Backend B>
class RunningStatistics {
 public:
  using T = ScalarOf<B>;

  explicit RunningStatistics(B& device) : device_(device), memory_(device.memory(), 0) {}

  void begin(T* values, T* sums, Index size) {
    values_ = values;
    sums_ = sums;
    size_ = size;
    runs_.clear();
  }

  /// Neighbours of one weight move together, so as a rule all do.
  void add(Index offset, Index size, double weight) {
    if (runs_.empty() || runs_.back().offset + runs_.back().size != offset || runs_.back().weight != weight)
      runs_.push_back({offset, 0, weight});
    runs_.back().size += size;
  }

  void move(double momentum) {
    combine(momentum, values_, sums_);
    for (const Run& run : runs_) device_.run(op::Fill<T>{run.size, 0, sums_ + run.offset});
  }

  /// Keeps what move_instead() needs.
  void move_provisionally(double momentum) {
    if (kept_ == nullptr) kept_ = memory_.allocate<T>(2 * size_);
    device_.run(op::Combine<T>{.size = size_, .a = values_, .y = kept_});
    device_.run(op::Combine<T>{.size = size_, .a = sums_, .y = kept_ + size_});
    move(momentum);
  }

  void move_instead(double momentum) { combine(momentum, kept_, kept_ + size_); }

 private:
  struct Run {
    Index offset, size;
    double weight;
  };

  void combine(double momentum, const T* values, const T* sums) {
    for (const auto [offset, size, weight] : runs_) {
      device_.run(op::Combine<T>{size, values + offset, static_cast<T>(momentum), sums + offset,
                                 static_cast<T>((1 - momentum) / weight), values_ + offset});
    }
  }

  B& device_;
  Arena memory_;
  T *values_ = nullptr, *sums_ = nullptr, *kept_ = nullptr;
  Index size_ = 0;
  std::vector<Run> runs_;
};

}  // namespace maniera::detail
