// How a Maia is trained.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "maniera/chess/game.hpp"
#include "maniera/train/policy_trainer.hpp"

namespace maniera {

/// A PolicyRecipe, and what is done with its result.
struct FinetuneRecipe {
  static constexpr Index norm_group = PolicyRecipe::norm_group;
  static constexpr double norm_momentum = 0.99;

  Index steps = 0;
  Index batch_size = 0;
  OptimizerOptions optimizer;
  bool train_batch_norm = false;
  bool mask_illegal_moves = false;
  /// Whether personalise() moves the result part of the way back to the base.
  bool blends = false;
  Index frozen_depth = 0;
  /// Taken if the validation games are too few to choose a blend, unless they clearly prefer the base.
  std::optional<double> expected_blend{};

  operator PolicyRecipe() const {
    return {steps, batch_size, optimizer, train_batch_norm, mask_illegal_moves, frozen_depth, norm_momentum};
  }

  /// The published recipe. It overfits below about 5,000 games.
  static FinetuneRecipe paper(const RecipeOverrides& overrides = {}) {
    const Index steps = overrides.steps.value_or(30'000);
    const std::vector<Index> drops{ceil_div(steps, 2), ceil_div(steps * 2, 3), ceil_div(steps * 5, 6)};
    return {.steps = steps,
            .batch_size = overrides.batch_size.value_or(256),
            .optimizer = {.method = OptimizerOptions::nesterov,
                          .rate = step_decay(overrides.rate.value_or(1e-4), 0.1, drops),
                          .weight_decay = 1e-4},
            .train_batch_norm = true};
  }

  /// One pass of AdamW over the legal moves with batch norm frozen. The rate grows from 1e-4 at
  /// 80 games to 3e-4 at 3,000.
  static FinetuneRecipe one_pass(std::span<const chess::PlayedGame> games,
                                 const RecipeOverrides& overrides = {}) {
    Index positions = 0;
    for (const chess::PlayedGame& game : games) positions += game.own_moves();
    const Index batch_size = overrides.batch_size.value_or(games.size() < 300 ? 64 : 128);
    const Index steps = overrides.steps.value_or(ceil_div(positions, batch_size));
    const double rate = std::clamp(1e-4 * std::pow(static_cast<double>(games.size()) / 80, 0.3), 1e-4, 3e-4);
    return {
        .steps = steps,
        .batch_size = batch_size,
        .optimizer = {.rate = warmup_then_linear(overrides.rate.value_or(rate), steps), .weight_decay = 0.01},
        .mask_illegal_moves = true};
  }

  /// Two such passes. The second overfits, and blending with the base undoes more of that than
  /// of what was learned.
  static FinetuneRecipe blended(std::span<const chess::PlayedGame> games, RecipeOverrides overrides = {}) {
    const double rate =
        std::clamp(1.5e-4 * std::pow(static_cast<double>(games.size()) / 100, 0.15), 1.5e-4, 3e-4);
    overrides.rate = overrides.rate.value_or(rate);
    overrides.steps = overrides.steps.value_or(2 * one_pass(games, overrides).steps);
    FinetuneRecipe recipe = one_pass(games, overrides);
    recipe.blends = true;
    return recipe;
  }

  /// From random weights: one pass of AdamW over the legal moves, with batch norm training.
  static FinetuneRecipe from_scratch(Index positions, const RecipeOverrides& overrides = {}) {
    const Index batch_size = overrides.batch_size.value_or(256);
    const Index steps = overrides.steps.value_or(ceil_div(positions, batch_size));
    return {.steps = steps,
            .batch_size = batch_size,
            .optimizer = {.rate = warmup_then_linear(overrides.rate.value_or(6e-3), steps, 0.02),
                          .beta2 = 0.99,
                          .weight_decay = 0.05},
            .train_batch_norm = true,
            .mask_illegal_moves = true};
  }

  /// The same for a post-norm transformer, which needs a lower rate the wider it is, and clipping.
  static FinetuneRecipe transformer_from_scratch(Index positions, Index channels,
                                                 RecipeOverrides overrides = {}) {
    overrides.rate = overrides.rate.value_or(0.125 / static_cast<double>(channels));
    overrides.batch_size = overrides.batch_size.value_or(64);
    FinetuneRecipe recipe = from_scratch(positions, overrides);
    recipe.optimizer.max_norm = 1;
    recipe.train_batch_norm = false;
    return recipe;
  }

  /// The published recipe of the population models, which had 12M games each.
  static FinetuneRecipe population_paper(const RecipeOverrides& overrides = {}) {
    FinetuneRecipe recipe = paper({overrides.steps.value_or(400'000), overrides.batch_size.value_or(1024)});
    const Index steps = recipe.steps;
    recipe.optimizer.rate = step_decay(overrides.rate.value_or(0.1), 0.1,
                                       {ceil_div(steps, 5), ceil_div(steps, 2), ceil_div(steps * 9, 10)});
    return recipe;
  }
};

}  // namespace maniera
