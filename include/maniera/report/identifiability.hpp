// How few games it takes to pick one player out from others.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "maniera/style/identify.hpp"

namespace maniera::reporting {

/// The paper's "without openings": the player's first 15 moves are left out.
inline constexpr Index opening_moves = style::paper_k;

struct Identifiability {
  static constexpr Index draws = 40;
  static constexpr std::array<Index, 6> query_sizes{3, 5, 10, 20, 50, 100};

  struct Point {
    Index games;
    /// The share of draws in which the player is ranked first.
    double accuracy;
  };

  Index k = 0;
  /// The player included.
  Index candidates = 0;
  Index reference_games = 0;
  /// Empty if there are too few games or candidates.
  std::vector<Point> points{};
};

/// Each draw enrolls the player among `others` with some of `games`, and asks with different ones.
template <Backend B>
Identifiability measure_identifiability(style::Identifier<B>& identifier, style::Gallery others,
                                        style::Games games, Index most_reference_games, std::uint64_t seed) {
  const Index count = std::ssize(games);
  const Index player = others.size();
  Identifiability result{identifier.k(), player + 1, std::min(most_reference_games, count / 2)};
  if (player == 0 || result.reference_games < style::fewest_games) return result;
  for (const Index size : Identifiability::query_sizes) {
    if (result.reference_games + size <= count) result.points.push_back({size, 0});
  }
  const style::Descriptions described = identifier.describe(games);
  for (Index draw = 0; draw < Identifiability::draws; ++draw) {
    const std::vector<Index> order = Random(seed, draw).choose(count, count);
    const auto profile = [&](Index first, Index size) {
      return identifier.profile(described, std::span(order).subspan(first, size));
    };
    others.add("", profile(0, result.reference_games));
    const style::Judge judge = identifier.judge(others);
    for (Identifiability::Point& point : result.points)
      point.accuracy += judge(profile(result.reference_games, point.games), -1).ranking[0].player == player;
    others.remove_if([&](Index number) { return number == player; });
  }
  for (Identifiability::Point& point : result.points) point.accuracy /= Identifiability::draws;
  return result;
}

}  // namespace maniera::reporting
