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
  void add(const float* start, Index floats) { ranges_[count_++] = {start, floats}; }

  /// The start of the next `lines` cache lines, or `otherwise` once all are taken.
  const float* take(Index lines, const float* otherwise) {
    while (next_ < count_ && taken_ >= ranges_[next_].floats) {
      ++next_;
      taken_ = 0;
    }
    if (next_ == count_) return otherwise;
    taken_ += lines * line_floats;
    return ranges_[next_].start + taken_ - lines * line_floats;
  }

 private:
  struct Range {
    const float* start;
    Index floats;
  };

  std::array<Range, 6> ranges_{};
  std::size_t count_ = 0, next_ = 0;
  Index taken_ = 0;
};

}  // namespace maniera::cpu
