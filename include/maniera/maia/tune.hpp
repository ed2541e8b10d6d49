// The fine-tuning pipeline, from a base and split games to a tested personal model that records its origin.
// It reads no files; finetune_player.hpp adds those.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "maniera/backend/in_fp32.hpp"
#include "maniera/maia/personalise.hpp"
#include "maniera/maia/provenance.hpp"
#include "maniera/maia/selection.hpp"

namespace maniera {

struct TuneOptions {
  enum Recipe : std::uint8_t { blended, one_pass, paper };
  /// The saved model's games. `automatic` is `train`, so that the model can be tested again.
  enum LearnFrom : std::uint8_t { automatic, train, all };

  Recipe recipe = blended;
  LearnFrom learn_from = automatic;
  RecipeOverrides overrides{};
  Selection selection{};
  /// Test moves are scored from this ply on.
  Index min_ply = default_min_ply;
  /// Layers that stay as they are: the stem, then blocks.
  Index frozen_depth = 0;
  /// Train on at most this many.
  std::optional<Index> train_games{};
  /// Takes only the base's sizes.
  bool random_start = false;

  [[nodiscard]] const char* recipe_name() const { return std::array{"default", "one-pass", "paper"}[recipe]; }

  [[nodiscard]] Split split(std::vector<chess::PlayedGame> games) const {
    precondition(!train_games || (*train_games > 0 && learn_from != all), Setting{"train_games"},
                 " must be positive, and excludes learning from all the games");
    Split parts = selection(std::move(games));
    ensure_scored_game(parts, parts.test, min_ply, selection);
    if (recipe == blended) ensure_scored_game(parts, parts.validation, min_ply, selection);
    require(!parts.train.empty() && !parts.test.empty() && (!parts.validation.empty() || recipe != blended),
            "too few games: the split leaves ", parts.train.size(), " to train on, ", parts.validation.size(),
            " to validate and ", parts.test.size(), " to test on; give more, or another ", Setting{"seed"});
    if (train_games) keep_training_games(parts, *train_games, selection);
    return parts;
  }

  [[nodiscard]] FinetuneRecipe recipe_for(std::span<const chess::PlayedGame> games) const {
    precondition(overrides.steps.value_or(1) > 0 && overrides.batch_size.value_or(1) > 0 &&
                     overrides.rate.value_or(1) > 0,
                 "the steps, the batch size and the rate must be positive");
    precondition(frozen_depth == 0 || !random_start, "random weights cannot be frozen");
    FinetuneRecipe chosen = recipe == paper      ? FinetuneRecipe::paper(overrides)
                            : recipe == one_pass ? FinetuneRecipe::one_pass(games, overrides)
                                                 : FinetuneRecipe::blended(games, overrides);
    chosen.frozen_depth = frozen_depth;
    chosen.blends &= !random_start;
    return chosen;
  }
};

/// What a run did, and the scores on the test games of the base and of the model that had not seen them.
struct TuneReport {
  Index train_games = 0, validation_games = 0, test_games = 0;
  Index steps = 0;
  /// As in Personal.
  double blend = 0;
  /// Whether the model was then trained again, on the held-out games too.
  bool learnt_from_all = false;
  TestScores before{}, after{};

  /// From min_ply on.
  [[nodiscard]] Gain gain() const { return gain_over_games(before.from_min_ply, after.from_min_ply); }
};

struct Tuned {
  Weights weights;
  TuneReport report;
};

namespace detail {

/// A model has seen its base's games too. Of a population's, only the player's own are worth listing.
inline void record_games(Tuned& tuned, const Weights& base, const GameSet& of_base, const Split& split) {
  GameSet trained = is_personal(base) ? of_base : GameSet();
  trained.add(split.train);
  for (const auto* part : {&split.validation, &split.test}) {
    for (const chess::PlayedGame& game : *part) {
      if (tuned.report.learnt_from_all || of_base.contains(game)) trained.add({&game, 1});
    }
  }
  Metadata& metadata = tuned.weights.metadata;
  metadata[trained_games_key] = trained.text();
  metadata["validation_games"] = GameSet(split.validation).text();
  metadata["test_games"] = GameSet(split.test).text();
}

inline void record_origin(Tuned& tuned, const Weights& base, const Split& split, const TuneOptions& options) {
  Metadata& metadata = tuned.weights.metadata;
  const TuneReport& report = tuned.report;
  const GameSet of_base(base);
  const bool base_saw_test =
      is_personal(base) && (!base.metadata.contains(trained_games_key) || of_base.count(split.test) > 0);
  record_games(tuned, base, of_base, split);
  metadata["recipe"] = options.recipe_name();
  metadata["steps"] = format_number(report.steps);
  metadata["trained_on"] = report.learnt_from_all || base_saw_test ? "all" : "train";
  options.selection.write_to(metadata);
  if (options.selection.future) metadata["tested_from"] = format_number(split.test.front().date);
  if (!base_saw_test)
    metadata["held_out_gain"] = with_decimals(
        total(report.after.from_min_ply).accuracy() - total(report.before.from_min_ply).accuracy(), 4);
  if (base.metadata.contains("license")) metadata["license"] = base.text("license");
}

}  // namespace detail

/// `base_file` is the name under which the model records its base, or empty.
template <Backend B, TunablePolicy Model = Maia<B>>
Tuned tune(B& device, Weights base, const std::string& base_file, const Split& split,
           const TuneOptions& options, const Supervision& supervision = {}) {
  const std::string base_name = base_file.empty() ? base.source : printable(base_file);
  const std::uint64_t seed = options.selection.seed;
  if (!options.random_start && is_official_maia(base)) {
    base.metadata["license"] = OfficialMaia::license;
    tell(supervision.note, base_name, " is by CSSLab/maia-chess; it and models tuned from it are under ",
         OfficialMaia::license);
  }
  if (!options.random_start && is_personal(base))
    tell(supervision.note, "the base ", base.source, " is a personal model");
  if (!options.random_start) note_seen_games(base, split.test, supervision.note);
  const std::string base_checksum = checksum_of_values(base);
  TuneReport report{std::ssize(split.train), std::ssize(split.validation), std::ssize(split.test)};
  const TestSet test_set(split.test, split.train, options.min_ply);
  const auto test = [&](const Weights& tested) {
    const InFp32 exact(device);  // So that `evaluate` and `report` find the same.
    return test_set(Model(device, tested), supervision.progress);
  };
  report.before = test(base);
  require(total(report.before.from_min_ply).positions > 0, "no test game has a move from ply ",
          options.min_ply, " on; lower ", Setting{"min_ply"},
          options.selection.min_clock > 0 ? concat(" or ", Setting{"min_clock"}) : "");

  if (options.random_start) {
    Model model(device, base);
    model.parameters().initialise(seed);
    base = model.to_weights();
  }
  const auto announced_recipe = [&](std::span<const chess::PlayedGame> games) {
    FinetuneRecipe recipe = options.recipe_for(games);
    tell(supervision.note, "fine-tuning ", options.random_start ? "random weights" : base_name, " on ",
         count_of(std::ssize(games), "game"), ": ", count_of(recipe.steps, "step"), " of ", recipe.batch_size,
         " positions");
    return recipe;
  };
  const FinetuneRecipe recipe = announced_recipe(split.train);
  std::string curve;
  Supervision watched = supervision;
  watched.measured = [&](const Metrics& now) {
    if (supervision.measured) supervision.measured(now);
    append_to_curve(curve, now);
  };
  auto [weights, blend] = personalise<B, Model>(device, base, split.train, split.validation, recipe, seed,
                                                options.min_ply, watched);
  report.after = test(weights);
  report.steps = recipe.steps;
  report.blend = blend;

  report.learnt_from_all = blend > 0 && options.learn_from == TuneOptions::all;
  if (report.learnt_from_all) {
    std::vector<chess::PlayedGame> all = split.train;
    for (const auto* part : {&split.validation, &split.test})
      all.insert(all.end(), part->begin(), part->end());
    watched.measured = {};
    weights = blend_weights(
        base,
        train_watched<B, Model>(device, base, all, {}, announced_recipe(all), seed, options.min_ply, watched),
        blend);
  }
  Tuned tuned{std::move(weights), std::move(report)};
  tuned.weights.metadata["curve"] = curve;
  if (!base_file.empty()) tuned.weights.metadata["base"] = base_file;
  tuned.weights.metadata["base_checksum"] = base_checksum;
  detail::record_origin(tuned, base, split, options);
  return tuned;
}

}  // namespace maniera
