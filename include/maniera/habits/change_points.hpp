// Where a series of values changes its level.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "maniera/core/random.hpp"

namespace maniera::habits {

/// Up to four things that are watched together.
using Sample = std::array<double, 4>;

inline Sample mean_of(std::span<const Sample> series) {
  Sample mean{};
  for (const Sample& sample : series) {
    for (std::size_t i = 0; i < mean.size(); ++i) mean[i] += sample[i] / static_cast<double>(series.size());
  }
  return mean;
}

namespace detail {

struct Cut {
  Index at = 0;
  /// The sum of squares that two levels explain and one does not.
  double gain = 0;
};

inline Cut best_cut(std::span<const Sample> series, const Sample& mean, Index least) {
  const Index size = std::ssize(series);
  Cut best;
  Sample excess{};
  for (Index at = 1; at + least <= size; ++at) {
    double squares = 0;
    for (std::size_t i = 0; i < mean.size(); ++i) {
      excess[i] += series[at - 1][i] - mean[i];
      squares += excess[i] * excess[i];
    }
    const double gain = squares * static_cast<double>(size) / static_cast<double>(at * (size - at));
    if (at >= least && gain > best.gain) best = {at, gain};
  }
  return best;
}

/// 0 unless the best cut beats that of every one of so many shuffles.
inline Index sure_cut(std::span<const Sample> series, Index least, Index shuffles) {
  const Sample mean = mean_of(series);
  const Cut cut = best_cut(series, mean, least);
  std::vector<Sample> shuffled(series.begin(), series.end());
  Random random(series.size());
  for (Index round = 0; round < shuffles && cut.at > 0; ++round) {
    for (Index i = 1; i < std::ssize(shuffled); ++i) std::swap(shuffled[i], shuffled[random.below(i + 1)]);
    if (best_cut(shuffled, mean, least).gain >= cut.gain * (1 - 1e-9)) return 0;
  }
  return cut.at;
}

}  // namespace detail

/// The starts of up to four stretches of at least `least` values, and then the end. A series that never
/// changes gets more than one stretch once in `shuffles` times, whatever the distribution of its values.
inline std::vector<Index> stretches(std::span<const Sample> series, Index least, Index shuffles) {
  const Index middle = detail::sure_cut(series, least, shuffles);
  if (middle == 0) return {0, std::ssize(series)};
  std::vector<Index> starts{0, detail::sure_cut(series.first(middle), least, shuffles), middle,
                            middle + detail::sure_cut(series.subspan(middle), least, shuffles),
                            std::ssize(series)};
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  return starts;
}

}  // namespace maniera::habits
