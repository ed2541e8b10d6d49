// Fine-tunes Maia, or another policy, on one player's games (McIlroy-Young et al., KDD 2022).
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "maniera/maia/dataset.hpp"
#include "maniera/maia/evaluate.hpp"
#include "maniera/maia/finetune_recipe.hpp"
#include "maniera/optim/gradient_sum.hpp"
#include "maniera/train/prefetch.hpp"
#include "maniera/train/training.hpp"

namespace maniera {

/// The state of a run, advanced a step at a time. The model and the games must outlive it.
template <Backend B, TrainablePolicy Model = Maia<B>>
class Finetuner {
 public:
  using Batch = PolicyBatch<typename Model::Encoding>;
  /// Replaces the batch with the samples [first, first + count).
  using Sampler = std::function<void(Batch&, Index first, Index count)>;

  Finetuner(Model& model, Sampler sampler, const FinetuneRecipe& recipe)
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
  Finetuner(Model& model, std::span<const chess::PlayedGame> games, const FinetuneRecipe& recipe,
            std::uint64_t seed)
      : Finetuner(model, paced(model.device(), PositionSampler(games, seed), recipe), recipe) {}

  /// On a GPU, has copies of `sampler` work ahead on other threads.
  template <class PureSampler>
  static Sampler paced(B& device, PureSampler sampler, const FinetuneRecipe& recipe) {
    if (!device.is_asynchronous()) return sampler;
    if constexpr (requires { sampler.keep_positions(); }) sampler.keep_positions();
    // A step in several chunks is long enough for the host to keep up.
    if (recipe.batch_size > device.boards_at_once()) return sampler;
    using Item = std::pair<PureSampler, Batch>;
    const auto ahead = std::make_shared<Prefetch<Item>>(Item(sampler, {}), recipe.batch_size,
                                                        std::min(system::usable_threads() - 1, 8));
    return [ahead](Batch& batch, Index first, Index count) {
      const auto plan = [count, lists_legal = batch.lists_legal](Index start) {
        return [=](Item& item) {
          item.second.lists_legal = lists_legal;
          item.first(item.second, start, count);
        };
      };
      std::swap(batch, ahead->take(first, plan).second);
    };
  }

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

  /// Thaws what this run froze, when it ends.
  struct Thaw {
    std::vector<std::string> names;

    void operator()(Parameters<B>* parameters) const {
      for (const std::string& name : names) parameters->unfreeze(name);
    }
  };

  void freeze(Index depth) {
    std::vector<std::string> names;
    for (Index layer = 0; layer < depth; ++layer) {
      const std::string prefix = layer == 0 ? "stem." : concat("blocks.", layer - 1, '.');
      bool exists = false;
      for (const Parameter<B>& entry : parameters().entries()) {
        exists |= entry.name.starts_with(prefix);
        if (entry.name.starts_with(prefix) && !entry.frozen) names.push_back(entry.name);
      }
      require(exists, "cannot freeze ", depth, " layers: the model has ",
              layer == 0 ? "no stem" : concat("a stem and ", layer - 1, " blocks"));
    }
    for (const std::string& name : names) parameters().freeze(name);
    frozen_ = {&parameters(), Thaw{std::move(names)}};
  }

  /// Lists what the chunk's mask allows. A GPU does not need it, and its host has no time for it.
  op::Wanted legal_moves() {
    constexpr Index moves = Model::Encoding::moves;
    if (std::ssize(chunk_.legal) != chunk_.size() * moves || model_.device().is_asynchronous()) return {};
    legal_starts_.assign(1, 0);
    legal_indices_.clear();
    legal_indices_.reserve(64 * chunk_.size());
    for (Index row = 0; row < chunk_.size(); ++row) {
      const std::string_view mask(reinterpret_cast<const char*>(&chunk_.legal[row * moves]), moves);
      for (auto at = mask.find_first_not_of('\0'); at != std::string_view::npos;
           at = mask.find_first_not_of('\0', at + 1))
        legal_indices_.push_back(static_cast<std::int32_t>(at));
      legal_starts_.push_back(static_cast<std::int32_t>(legal_indices_.size()));
    }
    return {legal_starts_.data(), legal_indices_.data()};
  }

  auto forward(const NormMode& mode) {
    if constexpr (TakesLegalMoves<Model>) {
      return model_(tape_, chunk_.planes, mode, legal_moves());
    } else if constexpr (requires { model_(tape_, chunk_.planes, mode); }) {
      return model_(tape_, chunk_.planes, mode);
    } else {
      return model_(tape_, chunk_.planes);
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
      const auto output = forward(mode);
      const Var<B> loss = cross_entropy(output.policy, chunk_.moves, chunk_.legal);
      const Var<B> both = loss + cross_entropy(output.value, chunk_.results);
      tape_.backward(both, tape_.number(share).data(),
                     done + chunk_size >= end ? gradient_sum_.overlap() : nullptr);
      loss_.add(loss, share);
    }
    gradient_sum_.finish();
    if (recipe_.train_batch_norm) model_.parameters().update_statistics(FinetuneRecipe::norm_momentum);
    optimizer_.step();
  }

  Model& model_;
  FinetuneRecipe recipe_;
  std::string advice_ =
      concat("lower the batch size (", Setting{"batch_size"}, ", now ", recipe_.batch_size, ")");
  Sampler sampler_;
  Optimizer<B> optimizer_;
  GradientSum<B> gradient_sum_;
  Tape<B> tape_;
  RunningLoss<B> loss_;
  Batch chunk_{.lists_legal = recipe_.mask_illegal_moves};
  std::vector<std::int32_t> legal_starts_, legal_indices_;
  std::unique_ptr<Parameters<B>, Thaw> frozen_;
  Replay replay_;
};

template <TrainablePolicy Model, class Sampler>
Finetuner(Model&, Sampler, const FinetuneRecipe&) -> Finetuner<BackendOf<Model>, Model>;
template <TrainablePolicy Model>
Finetuner(Model&, std::span<const chess::PlayedGame>, const FinetuneRecipe&,
          std::uint64_t) -> Finetuner<BackendOf<Model>, Model>;

/// Measures the loss about 50 times, and the validation games 5 times.
template <class = void, Policy Model>
TrainingPlan watched_plan(const Model& model, Index steps, std::span<const chess::PlayedGame> validation,
                          Index min_ply) {
  const auto validate = [&model, validation, min_ply](Metrics& metrics) {
    const MoveMatching score = total(evaluate_games(model, validation, min_ply));
    if (score.positions == 0) return;
    metrics.validation_nll = score.nll();
    metrics.validation_accuracy = score.accuracy();
  };
  return {steps, ceil_div(steps, 50), ceil_div(steps, 5), validate};
}

template <class = void, TrainablePolicy Model>
void finetune(Model& model, std::span<const chess::PlayedGame> games, const FinetuneRecipe& recipe,
              std::uint64_t seed, const OnProgress& progress = {}) {
  Finetuner trainer(model, games, recipe, seed);
  run_training(trainer, {recipe.steps}, {progress});
}

}  // namespace maniera
