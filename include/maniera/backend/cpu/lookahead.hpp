// Prefetching. A matrix product leaves the memory system idle, so it fetches what the next pass will touch.
#pragma once

#include <array>

#include "maniera/core/system.hpp"
#include "maniera/core/tensor.hpp"

namespace maniera::cpu {

inline constexpr Index line_floats = 16;

/// Into L2, so that it does not push the product's operands out of L1.
inline void prefetch(const float* line) { system::prefetch(line); }

/// Memory that will be needed soon, handed out in the order in which it was added.
class Lookahead {
 public:
  /// A product moves on by `step` floats for each value of its depth. Less than a line spreads a short range
  /// over more of its time, which main memory needs.
  explicit Lookahead(Index step = line_floats) : step_(step) {}

  [[nodiscard]] Index step() const { return step_; }

  void add(const float* start, Index floats) { ranges_[count_++] = {start, floats}; }

  /// The start of the next so many steps, or `otherwise` once all are taken.
  const float* take(Index steps, const float* otherwise) {
    while (next_ < count_ && taken_ >= ranges_[next_].floats) {
      ++next_;
      taken_ = 0;
    }
    if (next_ == count_) return otherwise;
    taken_ += steps * step_;
    return ranges_[next_].start + taken_ - steps * step_;
  }

 private:
  struct Range {
    const float* start;
    Index floats;
  };

  std::array<Range, 6> ranges_{};
  std::size_t count_ = 0, next_ = 0;
  Index step_, taken_ = 0;
};

}  // namespace maniera::cpu
