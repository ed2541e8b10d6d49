// Fine-tunes Maia on one player's games (McIlroy-Young et al., KDD 2022).
#pragma once

#include <cmath>
#include <optional>
#include <span>

#include "maniera/models/maia.hpp"
#include "maniera/optim/optimizer.hpp"
#include "maniera/tasks/dataset.hpp"
#include "maniera/tasks/progress.hpp"
#include "maniera/tasks/running_loss.hpp"

namespace maniera {

/// Settings that replace a recipe's own. Its schedule is stretched to fit.
struct RecipeOverrides {
  std::optional<Index> steps{};
  std::optional<Index> batch_size{};
  std::optional<double> rate{};
};

struct FinetuneRecipe {
  /// Batch norm in training takes its statistics over this many positions.
  static constexpr Index norm_group = 64;
  static constexpr double norm_momentum = 0.99;

  Index steps = 0;
  Index batch_size = 0;
  OptimizerOptions optimizer;
  bool train_batch_norm = false;
  bool mask_illegal_moves = false;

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

  /// The default: one pass of AdamW over the legal moves with batch norm frozen. The rate grows from 1e-4 at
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
};

/// The state of a run, advanced a step at a time. The model and the games must outlive it.
template <Backend B>
class Finetuner {
 public:
  Finetuner(Maia<B>& model, std::span<const chess::PlayedGame> games, const FinetuneRecipe& recipe,
            std::uint64_t seed)
      : model_(model),
        recipe_(recipe),
        sampler_(games, seed),
        optimizer_(model.parameters(), recipe.optimizer),
        tape_(model.device()),
        loss_(model.device()) {
    require(recipe.batch_size > 0, "the batch size must be positive");
  }

  /// It does not wait for the device.
  void step() {
    const MemoryAdvice advice(advice_);
    model_.device().repeat(replay_, [this] { compute_step(); });
  }

  /// The mean policy loss since the last call. It fails if training has diverged.
  double take_loss() { return loss_.take(optimizer_.steps_taken()); }

 private:
  /// A batch goes through in chunks of whole groups, so memory does not grow with its size.
  void compute_step() {
    const Index size = recipe_.batch_size;
    const Index chunk_size = round_up(model_.device().boards_at_once(), FinetuneRecipe::norm_group);
    const double group_weight = 1 / static_cast<double>(ceil_div(size, FinetuneRecipe::norm_group));
    for (Index done = 0; done < size; done += chunk_size) {
      sampler_.fill(chunk_, optimizer_.steps_taken() * size + done, std::min(chunk_size, size - done));
      const double share = static_cast<double>(chunk_.size()) / static_cast<double>(size);
      NormMode mode;
      if (recipe_.train_batch_norm)
        mode = {Segments::uniform(chunk_.size(), FinetuneRecipe::norm_group), group_weight};

      tape_.reset();
      const auto output = model_(tape_, chunk_.planes, mode);
      const Var<B> loss = cross_entropy(output.policy, chunk_.moves, chunk_.legal);
      tape_.backward(share * (loss + cross_entropy(output.value, chunk_.results)));
      loss_.add(loss, share);
    }
    optimizer_.step();
    if (recipe_.train_batch_norm) model_.parameters().update_statistics(FinetuneRecipe::norm_momentum);
  }

  Maia<B>& model_;
  FinetuneRecipe recipe_;
  std::string advice_ = concat("lower the batch size (--batch-size, now ", recipe_.batch_size, ")");
  PositionSampler sampler_;
  Optimizer<B> optimizer_;
  Tape<B> tape_;
  RunningLoss<B> loss_;
  MaiaBatch chunk_{.lists_legal = recipe_.mask_illegal_moves};
  Replay replay_;
};

template <Backend B>
void finetune(Maia<B>& model, std::span<const chess::PlayedGame> games, const FinetuneRecipe& recipe,
              std::uint64_t seed, const OnProgress& progress = {}) {
  Finetuner<B> run(model, games, recipe, seed);
  for (Index step = 1; step <= recipe.steps; ++step) {
    run.step();
    if (step % steps_between_reports(model.device()) == 0 || step == recipe.steps)
      report(progress, {"training", step, recipe.steps, run.take_loss()});
  }
}

}  // namespace maniera
