// One player's fine-tuning, from their games to the saved model.
#pragma once

#include "bases.hpp"
#include "finetune_result.hpp"
#include "maniera/tasks/choose_base.hpp"
#include "maniera/tasks/personalise.hpp"
#include "progress_bar.hpp"
#include "run_options.hpp"
#include "selection_options.hpp"

namespace cli {

struct FinetuneSettings {
  std::string recipe_name = "default", learn_from = "auto";
  RecipeOverrides overrides;
  Selection selection;
  Index min_ply = default_min_ply, frozen_depth = 0;
  std::optional<Index> train_games;
  bool random_start = false;
};

class FinetuneRun : FinetuneSettings {
 public:
  FinetuneRun(const FinetuneSettings& settings, RunOptions& options, Device& device, Bases& bases,
              std::vector<chess::PlayedGame> games)
      : FinetuneSettings(settings),
        options_(options),
        device_(device),
        games_digest_(concat(counted(std::ssize(games), "game"), ' ', digest_text(digest(games)))),
        split_(divide(std::move(games))),
        bases_(bases.for_player(split_.train, device.ranks())),
        identity_(options.identity({{"the data", games_digest_},
                                    {"the base", concat(counted(std::ssize(bases_), "model"), ' ',
                                                        digest_text(Bases::digest(bases_)))}})) {}

  /// Whether the model in `out` is what this run would make.
  [[nodiscard]] bool has_made(const io::Path& out) const {
    try {
      return io::load_safetensors(out).text("run") == run_digest();
    } catch (const Error&) {
      return false;
    }
  }

  FinetuneResult make(const std::string& out) {
    options_.check_outputs(out, bases_, device_.ranks());
    Checkpoints checkpoints = options_.open(out, identity_, device_);
    const io::Path chosen = choose_base(device_, bases_, games_for_base(split_), bar_.listener());
    Weights base = io::load_weights(chosen);
    if (Bases::is_official(chosen) && !random_start) {
      base.metadata["license"] = "GPL-3.0";
      std::cerr << io::display(chosen.filename())
                << " is by CSSLab/maia-chess; it and models tuned from it are under GPL-3.0\n";
    }
    const bool base_is_personal = base.metadata.contains("trained_on") && !random_start;
    if (base_is_personal)
      std::cerr << "warning: " << io::display(chosen)
                << " is a personal model; if it has seen these games, the test is not fair\n";
    const TestSet test(split_.test, split_.train, min_ply);
    const TestScores before = test(Maia(device_, base), bar_.listener());
    require(total(before.from_min_ply).positions > 0, "no test game has a move from ply ", min_ply,
            " on; lower --min-ply", selection.min_clock > 0 ? " or --min-clock" : "");

    const Weights start =
        random_start ? Maia(device_, MaiaConfig::of(base), selection.seed).to_weights() : base;
    const FinetuneRecipe recipe = announced_recipe(chosen, split_.train);
    std::string curve;
    const auto note = [&](const Metrics& now) {
      options_.log(now);
      extend_curve(curve, now);
    };
    Personal personal = personalise(device_, start, split_.train, split_.validation, recipe, selection.seed,
                                    min_ply, {bar_.listener(), note, &checkpoints});
    const TestScores after = test(Maia(device_, personal.weights), bar_.listener());

    const bool learns_from_all = personal.blend > 0 && wants_all_games(recipe);
    if (learns_from_all) {
      std::vector<chess::PlayedGame> all = split_.train;
      for (const auto* part : {&split_.validation, &split_.test})
        all.insert(all.end(), part->begin(), part->end());
      const Weights trained = train_watched(device_, start, all, {}, announced_recipe(chosen, all),
                                            selection.seed, min_ply, {bar_.listener(), {}, &checkpoints});
      personal.weights = blend_weights(start, trained, personal.blend);
    }
    Metadata& metadata = personal.weights.metadata;
    metadata.insert({{"base", chosen.filename().string()},
                     {"recipe", recipe_name},
                     {"steps", format_number(recipe.steps)},
                     {"trained_on", learns_from_all || base_is_personal ? "all" : "train"},
                     {"curve", curve},
                     {"run", run_digest()}});
    selection.write_to(metadata);
    if (selection.future) metadata["tested_from"] = format_number(split_.test.front().date);
    if (!base_is_personal)
      metadata["held_out_gain"] =
          fixed(total(after.from_min_ply).accuracy() - total(before.from_min_ply).accuracy(), 4);
    if (base.metadata.contains("license") && !random_start) metadata["license"] = base.text("license");
    if (device_.ranks().is_first()) io::save_safetensors(out, personal.weights);
    checkpoints.remove();
    return {chosen,
            out,
            std::ssize(split_.train),
            std::ssize(split_.validation),
            std::ssize(split_.test),
            min_ply,
            recipe.steps,
            checkpoints.resumed_steps(),
            personal.blend,
            learns_from_all,
            before,
            after};
  }

 private:
  /// Below this, the fifth of the games that is held out is worth more than a model that can be tested again.
  static constexpr Index games_to_spare_some = 1000;

  [[nodiscard]] Split divide(std::vector<chess::PlayedGame> all) const {
    warn_if_clockless(selection, all);
    all = selection.filtered(std::move(all));
    require(all.size() >= 20, "too few games: ", all.size(),
            " are too few to split; give at least 20, and 100 for a gain");
    Split split = selection(std::move(all));
    require(!split.train.empty() && !split.test.empty() &&
                (!split.validation.empty() || recipe_name != "default"),
            "too few games: the split leaves ", split.train.size(), " to train on, ", split.validation.size(),
            " to validate and ", split.test.size(), " to test on; give more, or another --seed");
    if (train_games) keep_training_games(split, *train_games, selection);
    return split;
  }

  [[nodiscard]] Index game_count() const {
    return std::ssize(split_.train) + std::ssize(split_.validation) + std::ssize(split_.test);
  }

  [[nodiscard]] std::string run_digest() const {
    std::uint64_t value = 0;
    for (const auto& [key, text] : identity_) value = hash(value, hash_text(key), hash_text(text));
    return digest_text(value);
  }

  [[nodiscard]] bool wants_all_games(const FinetuneRecipe& recipe) const {
    return learn_from == "all" ||
           (learn_from == "auto" && game_count() < games_to_spare_some && recipe.blends && !train_games);
  }

  [[nodiscard]] FinetuneRecipe announced_recipe(const io::Path& chosen,
                                                std::span<const chess::PlayedGame> train) const {
    FinetuneRecipe recipe = recipe_name == "paper"      ? FinetuneRecipe::paper(overrides)
                            : recipe_name == "one-pass" ? FinetuneRecipe::one_pass(train, overrides)
                                                        : FinetuneRecipe::blended(train, overrides);
    recipe.frozen_depth = frozen_depth;
    recipe.blends &= !random_start;
    std::cerr << "fine-tuning " << (random_start ? "random weights" : io::display(chosen.filename()))
              << " on " << counted(std::ssize(train), "game") << ": " << counted(recipe.steps, "step")
              << " of " << recipe.batch_size << " positions\n";
    return recipe;
  }

  RunOptions& options_;
  Device& device_;
  /// Of the games before the split, so that another --seed is not told as other data.
  std::string games_digest_;
  Split split_;
  std::vector<io::Path> bases_;
  Metadata identity_;
  ProgressBar bar_;
};

}  // namespace cli
