// Fine-tunes Maia on one player's games (McIlroy-Young et al., KDD 2022).
#pragma once

#include <span>
#include <string>
#include <vector>

#include "maniera/models/maia.hpp"
#include "maniera/tasks/dataset.hpp"
#include "maniera/tasks/finetune_recipe.hpp"
#include "maniera/tasks/progress.hpp"
#include "maniera/tasks/running_loss.hpp"

namespace maniera {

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
    freeze(recipe.frozen_depth);
  }

  /// It does not wait for the device.
  void step() {
    const MemoryAdvice advice(advice_);
    model_.device().repeat(replay_, [this] { compute_step(); });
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
    for (const op::Combine<T>& restoration : restorations_) model_.device().run(restoration);
  }

  Maia<B>& model_;
  FinetuneRecipe recipe_;
  std::string advice_ = concat("lower the batch size (--batch-size, now ", recipe_.batch_size, ")");
  PositionSampler sampler_;
  Optimizer<B> optimizer_;
  Tape<B> tape_;
  RunningLoss<B> loss_;
  MaiaBatch chunk_{.lists_legal = recipe_.mask_illegal_moves};
  Arena frozen_memory_{model_.device().memory(), Index{1} << 20};
  std::vector<op::Combine<T>> restorations_;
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
