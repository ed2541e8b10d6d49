// How strongly a player leans toward what a small search finds, beyond what their model expects.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "maniera/maia/chosen_moves.hpp"

namespace maniera {

/// The likeliest strength, from 0 to 4, on games that the model has not learnt from.
template <Policy Model>
SearchTilt fit_tilt(const Model& model, std::span<const chess::PlayedGame> games, int depth, Index min_ply,
                    const OnProgress& progress = {}) {
  precondition(depth >= 1 && depth <= SearchTilt::deepest, Setting{"search"}, " takes 1 to ",
               SearchTilt::deepest, " plies, not ", depth);
  struct Option {
    double log_probability, pawns;
  };
  std::vector<std::vector<Option>> choices;
  double pawns_played = 0;
  for_each_prediction(
      model, games, own_move_places(games, min_ply), progress,
      [&](MovePlace, const chess::Board& board, const Prediction& prediction, const MoveProbability& played) {
        std::vector<Option>& options = choices.emplace_back();
        for_each_material_gain(prediction.policy, board, depth, [&](Index place, double pawns) {
          options.push_back({prediction.policy[place].log_probability, pawns});
        });
        pawns_played += options[&played - prediction.policy.data()].pawns;
      });
  // The slope of the log likelihood, with a normal prior of spread 0.5 that holds back a fit on few games.
  const auto slope = [&](double strength) {
    double value = pawns_played - 4 * strength;
    for (const std::vector<Option>& options : choices) {
      double total = 0, pawns_expected = 0;
      for (const auto [log_probability, pawns] : options) {
        const double weight = std::exp(log_probability + strength * pawns);
        total += weight;
        pawns_expected += weight * pawns;
      }
      value -= pawns_expected / total;
    }
    return value;
  };
  // It falls as the strength grows, so its zero is found a bit at a time.
  double strength = 0;
  for (int bit = 1; bit >= -7; --bit) {
    if (slope(strength + std::exp2(bit)) > 0) strength += std::exp2(bit);
  }
  return {depth, strength};
}

}  // namespace maniera
