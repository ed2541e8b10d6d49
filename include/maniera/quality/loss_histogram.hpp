// The paper's baseline for identification: a player is the distribution of their centipawn losses.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "maniera/core/matrix.hpp"
#include "maniera/quality/grade.hpp"

namespace maniera::quality {

struct LossHistogram {
  static constexpr long bins = 50;
  static constexpr long centipawns_per_bin = 10;

  /// The moves that had evaluations.
  Index moves = 0;
  /// Of length 1. Gains fall in the first bin, and losses over 5 pawns in the last.
  std::vector<float> shares = std::vector<float>(bins);

  explicit LossHistogram(std::span<const chess::PlayedGame> games) {
    for (const auto [game, ply] : own_move_places(games, 0)) {
      const std::optional<Swing> swing = swing_of(games[game], ply);
      if (!swing) continue;
      const long loss = std::lround(100 * (swing->before - swing->after));
      ++shares[std::clamp(loss / centipawns_per_bin, 0L, bins - 1)];
      ++moves;
    }
    normalise(shares);
  }

  [[nodiscard]] double distance(const LossHistogram& other) const {
    std::vector<float> difference = shares;
    add_to(difference, other.shares, -1);
    return std::sqrt(dot(difference, difference));
  }
};

}  // namespace maniera::quality
