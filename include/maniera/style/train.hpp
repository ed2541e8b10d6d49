// From a set of players to a calibrated style encoder.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "maniera/maia/finetune.hpp"
#include "maniera/style/base.hpp"
#include "maniera/style/corpus.hpp"
#include "maniera/style/fit_open_scorer.hpp"
#include "maniera/style/fit_scorer.hpp"
#include "maniera/style/trainer.hpp"
#include "maniera/train/training.hpp"

namespace maniera::style {

/// How well the network alone tells the validation players apart, from half of their games against the rest.
struct Validation {
  Index k = 0;
  Index players = 0;
  /// Top-1 of queries of `query_games`.
  double accuracy = 0;
  static constexpr Index query_games = 10;
};

template <Backend B>
Validation validate(Embedder<B>& embedder, std::span<const chess::Player> everyone, const Roster& roster,
                    Index k, Index games_each) {
  std::vector<std::vector<float>> references;
  std::vector<std::pair<Index, std::vector<float>>> queries;
  for (const chess::Player& player : everyone) {
    if (roster.exposure(player.name) != Exposure::validation) continue;
    const Rows vectors = embedder(usable_games(player.games, k, games_each, 0), k);
    if (vectors.count() < 2) continue;
    const std::vector<Index> order = Random(0).choose(vectors.count(), vectors.count());
    const Index half = vectors.count() / 2;
    for (Index first = half; first < vectors.count(); first += Validation::query_games) {
      const Index count = std::min(Validation::query_games, vectors.count() - first);
      queries.emplace_back(references.size(), mean_row(vectors, std::span(order).subspan(first, count)));
    }
    normalise(references.emplace_back(mean_row(vectors, std::span(order).first(half))));
  }
  double right = 0;
  for (const auto& query : queries) {
    const auto best = std::ranges::max_element(
        references, {}, [&](const auto& reference) { return dot(reference, query.second); });
    right += best - references.begin() == query.first;
  }
  return {.k = k, .players = std::ssize(references), .accuracy = right / static_cast<double>(queries.size())};
}

/// Goes on training `base` on both sides' moves in up to 300 games of each player. It is told no names.
template <Backend B>
Weights adapt_base(B& device, const Weights& base, std::span<const chess::Player> players, Index steps,
                   std::uint64_t seed, Supervision supervision = {}) {
  std::vector<chess::PlayedGame> games;
  for (const chess::Player& player : players) {
    for (const chess::PlayedGame* game : usable_games(player.games, 0, 300, seed)) {
      for (const chess::Color side : {chess::white, chess::black}) games.push_back({*game, side});
    }
  }
  Maia<B> model(device, base);
  Finetuner trainer(model, games, FinetuneRecipe::from_scratch(0, {.steps = steps, .rate = 2e-3}), seed);
  // Its losses are of another kind than the encoder's.
  supervision.measured = nullptr;
  run_training(trainer, {steps}, supervision);
  return model.to_weights();
}

struct Trained {
  /// With the roster and the scorers, ready to be saved.
  Weights weights;
  Validation validation;
};

namespace detail {

template <class Stepper, Backend B>
Trained train_network(B& device, const Corpus& corpus, const StyleConfig& config, const Recipe& recipe,
                      const Weights& start, Index validation_k, Index validation_games, std::uint64_t seed,
                      const Supervision& supervision) {
  Trainer<B, Stepper> trainer(device, config, recipe, corpus.training_players(), seed);
  trainer.start_from(start);
  Embedder<B> embedder(device, trainer.network(), config);
  std::optional<Validation> latest;
  const auto validate_now = [&] {
    return validate(embedder, corpus.sample(), corpus.roster(), validation_k, validation_games);
  };
  const auto note = [&](Metrics& metrics) {
    metrics.validation_accuracy = latest.emplace(validate_now()).accuracy;
  };
  run_training(trainer, {.steps = recipe.steps, .validate = note}, supervision);
  return {trainer.encoder_weights(), latest ? *latest : validate_now()};
}

}  // namespace detail

/// Adds to a trained network all that follows it. With a `base` its scores are open-set.
template <Backend B>
void calibrate(B& device, Cpu& host, Weights& weights, const Corpus& corpus,
               const std::optional<Weights>& base, Index budget, std::uint64_t seed,
               const OnProgress& progress = {}) {
  corpus.roster().write_to(weights.metadata);
  const StyleEncoder<B> encoder(device, weights);
  Embedder<B> embedder(device, encoder.network, encoder.config);
  if (base) add_base(weights, *base);
  for (const Index k : {Index{0}, paper_k}) {
    if (!base) {
      const auto scorer = fit_scorer(host, embedder, corpus.training_sample(), corpus.sample(),
                                     corpus.roster(), k, budget, seed, progress);
      if (scorer) scorer->write_to(weights, k);
      continue;
    }
    const Maia<B> predictor(device, *base);
    Observer<B> observer(predictor);
    const auto describe_games = [&](Games games) { return describe(embedder, observer, games, k); };
    const auto scorer = fit_open_scorer(host, describe_games, corpus, k, budget, seed, progress);
    if (scorer) scorer->write_to(weights, k);
  }
}

/// `host` does the statistics. A `base` is a Maia: it is adapted to the training games, starts the tower if
/// there is one, and goes into the encoder.
template <Backend B>
Trained train(B& device, Cpu& host, const Corpus& corpus, const StyleConfig& config, const Recipe& recipe,
              std::uint64_t seed, const Supervision& supervision = {}, std::optional<Weights> base = {}) {
  const std::span<const chess::Player> everyone = corpus.sample();
  const auto can_validate = [&](Index k) {
    return std::ranges::count_if(everyone, [&](const chess::Player& player) {
             return corpus.roster().exposure(player.name) == Exposure::validation &&
                    std::ssize(usable_games(player.games, k, 2 * fewest_games, seed)) == 2 * fewest_games;
           }) >= 2;
  };
  require(can_validate(0), "too few games: at least 2 validation players need ", 2 * fewest_games, " each");
  require(!recipe.muon || recipe.adamw, "Muon goes with AdamW");
  // Measuring a short run should not take longer than the run.
  const Index budget = std::clamp(recipe.steps * recipe.players * recipe.games / (4 * std::ssize(everyone)),
                                  fewest_games, default_max_games);

  const auto start = [&] { return base && config.channels > 0 ? tower_of(*base, config) : Weights(); };
  if (base && recipe.base_steps > 0) {
    start();  // So that a base that does not fit fails before the work.
    base = adapt_base(device, *base, corpus.training_sample(), recipe.base_steps, seed, supervision);
  }
  const auto train_network =
      recipe.muon ? detail::train_network<Muon<B>, B> : detail::train_network<Optimizer<B>, B>;
  Trained trained =
      train_network(device, corpus, config, recipe, start(), can_validate(paper_k) ? paper_k : 0,
                    std::min<Index>(2 * budget, 200), seed, supervision);
  trained.weights.metadata["steps"] = format_number(recipe.steps);
  calibrate(device, host, trained.weights, corpus, base, budget, seed, supervision.progress);
  return trained;
}

}  // namespace maniera::style
