// Fine-tunes Maia on one player's games (McIlroy-Young et al., KDD 2022).
#pragma once

#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "maniera/optim/gradient_sum.hpp"
#include "maniera/tasks/dataset.hpp"
#include "maniera/tasks/evaluate.hpp"
#include "maniera/tasks/finetune_recipe.hpp"
#include "maniera/tasks/training.hpp"

namespace maniera {

/// The state of a run, advanced a step at a time. The model and the games must outlive it.
template <Backend B>
class Finetuner {
 public:
  /// Replaces the batch with the samples [first, first + count).
  using Sampler = std::function<void(MaiaBatch&, Index first, Index count)>;

  Finetuner(Maia<B>& model, Sampler sampler, const FinetuneRecipe& recipe)
      : model_(model),
        recipe_(recipe),
        sampler_(std::move(sampler)),
        optimizer_(model.parameters(), recipe.optimizer),
        gradient_sum_(model.parameters()),
        tape_(model.device()),
        loss_(model.device()) {
    require(recipe.batch_size > 0, "the batch size must be positive");
    freeze(recipe.frozen_depth);
  }
  Finetuner(Maia<B>& model, std::span<const chess::PlayedGame> games, const FinetuneRecipe& recipe,
            std::uint64_t seed)
      : Finetuner(model, PositionSampler(games, seed), recipe) {}

  Parameters<B>& parameters() { return model_.parameters(); }
  Optimizer<B>& optimizer() { return optimizer_; }

  /// It does not wait for the device.
  void step() {
    const MemoryAdvice advice(advice_);
    model_.device().repeat(replay_, [this] { compute_step(); });
    loss_.end_step();
  }

  /// The mean policy loss since the last call. It fails if training has diverged.
  double take_loss() { return loss_.take(optimizer_.steps_taken()); }

 private:
  using T = ScalarOf<B>;

  /// Frozen layers are trained like the others, and put back after each step.
  void freeze(Index depth) {
    require(depth <= model_.config().blocks + 1, "cannot freeze ", depth,
            " layers: the model has a stem and ", model_.config().blocks, " blocks");
    for (const Parameter<B>& entry : model_.parameters().entries()) {
      bool frozen = depth > 0 && entry.name.starts_with("stem.");
      for (Index block = 0; block + 1 < depth; ++block)
        frozen |= entry.name.starts_with(concat("blocks.", block, '.'));
      if (!frozen) continue;
      T* copy = frozen_memory_.allocate<T>(entry.tensor.size());
      model_.device().run(op::Combine<T>{.size = entry.tensor.size(), .a = entry.tensor.data, .y = copy});
      restorations_.push_back({.size = entry.tensor.size(), .a = copy, .y = entry.tensor.data});
    }
  }

  /// Ranks take whole groups, and go through them in chunks, so that memory does not grow with the batch.
  void compute_step() {
    const Index size = recipe_.batch_size;
    const Index chunk_size = round_up(model_.device().boards_at_once(), FinetuneRecipe::norm_group);
    const double group_weight = 1 / static_cast<double>(ceil_div(size, FinetuneRecipe::norm_group));
    const auto [begin, end] =
        ranks_of(model_.device()).part_of(size, recipe_.train_batch_norm ? FinetuneRecipe::norm_group : 1);
    for (Index done = begin; done < end; done += chunk_size) {
      sampler_(chunk_, optimizer_.steps_taken() * size + done, std::min(chunk_size, end - done));
      const double share = static_cast<double>(chunk_.size()) / static_cast<double>(size);
      NormMode mode;
      if (recipe_.train_batch_norm)
        mode = {Segments::uniform(chunk_.size(), FinetuneRecipe::norm_group), group_weight};

      tape_.reset();
      const auto output = model_(tape_, chunk_.planes, mode);
      const Var<B> loss = cross_entropy(output.policy, chunk_.moves, chunk_.legal);
      tape_.backward(share * (loss + cross_entropy(output.value, chunk_.results)),
                     done + chunk_size >= end ? gradient_sum_.overlap() : nullptr);
      loss_.add(loss, share);
    }
    gradient_sum_.finish();
    optimizer_.step();
    if (recipe_.train_batch_norm) model_.parameters().update_statistics(FinetuneRecipe::norm_momentum);
    for (const op::Combine<T>& restoration : restorations_) model_.device().run(restoration);
  }

  Maia<B>& model_;
  FinetuneRecipe recipe_;
  std::string advice_ = concat("lower the batch size (--batch-size, now ", recipe_.batch_size, ")");
  Sampler sampler_;
  Optimizer<B> optimizer_;
  GradientSum<B> gradient_sum_;
  Tape<B> tape_;
  RunningLoss<B> loss_;
  MaiaBatch chunk_{.lists_legal = recipe_.mask_illegal_moves};
  Arena frozen_memory_{model_.device().memory(), Index{1} << 20};
  std::vector<op::Combine<T>> restorations_;
  Replay replay_;
};

/// Measures the loss about 50 times, and the validation games 5 times.
template <Backend B>
TrainingPlan watched_plan(const Maia<B>& model, Index steps, std::span<const chess::PlayedGame> validation,
                          Index min_ply) {
  const auto validate = [&model, validation, min_ply](Metrics& metrics) {
    const MoveMatching score = total(evaluate_games(model, validation, min_ply));
    if (score.positions == 0) return;
    metrics.validation_nll = score.nll();
    metrics.validation_accuracy = score.accuracy();
  };
  return {steps, ceil_div(steps, 50), ceil_div(steps, 5), validate};
}

template <Backend B>
void finetune(Maia<B>& model, std::span<const chess::PlayedGame> games, const FinetuneRecipe& recipe,
              std::uint64_t seed, const OnProgress& progress = {}) {
  Finetuner<B> trainer(model, games, recipe, seed);
  run_training(trainer, {recipe.steps}, {progress});
}

}  // namespace maniera
