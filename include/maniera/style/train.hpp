// From a set of players to a calibrated style encoder.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "maniera/style/corpus.hpp"
#include "maniera/style/fit_scorer.hpp"
#include "maniera/style/trainer.hpp"
#include "maniera/train/training.hpp"

namespace maniera::style {

/// The paper's "without the opening": the player's first 15 moves are left out.
inline constexpr Index paper_k = 15;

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

struct Trained {
  /// With the roster and the scorers, ready to be saved.
  Weights weights;
  Validation validation;
};

/// `host` does the statistics.
template <Backend B>
Trained train(B& device, Cpu& host, const Corpus& corpus, const StyleConfig& config, const Recipe& recipe,
              std::uint64_t seed, const Supervision& supervision = {}) {
  const std::span<const chess::Player> everyone = corpus.sample();
  const Roster& roster = corpus.roster();
  const auto can_validate = [&](Index k) {
    return std::ranges::count_if(everyone, [&](const chess::Player& player) {
             return roster.exposure(player.name) == Exposure::validation &&
                    std::ssize(usable_games(player.games, k, 2 * fewest_games, seed)) == 2 * fewest_games;
           }) >= 2;
  };
  require(can_validate(0), "too few games: at least 2 validation players need ", 2 * fewest_games, " each");
  const Index validation_k = can_validate(paper_k) ? paper_k : 0;
  // Measuring a short run should not take longer than the run.
  const Index budget = std::clamp(recipe.steps * recipe.players * recipe.games / (4 * std::ssize(everyone)),
                                  fewest_games, default_max_games);

  Trainer<B> trainer(device, config, recipe, corpus.training_players(), seed);
  Embedder<B> embedder(device, trainer.network(), config);
  std::optional<Validation> latest;
  const auto validate_now = [&] {
    return validate(embedder, everyone, roster, validation_k, std::min<Index>(2 * budget, 200));
  };
  const auto note = [&](Metrics& metrics) {
    metrics.validation_accuracy = latest.emplace(validate_now()).accuracy;
  };
  run_training(trainer, {.steps = recipe.steps, .validate = note}, supervision);

  Weights weights = trainer.encoder_weights();
  roster.write_to(weights.metadata);
  weights.metadata["steps"] = format_number(recipe.steps);
  for (const Index k : {Index{0}, paper_k}) {
    const auto scorer = fit_scorer(host, embedder, corpus.training_sample(), everyone, roster, k, budget,
                                   seed, supervision.progress);
    if (scorer) scorer->write_to(weights, k);
  }
  return {std::move(weights), latest ? *latest : validate_now()};
}

}  // namespace maniera::style
