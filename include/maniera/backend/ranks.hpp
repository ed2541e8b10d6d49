// The processes that share a run. This class is one process alone; MpiRanks (mpi.hpp) is many.
//
// Every rank must make the same calls in the same order.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "maniera/core/tensor.hpp"

namespace maniera {

class Ranks {
 public:
  struct Part {
    Index begin, end;
  };

  Ranks() = default;
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  virtual ~Ranks() = default;

  static Ranks& alone() {
    static Ranks one;
    return one;
  }

  [[nodiscard]] virtual int rank() const { return 0; }
  [[nodiscard]] virtual int size() const { return 1; }

  /// Starts to replace `values` with their sum over the ranks. Leave them alone until finish_sums().
  virtual void begin_sum(std::span<float> /*values*/) {}
  /// Sums move on only during calls, so call this between pieces of other work. It alone is not collective.
  virtual void advance_sums() {}
  virtual void finish_sums() {}

  /// Every rank's bytes, in the order of the ranks.
  virtual std::vector<std::string> exchange(const std::string& mine) { return {mine}; }

  /// Waits for all.
  void meet() { exchange({}); }

  /// For a few numbers, at once.
  void sum(std::span<double> values) {
    if (size() == 1 || values.empty()) return;
    const std::vector<std::string> parts =
        exchange({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
    std::vector<double> part(values.size());
    for (int other = 0; other < size(); ++other) {
      require(parts[other].size() == values.size_bytes(), "rank ", other, " has other inputs than rank ",
              rank());
      std::memcpy(part.data(), parts[other].data(), values.size_bytes());
      for (std::size_t i = 0; i < part.size(); ++i) values[i] = (other == 0 ? 0 : values[i]) + part[i];
    }
  }

  [[nodiscard]] bool is_first() const { return rank() == 0; }

  /// This rank's share of [0, count), cut at multiples of `unit`. It is empty if there are too few of those.
  [[nodiscard]] Part part_of(Index count, Index unit = 1) const {
    const auto start = [&](Index of) {
      return std::min(count, ceil_div(ceil_div(count, unit) * of, size()) * unit);
    };
    return {start(rank()), start(rank() + 1)};
  }
};

/// A back end that can work with others also has begin_sum() and finish_sums() for its own memory.
template <class B>
concept Joins = requires(B device) { device.ranks(); };

/// A back end that cannot join others is alone.
template <class B>
Ranks& ranks_of(B& device) {
  if constexpr (Joins<B>) return device.ranks();
  return Ranks::alone();
}

}  // namespace maniera
