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
  /// More could not be told apart on the page, and each must be compared with every other.
  static constexpr Index most_players = 250;

  std::vector<MappedPlayer> players;
  /// The share of the players' variance that the plane shows.
  double variance_shown = 0;
  /// Players who are not on it, because they are less like the last one than all who are.
  Index left_off = 0;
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

/// Of one player with each of some: the score of identification, and an inner product to place them by.
struct Likeness {
  std::vector<double> scores, products;
};

/// compare(player, players) gives a Likeness.
template <class Compare>
StyleMap map_by(const style::Gallery& gallery, Compare compare) {
  constexpr Index neighbours = 3;
  // Places among the scores, the highest first, and `own` last.
  const auto ranking = [](std::vector<double> scores, Index own) {
    scores[own] = -HUGE_VAL;
    std::vector<Index> order = first_numbers(std::ssize(scores));
    std::ranges::stable_sort(order, std::greater(), [&](Index i) { return scores[i]; });
    return order;
  };
  const Index last = gallery.size() - 1, count = std::min(gallery.size(), StyleMap::most_players);
  std::vector<Index> shown = ranking(compare(last, first_numbers(gallery.size())).scores, last);
  shown.resize(count);
  shown.back() = last;
  std::ranges::sort(shown);

  StyleMap map{{}, 0, gallery.size() - count};
  Rows products(0, count);
  for (Index row = 0; row < count; ++row) {
    const Likeness likeness = compare(shown[row], shown);
    products.values.insert(products.values.end(), likeness.products.begin(), likeness.products.end());
    map.players.push_back({gallery.name(shown[row]), {}, ranking(likeness.scores, row)});
    map.players.back().neighbours.resize(std::min(neighbours, count - 1));
  }
  place_players(centred_products(products), map);
  return map;
}

}  // namespace detail

/// `profiles` are those in `gallery`. Places come from the mean of the three cosines that identification
/// fuses, and neighbours from its own score.
inline StyleMap map_styles(const style::Gallery& gallery, std::span<const style::Profile> profiles,
                           const style::Calibration& calibration) {
  const style::Comparer compare(gallery);
  return detail::map_by(gallery, [&](Index player, std::span<const Index> players) {
    detail::Likeness likeness;
    for (std::size_t i = 0; const style::Similarity& cosines : compare(profiles[player], players)) {
      const style::Fusion fusion = calibration.at(profiles[player].games, gallery.games(players[i++]));
      likeness.scores.push_back(style::evidence(fusion, cosines, gallery.size()));
      likeness.products.push_back((cosines[0] + cosines[1] + cosines[2]) / 3);
    }
    return likeness;
  });
}

/// Places come from the evidence of the traits, which is an inner product once it is centred.
inline StyleMap map_styles(const style::Gallery& gallery, std::span<const style::Profile> profiles,
                           const style::OpenScorer& scorer) {
  const style::OpenComparer compare(scorer);
  return detail::map_by(gallery, [&](Index player, std::span<const Index> players) {
    detail::Likeness likeness{compare(profiles[player], gallery, players), {}};
    for (const style::Terms& terms : compare.terms(profiles[player], gallery, players))
      likeness.products.push_back(terms[0] + terms[2] + terms[4]);
    return likeness;
  });
}

}  // namespace maniera::reporting
