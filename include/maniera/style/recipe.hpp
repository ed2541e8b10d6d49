// How a style encoder is trained.
#pragma once

#include <cstdint>
#include <vector>

#include "maniera/optim/optimizer.hpp"

namespace maniera::style {

/// The defaults are the paper's.
struct Recipe {
  enum Loss : std::uint8_t {
    /// Each game has to pick its player among the batch's.
    ge2e,
    /// The mean of a player's games in the batch has to pick their learned vector among all players'. It
    /// still learns where single games say too little and GE2E collapses.
    player_vectors,
  };

  Index steps = 200'000;
  /// A batch is this many distinct players, with `games` games each.
  Index players = 40;
  Index games = 20;
  Loss loss = ge2e;
  /// The weight of a second loss: telling from a game's vector how that game opened.
  double opening_weight = 0;
  /// Each player of a batch draws the own move at which their windows start from this list. If it is empty,
  /// each window lies anywhere in its game.
  std::vector<Index> window_starts{};
  /// Batch norm takes its statistics over the moves of as many games as this many players have.
  Index norm_players = 1;
  /// Whether such a group takes its games from the players in turn. If it has one player's, its statistics
  /// mark their vectors, and the loss learns that mark in place of their style.
  bool mixed_groups = true;
  /// Keeps the activations of one such group at a time, and computes them twice.
  bool recompute = true;
  bool adamw = false;
  double rate = 0.01;
  double weight_decay = 0;
  /// Whether a player's games in a batch come from as many periods, in alternating colours, each with a
  /// window start of its own. Then no one repertoire or phase of the game tells the player.
  bool spreads_games = false;
  /// The share of a batch's players that comes from the corpus's crowd, if it has one.
  double crowd_share = 1.0 / 3;
  /// The weight of a loss for telling, square by square, how the game opened.
  double square_weight = 0;
  /// With `adamw`: whether the network's matrices take Muon's steps.
  bool muon = false;
  /// Steps of move prediction that adapt a base to the training games, before its tower is taken.
  Index base_steps = 0;

  static Recipe paper() { return {}; }
  static Recipe compact() {
    return {.steps = 3200,
            .players = 24,
            .games = 8,
            .opening_weight = 1,
            .window_starts = {0, 0, 8, 13, 15, 15, 15, 15, 15, 17},
            .norm_players = 3,
            .recompute = false,
            .adamw = true,
            .rate = 3e-3,
            .weight_decay = 0.1,
            .spreads_games = true,
            .square_weight = 5,
            .muon = true,
            .base_steps = 7000};
  }
  static Recipe small() {
    return {.steps = 8000,
            .players = 32,
            .games = 8,
            .loss = player_vectors,
            .opening_weight = 2,
            .window_starts = {0, 5, 12, 14, 15, 15, 15, 15, 16, 18},
            .norm_players = 32,
            .recompute = false,
            .adamw = true,
            .rate = 2e-3,
            .weight_decay = 0.1};
  }

  [[nodiscard]] OptimizerOptions optimizer() const {
    return {.method = adamw ? OptimizerOptions::adamw : OptimizerOptions::sgd,
            .rate = adamw ? warmup_then_linear(rate, steps) : periodic_decay(rate, 0.5, 40'000),
            .weight_decay = weight_decay,
            .max_norm = 3};
  }
};

}  // namespace maniera::style
