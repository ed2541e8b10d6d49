// maniera finetune: from a player's games to a personal Maia.
#include "finetune_result.hpp"
#include "maniera/tasks/choose_base.hpp"
#include "maniera/tasks/personalise.hpp"
#include "metrics_log.hpp"
#include "progress_bar.hpp"
#include "selection_options.hpp"

namespace cli {
namespace {

struct FinetuneCommand {
  /// Below this, the fifth of the games that is held out is worth more than a model that can be tested again.
  static constexpr std::size_t games_to_spare_some = 1000;

  PlayerGames games;
  std::string base, out, recipe_name = "default", split_name = "random", learn_from = "auto";
  RecipeOverrides overrides;
  Selection selection;
  Index min_ply = default_min_ply, frozen_depth = 0;
  std::optional<Index> train_games;
  bool random_start = false;
  MetricsLog metrics;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    const auto add_word = [&](const char* flag, std::string& target, const std::vector<std::string>& words,
                              const char* help) {
      app.add_option(flag, target, help)->check(CLI::IsMember(words))->capture_default_str();
    };
    games.declare(app);
    app.add_option("--base", base, "The model to start from, or a folder to pick the nearest from")
        ->required();
    app.add_option("--out", out, "Where to save the personal model (.safetensors)")->required();
    add_word("--recipe", recipe_name, {"default", "one-pass", "paper"}, "How to train");
    add_word("--split", split_name, {"random", "future"}, "Which games to hold out: any, or the latest");
    add_word("--learn-from", learn_from, {"auto", "train", "all"},
             "The saved model's games; auto is all for the default recipe below 1,000 games");
    add_filters(app, selection);
    add_count(app, "--train-games", train_games, 1, "Train on at most this many games");
    add_count(app, "--steps", overrides.steps, 1, "Steps, in place of the recipe's");
    add_count(app, "--batch-size", overrides.batch_size, 1, "Positions in a step, in place of the recipe's");
    add_number(app, "--rate", overrides.rate, 1e-12, 10.0, "Peak learning rate, in place of the recipe's");
    CLI::Option* freeze = add_count(app, "--freeze", frozen_depth, 0,
                                    "Leave this many layers as they are: the stem, then blocks");
    app.add_flag("--random-start", random_start, "Take only the base's sizes, and start from random weights")
        ->excludes(freeze);
    add_count(app, "--min-ply", min_ply, 0, "Score test moves from this ply on");
    metrics.declare(app);
    compute.declare(app);
  }

  void run() {
    Device device = compute.open_device();
    const std::vector<io::Path> candidates = base_candidates();
    require(!out.ends_with(".gz") && !out.ends_with(".pb"),
            "end --out in .safetensors; `maniera export` converts that for lc0");
    for (const std::vector<io::Path>& inputs : {io::game_files(games.inputs.paths()), candidates}) {
      io::check_output(out, inputs);
      metrics.check(out, inputs);
    }
    const Split split = read_split();

    ProgressBar bar;
    const io::Path chosen = choose_base(device, candidates, games_for_base(split), bar.listener());
    const Weights base_weights = io::load_weights(chosen);
    const bool base_is_personal = base_weights.metadata.contains("trained_on") && !random_start;
    if (base_is_personal)
      std::cerr << "warning: " << io::display(chosen)
                << " is a personal model; if it has seen these games, the test is not fair\n";
    const TestSet test(split.test, split.train, min_ply);
    const TestScores before = test(Maia(device, base_weights), bar.listener());
    require(total(before.from_min_ply).positions > 0, "no test game has a move from ply ", min_ply,
            " on; lower --min-ply", selection.min_clock > 0 ? " or --min-clock" : "");

    const Weights start =
        random_start ? Maia(device, MaiaConfig::of(base_weights), compute.seed).to_weights() : base_weights;
    const FinetuneRecipe recipe = announced_recipe(chosen, split.train);
    std::string curve;
    Personal personal = personalise(device, start, split.train, split.validation, recipe, compute.seed,
                                    min_ply, {bar.listener(), [&](const Metrics& now) { note(now, curve); }});
    const TestScores after = test(Maia(device, personal.weights), bar.listener());

    const bool learns_from_all = personal.blend > 0 && wants_all_games(split, recipe);
    if (learns_from_all) {
      std::vector<chess::PlayedGame> all = split.train;
      for (const auto* part : {&split.validation, &split.test})
        all.insert(all.end(), part->begin(), part->end());
      const Weights trained = train_watched(device, start, all, {}, announced_recipe(chosen, all),
                                            compute.seed, min_ply, {bar.listener()});
      personal.weights = blend_weights(start, trained, personal.blend);
    }
    Metadata& metadata = personal.weights.metadata;
    metadata.insert({{"base", chosen.filename().string()},
                     {"recipe", recipe_name},
                     {"steps", format_number(recipe.steps)},
                     {"trained_on", learns_from_all || base_is_personal ? "all" : "train"},
                     {"curve", curve}});
    selection.write_to(metadata);
    if (selection.future) metadata["tested_from"] = format_number(split.test.front().date);
    if (!base_is_personal)
      metadata["held_out_gain"] =
          fixed(total(after.from_min_ply).accuracy() - total(before.from_min_ply).accuracy(), 4);
    if (base_weights.metadata.contains("license") && !random_start)
      metadata["license"] = base_weights.text("license");
    io::save_safetensors(out, personal.weights);
    const FinetuneResult result{chosen,          out,    split, min_ply, recipe.steps, personal.blend,
                                learns_from_all, before, after};
    compute.json ? result.print_document() : result.print_table();
  }

  /// A personal model in a folder of bases would win for having seen the games, so it counts only if all are.
  [[nodiscard]] std::vector<io::Path> base_candidates() const {
    require(std::filesystem::exists(base) || !parse_number<int>(base), "--base takes a file such as maia-",
            base, ".pb.gz, or a folder of them");
    const std::vector<io::Path> files = io::model_files(base);
    std::vector<io::Path> general = files;
    std::erase_if(general, [](const io::Path& file) {
      return file.extension() == ".safetensors" && io::load_weights(file).metadata.contains("trained_on");
    });
    return general.empty() ? files : general;
  }

  Split read_split() {
    if (train_games && learn_from == "all")
      throw CLI::ValidationError("--train-games excludes --learn-from all");
    selection.seed = compute.seed;
    selection.future = split_name == "future";
    std::vector<chess::PlayedGame> all = games.read();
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

  [[nodiscard]] bool wants_all_games(const Split& split, const FinetuneRecipe& recipe) const {
    const bool few = split.train.size() + split.validation.size() + split.test.size() < games_to_spare_some;
    return learn_from == "all" || (learn_from == "auto" && few && recipe.blends && !train_games);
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

  void note(const Metrics& now, std::string& curve) {
    Json line{{"step", now.step}};
    if (now.loss) line["loss"] = *now.loss;
    if (now.validation)
      line.update(
          {{"validation_nll", now.validation->nll()}, {"validation_accuracy", now.validation->accuracy()}});
    metrics.add(line);
    curve += concat(curve.empty() ? "" : " ", now.step, ':', now.loss ? fixed(*now.loss, 4) : "", ':',
                    now.validation ? fixed(now.validation->nll(), 4) : "");
  }
};

}  // namespace

void add_finetune(CLI::App& app) {
  add_command<FinetuneCommand>(app, "finetune", "Fine-tune Maia on one player's games");
}

}  // namespace cli
