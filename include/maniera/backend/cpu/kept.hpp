// Divides up the memory that a fused block keeps between its passes.
#pragma once

#include <utility>

#include "maniera/core/tensor.hpp"

namespace maniera::cpu {

/// With a null `start` it only measures.
class Kept {
 public:
  explicit Kept(float* start) : start_(start) {}

  [[nodiscard]] Index size() const { return used_; }

 protected:
  float* take(Index count) {
    const Index offset =
        std::exchange(used_, used_ + round_up(count, 16) + 48);  // The gap staggers the cache sets.
    return start_ != nullptr ? start_ + offset : nullptr;
  }

 private:
  float* start_;
  Index used_ = 0;
};

}  // namespace maniera::cpu
