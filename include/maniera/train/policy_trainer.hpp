// Trains a network to predict the moves and the results of games, whichever game they are of.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "maniera/nn/layers.hpp"
#include "maniera/optim/gradient_sum.hpp"
#include "maniera/optim/optimizer.hpp"
#include "maniera/train/move_matching.hpp"
#include "maniera/train/prefetch.hpp"
#include "maniera/train/training.hpp"

namespace maniera {

/// Settings that replace a recipe's own. Its schedule is stretched to fit.
struct RecipeOverrides {
  std::optional<Index> steps{};
  std::optional<Index> batch_size{};
  std::optional<double> rate{};
};

struct PolicyRecipe {
  /// Batch norm in training takes its statistics over this many positions.
  static constexpr Index norm_group = 64;

  Index steps = 0;
  Index batch_size = 0;
  OptimizerOptions optimizer;
  bool train_batch_norm = false;
  bool mask_illegal_moves = false;
  /// Layers that stay as they are: the stem, then residual blocks.
  Index frozen_depth = 0;
  /// The share of the running statistics that a step keeps.
  double norm_momentum = 0.99;
};

/// The state of a run, advanced a step at a time. A batch has `planes` for the model, and for each
/// position one of `moves` and of `results`, and if it `lists_legal`, a row of `legal`; it may have its own
/// policy_loss(), or add to the loss in penalised(). The model gives the logits `policy` or `value` or both,
/// and must outlive the trainer. One without batch norms may say how many boards_at_once() it takes.
template <Backend B, class Model, class BatchOfGame, class Stepper = Optimizer<B>>
class PolicyTrainer {
 public:
  using Batch = BatchOfGame;
  /// Replaces the batch with the samples [first, first + count).
  using Sampler = std::function<void(Batch&, Index first, Index count)>;

  /// `more` goes to the Stepper, after the parameters and the optimiser's options.
  template <class... More>
  PolicyTrainer(Model& model, Sampler sampler, const PolicyRecipe& recipe, const More&... more)
      : model_(model),
        recipe_(recipe),
        sampler_(std::move(sampler)),
        optimizer_(model.parameters(), recipe.optimizer, more...),
        gradient_sum_(model.parameters()),
        tape_(model.device()),
        loss_(model.device()) {
    require(recipe.batch_size > 0, "the batch size must be positive");
    chunk_.lists_legal = recipe.mask_illegal_moves;
    freeze(recipe.frozen_depth);
  }

  /// On a GPU, has copies of `sampler` work ahead on other threads.
  template <class PureSampler>
  static Sampler paced(B& device, PureSampler sampler, const PolicyRecipe& recipe) {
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
  Stepper& optimizer() { return optimizer_; }

  /// It does not wait for the device.
  void step() {
    const MemoryAdvice advice(advice_);
    if constexpr (requires { Stepper::steps_differ; }) {
      compute_step();
    } else {
      model_.device().repeat(replay_, [this] { compute_step(); });
    }
    loss_.end_step();
  }

  /// The mean loss of the policy, or else of the value, since the last call. It fails if training has
  /// diverged.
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
    if (chunk_.legal.empty() || model_.device().is_asynchronous()) return {};
    const Index moves = std::ssize(chunk_.legal) / chunk_.size();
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
    if constexpr (requires { model_(tape_, chunk_.planes, mode, op::Wanted{}); }) {
      return model_(tape_, chunk_.planes, mode, legal_moves());
    } else if constexpr (requires { model_(tape_, chunk_.planes, mode); }) {
      return model_(tape_, chunk_.planes, mode);
    } else {
      return model_(tape_, chunk_.planes);
    }
  }

  Var<B> policy_loss(const Var<B>& logits) const {
    if constexpr (requires { chunk_.policy_loss(logits); }) {
      return chunk_.policy_loss(logits);
    } else {
      return cross_entropy(logits, chunk_.moves, chunk_.legal);
    }
  }

  static Index chunk_size_of(const Model& model) {
    if constexpr (requires { model.boards_at_once(); }) {
      return model.boards_at_once();
    } else {
      return round_up(model.device().boards_at_once(), PolicyRecipe::norm_group);
    }
  }

  /// Ranks take whole groups, and go through them in chunks, so that memory does not grow with the batch.
  void compute_step() {
    const Index size = recipe_.batch_size;
    const Index chunk_size = chunk_size_of(model_);
    const double group_weight = 1 / static_cast<double>(ceil_div(size, PolicyRecipe::norm_group));
    const auto [begin, end] =
        ranks_of(model_.device()).part_of(size, recipe_.train_batch_norm ? PolicyRecipe::norm_group : 1);
    for (Index done = begin; done < end; done += chunk_size) {
      sampler_(chunk_, optimizer_.steps_taken() * size + done, std::min(chunk_size, end - done));
      const double share = static_cast<double>(chunk_.size()) / static_cast<double>(size);
      NormMode mode;
      if (recipe_.train_batch_norm)
        mode = {Segments::uniform(chunk_.size(), PolicyRecipe::norm_group), group_weight};

      tape_.reset();
      const auto output = forward(mode);
      const Var<B> loss =
          output.policy ? policy_loss(output.policy) : cross_entropy(output.value, chunk_.results);
      Var<B> all = output.policy && output.value ? loss + cross_entropy(output.value, chunk_.results) : loss;
      if constexpr (requires { chunk_.penalised(all, output.policy); })
        all = chunk_.penalised(all, output.policy);
      tape_.backward(all, tape_.number(share).data(),
                     done + chunk_size >= end ? gradient_sum_.overlap() : nullptr);
      loss_.add(loss, share);
    }
    gradient_sum_.finish();
    if (recipe_.train_batch_norm) model_.parameters().update_statistics(recipe_.norm_momentum);
    optimizer_.step();
  }

  Model& model_;
  PolicyRecipe recipe_;
  std::string advice_ =
      concat("lower the batch size (", Setting{"batch_size"}, ", now ", recipe_.batch_size, ")");
  Sampler sampler_;
  Stepper optimizer_;
  GradientSum<B> gradient_sum_;
  Tape<B> tape_;
  RunningLoss<B> loss_;
  Batch chunk_{};
  std::vector<std::int32_t> legal_starts_, legal_indices_;
  std::unique_ptr<Parameters<B>, Thaw> frozen_;
  Replay replay_;
};

/// Measures the loss about 50 times, and the validation games 5 times.
inline TrainingPlan watched_plan(Index steps, std::function<MoveMatching()> score_validation) {
  const auto validate = [score_validation = std::move(score_validation)](Metrics& metrics) {
    const MoveMatching score = score_validation();
    if (score.positions == 0) return;
    metrics.validation_nll = score.nll();
    metrics.validation_accuracy = score.accuracy();
  };
  return {steps, ceil_div(steps, 50), ceil_div(steps, 5), validate};
}

}  // namespace maniera
