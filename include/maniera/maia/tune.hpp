// The fine-tuning pipeline, from a base and split games to a tested personal model that records its origin.
// It reads no files; finetune_player.hpp adds those.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "maniera/maia/fit_rating.hpp"
#include "maniera/maia/learner.hpp"
#include "maniera/maia/personalise.hpp"
#include "maniera/maia/provenance.hpp"

namespace maniera {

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
  const bool base_saw_test = (is_personal(base) || base.has_part(adapter::pool)) &&
                             (!base.metadata.contains(trained_games_key) || of_base.count(split.test) > 0);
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
  if (report.adapter.is_demanded()) metadata["adapter"] = report.adapter.name();
}

}  // namespace detail

/// `base_file` is the name under which the model records its base, or empty. `teacher` is from
/// choose_teacher(); one that the base has already is taken in its place.
template <Backend B, TunablePolicy Model = Maia<B>>
Tuned tune(B& device, Weights base, const std::string& base_file, const Split& split,
           const TuneOptions& options, const Supervision& supervision = {}, Weights teacher = {}) {
  options.check();
  precondition(HasPersona<Model> || options.search_depth.value_or(0) == 0,
               "a search needs a model that has a persona()");
  const bool is_rating_alone = options.adapter.kind == AdapterChoice::rating;
  require(TakesRatings<Model> || !is_rating_alone, base.source,
          " takes no rating, so there is none to fit; Maia-3 does");
  if (is_rating_alone && (options.overrides.steps || options.overrides.rate || options.overrides.batch_size))
    tell(supervision.note,
         "fitting only the rating takes no steps, so the settings of training have no effect");
  const std::string base_name = base_file.empty() ? base.source : printable(base_file);
  const std::uint64_t seed = options.selection.seed;
  if (!options.random_start && is_official_maia(base)) {
    base.metadata["license"] = OfficialMaia::license;
    tell(supervision.note, base_name, " is by CSSLab/maia-chess; it and models tuned from it are under ",
         OfficialMaia::license);
  }
  if (TakesRatings<Model> && !options.random_start && base.metadata.contains("license"))
    tell(supervision.note, "treat ", base_name, " and models tuned from it as under ",
         printable(base.text("license")));
  if (!options.random_start && is_personal(base))
    tell(supervision.note, "the base ", base.source, " is a personal model",
         base.has_part(persona::book) && options.adds_persona()
             ? "; its book and its pace go on, so it should be the same player's"
             : "");
  if (!options.random_start) note_seen_games(base, split.test, supervision.note);
  const std::string base_checksum = checksum_of_values(base);
  TuneReport report{std::ssize(split.train), std::ssize(split.validation), std::ssize(split.test)};
  const bool adds_persona = HasPersona<Model> && options.adds_persona();
  if (base.has_part(persona::teacher)) teacher = base.part(persona::teacher);
  if (!adds_persona || !options.wants_teacher()) teacher = {};
  report.teachers = std::ranges::count_if(
      teacher.metadata, [](const auto& entry) { return entry.first.ends_with(".exponent"); });
  require(report.teachers > 0 || options.teacher != TuneOptions::Teacher::distil,
          "there is no teacher to distil; give ", Setting{"base", "as the base"},
          " a folder of several general models");
  report.adapter = options.adapter_for(base, std::ssize(split.train));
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
    Model model(device, base.without(persona::all));
    model.parameters().initialise(seed);
    base = model.to_weights();
  }
  Weights network = base.without(persona::all).without(adapter::all);
  if constexpr (TakesRatings<Model>) {
    const std::span<const chess::PlayedGame> validation =
        adds_persona ? split.validation : std::span<const chess::PlayedGame>();
    const RatingScale scale =
        players_scale<B, Model>(device, network, split.train, validation,
                                ranks_of(device).size() == 1 ? supervision.progress : nullptr);
    scale.write_to(network.metadata);
    if (latest_rating(split.train) == 0)
      tell(supervision.note, "the games give no rating, so the model takes ", scale.usual);
    report.rating = scale.usual;
    report.rating_offset = scale.offset;
  }
  Supervision unwatched = supervision;
  unwatched.measured = {};
  const detail::Learner<B, Model> learner{device, base, network, teacher, options, report.adapter, unwatched};
  const auto announced_recipe = [&](std::span<const chess::PlayedGame> games) {
    FinetuneRecipe recipe =
        TakesRatings<Model> ? options.careful_recipe_for(games) : options.recipe_for(games);
    tell(supervision.note, "fine-tuning ", options.random_start ? "random weights" : base_name, " on ",
         count_of(std::ssize(games), "game"), ": ", count_of(recipe.steps, "step"), " of ", recipe.batch_size,
         " positions");
    return recipe;
  };
  const FinetuneRecipe recipe = is_rating_alone ? FinetuneRecipe() : announced_recipe(split.train);
  std::string curve;
  Supervision watched = supervision;
  watched.measured = [&](const Metrics& now) {
    if (supervision.measured) supervision.measured(now);
    append_to_curve(curve, now);
  };
  auto [weights, blend] =
      is_rating_alone ? Personal{Model(device, network).to_weights(), 0}
                      : personalise<B, Model>(device, learner.start(split.train), split.train,
                                              split.validation, recipe, seed, options.min_ply, watched);
  if (blend == 0) weights = blend_weights(learner.start({}), std::move(weights), 0);
  if (adds_persona) {
    weights = learner.taught(std::move(weights), split.train);
    learner.complete(weights, split, test_set, report);
  } else {
    report.after = test(weights);
  }
  report.steps = recipe.steps;
  report.blend = blend;

  report.learnt_from_all = (blend > 0 || adds_persona) && options.learn_from == TuneOptions::all;
  if (report.learnt_from_all && blend > 0) {
    const std::vector<chess::PlayedGame> all = split.all();
    const Weights start = learner.start(all);
    Weights again = blend_weights(start,
                                  train_watched<B, Model>(device, start, all, {}, announced_recipe(all), seed,
                                                          options.min_ply, unwatched),
                                  blend);
    weights.tensors = (adds_persona ? learner.taught(std::move(again), all) : std::move(again)).tensors;
  }
  if (report.learnt_from_all && adds_persona)
    weights.metadata[persona::book_counts] = learner.book(split.all()).text();
  for (const auto& [key, value] : teacher.metadata) {
    if (key.ends_with(".license")) weights.metadata["license"] = value;
  }
  Tuned tuned{std::move(weights), std::move(report)};
  tuned.weights.metadata["curve"] = curve;
  if (!base_file.empty()) tuned.weights.metadata["base"] = base_file;
  tuned.weights.metadata["base_checksum"] = base_checksum;
  detail::record_origin(tuned, base, split, options);
  return tuned;
}

}  // namespace maniera
