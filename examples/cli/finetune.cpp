// maniera finetune: from a player's games to a personal Maia.
#include "maniera/tasks/finetune.hpp"

#include "maniera/tasks/choose_base.hpp"
#include "options.hpp"
#include "progress_bar.hpp"

namespace cli {
namespace {

struct FinetuneCommand {
  PlayerGames games;
  std::string base, out, recipe_name = "default";
  RecipeOverrides overrides;
  Index min_ply = default_min_ply;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    games.declare(app);
    app.add_option("--base", base, "The model to start from, or a folder to pick the nearest from")
        ->required();
    app.add_option("--out", out, "Where to save the personal model (.safetensors)")->required();
    app.add_option("--recipe", recipe_name, "One pass of AdamW, or the paper's 30,000 steps of SGD")
        ->check(CLI::IsMember({"default", "paper"}))
        ->capture_default_str();
    add_count(app, "--steps", overrides.steps, 1, "Steps, in place of the recipe's");
    add_count(app, "--batch-size", overrides.batch_size, 1, "Positions in a step, in place of the recipe's");
    add_number(app, "--rate", overrides.rate, 1e-12, 10.0, "Peak learning rate, in place of the recipe's");
    add_count(app, "--min-ply", min_ply, 0, "Score test moves from this ply on");
    compute.declare(app);
  }

  void run() const {
    Device device = compute.open_device();
    const std::vector<io::Path> candidates = io::model_files(base);
    require(!out.ends_with(".gz") && !out.ends_with(".pb"),
            "models are saved as safetensors; end --out in .safetensors");
    io::check_output(out, io::game_files(games.inputs.paths()));
    io::check_output(out, candidates);
    const Split split = split_games(games.read(), compute.seed);
    require(!split.train.empty() && !split.test.empty(), "too few games: the split leaves ",
            split.train.size(), " to train on and ", split.test.size(), " to test on; give at least 50");

    ProgressBar bar;
    const io::Path chosen = choose_base(device, candidates, split.validation, bar.listener());
    const Weights base_weights = io::load_weights(chosen);
    Maia model(device, base_weights);
    const std::vector<MoveMatching> before = evaluate_games(model, split.test, min_ply, bar.listener());
    require(total(before).positions > 0, "no test game has a move from ply ", min_ply,
            " on; lower --min-ply");

    const FinetuneRecipe recipe = recipe_name == "paper" ? FinetuneRecipe::paper(overrides)
                                                         : FinetuneRecipe::one_pass(split.train, overrides);
    std::cerr << "fine-tuning " << io::display(chosen.filename()) << " on "
              << counted(std::ssize(split.train), "game") << ": " << counted(recipe.steps, "step") << " of "
              << recipe.batch_size << " positions\n";
    finetune(model, split.train, recipe, compute.seed, bar.listener());
    const std::vector<MoveMatching> after = evaluate_games(model, split.test, min_ply, bar.listener());

    Weights personal = model.to_weights();
    personal.metadata.insert({{"base", chosen.filename().string()},
                              {"recipe", recipe_name},
                              {"steps", format_number(recipe.steps)},
                              {"seed", format_number(compute.seed)}});
    if (base_weights.metadata.contains("license"))
      personal.metadata["license"] = base_weights.text("license");
    io::save_safetensors(out, personal);
    print(chosen, split, recipe, before, after);
  }

  void print(const io::Path& chosen, const Split& split, const FinetuneRecipe& recipe,
             const std::vector<MoveMatching>& before, const std::vector<MoveMatching>& after) const {
    const AccuracyGain gain = accuracy_gain(before, after);
    if (compute.json) {
      return print_json({{"base", to_json(total(before))},
                         {"personal", to_json(total(after))},
                         {"gain", gain.gain},
                         {"gain_standard_error", gain.standard_error},
                         {"base_model", chosen.string()},
                         {"steps", recipe.steps},
                         {"games",
                          {{"train", split.train.size()},
                           {"validation", split.validation.size()},
                           {"test", split.test.size()}}}});
    }
    const auto row = [](const MoveMatching& score) {
      return fixed(100 * score.accuracy(), 2, 7) + "%" + fixed(score.nll(), 4, 8);
    };
    std::cout << counted(std::ssize(split.test), "held-out game") << ", "
              << counted(total(before).positions, "position") << " from ply " << min_ply << " on\n"
              << "          accuracy     NLL\n"
              << "base      " << row(total(before)) << "  " << io::display(chosen) << '\n'
              << "personal  " << row(total(after)) << "  " << io::display(out) << '\n'
              << "gain      " << fixed(100 * gain.gain, 2, 7) << " points"
              << (std::isnan(gain.standard_error)
                      ? ""
                      : " (standard error " + fixed(100 * gain.standard_error, 2) + ")")
              << '\n';
  }
};

}  // namespace

void add_finetune(CLI::App& app) {
  add_command<FinetuneCommand>(app, "finetune", "Fine-tune Maia on one player's games");
}

}  // namespace cli
