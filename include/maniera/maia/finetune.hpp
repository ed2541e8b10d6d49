// Fine-tunes Maia, or another policy, on one player's games (McIlroy-Young et al., KDD 2022).
#pragma once

#include <span>
#include <utility>

#include "maniera/maia/dataset.hpp"
#include "maniera/maia/evaluate.hpp"
#include "maniera/maia/finetune_recipe.hpp"
#include "maniera/train/training.hpp"

namespace maniera {

/// A PolicyTrainer for chess. The model and the games must outlive it.
template <Backend B, TrainablePolicy Model = Maia<B>>
class Finetuner : public PolicyTrainer<B, Model, PolicyBatch<typename Model::Encoding>> {
  using Trainer = PolicyTrainer<B, Model, PolicyBatch<typename Model::Encoding>>;

 public:
  using Trainer::optimizer, Trainer::paced, Trainer::parameters, Trainer::step, Trainer::take_loss;
  using typename Trainer::Sampler;

  Finetuner(Model& model, Sampler sampler, const FinetuneRecipe& recipe)
      : Trainer(model, std::move(sampler), recipe) {}
  Finetuner(Model& model, std::span<const chess::PlayedGame> games, const FinetuneRecipe& recipe,
            std::uint64_t seed)
      : Trainer(model, Trainer::paced(model.device(), PositionSampler(games, seed), recipe), recipe) {}
};

template <TrainablePolicy Model, class Sampler>
Finetuner(Model&, Sampler, const FinetuneRecipe&) -> Finetuner<BackendOf<Model>, Model>;
template <TrainablePolicy Model>
Finetuner(Model&, std::span<const chess::PlayedGame>, const FinetuneRecipe&,
          std::uint64_t) -> Finetuner<BackendOf<Model>, Model>;

template <class = void, Policy Model>
TrainingPlan watched_plan(const Model& model, Index steps, std::span<const chess::PlayedGame> validation,
                          Index min_ply) {
  return watched_plan(
      steps, [&model, validation, min_ply] { return total(evaluate_games(model, validation, min_ply)); });
}

template <class = void, TrainablePolicy Model>
void finetune(Model& model, std::span<const chess::PlayedGame> games, const FinetuneRecipe& recipe,
              std::uint64_t seed, const OnProgress& progress = {}) {
  Finetuner trainer(model, games, recipe, seed);
  run_training(trainer, {recipe.steps}, {progress});
}

}  // namespace maniera
