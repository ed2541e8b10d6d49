// Hashes and random numbers that are the same with every standard library.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <string_view>
#include <utility>
#include <vector>

#include "maniera/core/tensor.hpp"

namespace maniera {

/// SplitMix64's step and finaliser.
constexpr std::uint64_t hash(std::uint64_t value) {
  value += 0x9e3779b97f4a7c15;
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

template <class... Rest>
constexpr std::uint64_t hash(std::uint64_t first, std::uint64_t second, Rest... rest) {
  return hash(hash(first) ^ second, rest...);
}

constexpr std::uint64_t hash_text(std::string_view text) {
  std::uint64_t value = 0;
  for (const char letter : text) value = hash(value ^ static_cast<unsigned char>(letter));
  return value;
}

/// Maps a hash to [0, 1).
constexpr double unit_interval(std::uint64_t bits) { return static_cast<double>(bits >> 11) * 0x1p-53; }

/// A stream that is a pure function of its keys, such as (seed, step, index).
class Random {
 public:
  template <class... Keys>
  explicit Random(std::uint64_t seed, Keys... keys) : key_(hash(seed, keys...)) {}

  std::uint64_t bits() { return hash(key_, drawn_++); }
  double uniform() { return unit_interval(bits()); }
  Index below(Index bound) { return static_cast<Index>(bits() % static_cast<std::uint64_t>(bound)); }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  /// `count` distinct numbers below `bound`, in random order.
  std::vector<Index> choose(Index count, Index bound) {
    require(count <= bound, "cannot choose ", count, " of ", bound);
    std::vector<Index> order(bound);
    for (Index i = 0; i < bound; ++i) order[i] = i;
    for (Index i = 0; i < count; ++i) std::swap(order[i], order[i + below(bound - i)]);
    order.resize(count);
    return order;
  }

 private:
  std::uint64_t key_;
  std::uint64_t drawn_ = 0;
};

/// Rounded to float, so that they are the same in either precision.
template <class T>
std::vector<T> normal_values(Index count, std::uint64_t seed) {
  Random random(seed);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<float>(random.normal());
  return values;
}

/// Element `index` of a seeded shuffle of [0, size), without storing the shuffle: a Feistel network over
/// the next power of four, applied until the result is in range.
inline Index shuffled_index(Index index, Index size, std::uint64_t seed) {
  const int half = (static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size))) + 1) / 2;
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  auto value = static_cast<std::uint64_t>(index);
  do {
    for (int round = 0; round < 4; ++round) {
      const std::uint64_t low = value & mask;
      value = (low << half) | ((value >> half) ^ (hash(seed, round, low) & mask));
    }
  } while (value >= static_cast<std::uint64_t>(size));
  return static_cast<Index>(value);
}

}  // namespace maniera
