// From a set of players to a calibrated style encoder.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "maniera/tasks/style/fit_scorer.hpp"
#include "maniera/tasks/style/trainer.hpp"

namespace maniera::style {

/// The paper's "without the opening": the player's first 15 moves are left out.
inline constexpr Index paper_k = 15;

/// How well the network alone tells the validation players apart, from half of their games against the rest.
struct Validation {
  Index step = 0;
  /// The mean training loss since the last validation.
  double loss = 0;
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

struct TrainingListeners {
  OnProgress progress{};
  std::function<void(const Validation&)> validated{};
};

/// The encoder's weights with its roster and scorers, ready to be saved. `host` does the statistics.
template <Backend B>
Weights train(B& device, Cpu& host, std::span<const chess::Player> everyone, const Roster& roster,
              const StyleConfig& config, const Recipe& recipe, std::uint64_t seed,
              const TrainingListeners& listeners = {}) {
  constexpr Index steps_between_validations = 1000;
  const std::vector<chess::Player> training_set = roster.training_set(everyone);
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

  Trainer<B> trainer(device, config, recipe, training_set, seed);
  Embedder<B> embedder(device, trainer.network(), config);
  double loss_sum = 0;
  for (Index step = 1, reported = 0; step <= recipe.steps; ++step) {
    trainer.step();
    if (step % steps_between_reports(device) != 0 && step != recipe.steps) continue;
    const double loss = trainer.take_loss();
    loss_sum += loss * static_cast<double>(step - std::exchange(reported, step));
    report(listeners.progress, {"training", step, recipe.steps, loss});
    if (!listeners.validated || (step % steps_between_validations != 0 && step != recipe.steps)) continue;
    Validation validation =
        validate(embedder, everyone, roster, validation_k, std::min<Index>(2 * budget, 200));
    validation.step = step;
    validation.loss =
        std::exchange(loss_sum, 0) / static_cast<double>((step - 1) % steps_between_validations + 1);
    listeners.validated(validation);
  }

  Weights weights = trainer.encoder_weights();
  roster.write_to(weights.metadata);
  weights.metadata["steps"] = format_number(recipe.steps);
  for (const Index k : {Index{0}, paper_k}) {
    const auto scorer =
        fit_scorer(host, embedder, training_set, everyone, roster, k, budget, seed, listeners.progress);
    if (scorer) scorer->write_to(weights, k);
  }
  return weights;
}

}  // namespace maniera::style
