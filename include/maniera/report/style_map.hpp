// Players as points on a plane, and whom each most resembles.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "maniera/style/identify.hpp"

namespace maniera::reporting {

struct MappedPlayer {
  std::string name;
  std::array<double, 2> place{};
  /// Numbers in the map, nearest first.
  std::vector<Index> neighbours{};
};

struct StyleMap {
  std::vector<MappedPlayer> players;
  /// The share of the players' variance that the plane shows.
  double variance_shown = 0;
};

namespace detail {

/// Makes inner products symmetric, and measures them from the points' mean.
inline Rows centred_products(const Rows& products) {
  const Index count = products.count();
  Rows result(count, count);
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < count; ++j) result[i][j] = (products[i][j] + products[j][i]) / 2;
  }
  const std::vector<float> means = mean_row(result);
  const float mean = std::reduce(means.begin(), means.end()) / static_cast<float>(count);
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < count; ++j) result[i][j] += mean - means[i] - means[j];
  }
  return result;
}

/// Classical scaling: each axis is the leading eigenvector, by power iteration, of what the last one left.
inline void place_players(Rows products, StyleMap& map) {
  const Index count = products.count();
  double trace = 0;
  for (Index i = 0; i < count; ++i) trace += products[i][i];
  for (const std::size_t axis : {0, 1}) {
    std::vector<float> direction(count);
    Random random(axis);
    for (float& value : direction) value = static_cast<float>(random.normal());
    for (int round = 0; round < 200; ++round) {
      direction = mapped(direction, products);
      normalise(direction);
    }
    const float variance = std::max(0.F, dot(direction, mapped(direction, products)));
    for (Index i = 0; i < count; ++i) {
      map.players[i].place[axis] = direction[i] * std::sqrt(variance);
      add_to(products[i], direction, -variance * direction[i]);
    }
    if (trace > 0) map.variance_shown += variance / trace;
  }
}

}  // namespace detail

/// `profiles` are those in `gallery`. Places come from the mean of the three cosines that identification
/// fuses, and neighbours from its own score.
inline StyleMap map_styles(const style::Gallery& gallery, std::span<const style::Profile> profiles,
                           const style::Calibration& calibration) {
  constexpr Index neighbours = 3;
  const style::Comparer compare(gallery);
  StyleMap map;
  Rows products(gallery.size(), gallery.size());
  for (Index player = 0; player < gallery.size(); ++player) {
    const std::vector<style::Similarity> cosines = compare(profiles[player]);
    std::ranges::transform(cosines, products[player].begin(), [](const style::Similarity& parts) {
      return (parts[0] + parts[1] + parts[2]) / 3;
    });
    const auto ranking =
        style::identify(gallery, cosines, calibration, profiles[player].games, player).ranking;
    map.players.push_back({gallery.name(player)});
    for (Index rank = 0; rank < std::min(neighbours, gallery.size() - 1); ++rank)
      map.players.back().neighbours.push_back(ranking[rank].player);
  }
  detail::place_players(detail::centred_products(products), map);
  return map;
}

}  // namespace maniera::reporting
