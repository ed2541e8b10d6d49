// maniera finetune: from a player's games to a personal Maia, or from many players' to one each.
#include "finetune_result.hpp"
#include "maniera/maia/finetune_players.hpp"
#include "run_options.hpp"
#include "selection_options.hpp"

namespace cli {
namespace {

struct FinetuneCommand : TuneOptions {
  PlayerGames games;
  std::string base, out, split_name = "random", recipe_word = "default", learn_from_word = "auto",
                         teacher_word = "keep";
  std::optional<Index> side_by_side;
  RunOptions run_options;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    games.declare(app);
    app.add_option("--base", base,
                   "A model, a folder to pick the nearest from, the rating of an official Maia to download, "
                   "maia3-5m or another of its sizes, or 'shipped' "
                   "(default: the official Maia nearest the player's rating)");
    app.add_option("--out", out,
                   "Where to save the personal model (.safetensors), or a folder for those of many players")
        ->required();
    add_word(app, "--recipe", recipe_word, {"default", "blended", "one-pass", "paper"},
             "How to train; all but the default give a network alone");
    add_word(app, "--teacher", teacher_word, {"keep", "distil", "none"},
             "Whether the model holds the other bases' networks, learns from them, or does without");
    add_number(app, "--search", search_depth, 0, SearchTilt::deepest,
               "Tilt the policy by a search of so many plies, as strongly as the validation games say; try 4 "
               "for a master");
    app.add_option_function<std::string>(
        "--adapter", [this](const std::string& word) { adapter = adapter_of(word); },
        "Save a small file against the base: auto, vector, rating (of a Maia-3), a rank from 0 to 16, or "
        "none (default: auto with "
        "a shared base and under 100 training games)");
    add_word(app, "--split", split_name, {"random", "future"}, "Which games to hold out: any, or the latest");
    add_word(app, "--learn-from", learn_from_word, {"auto", "train", "all"},
             "The saved model's games: the training games (as auto), or all, after which no report is fair");
    add_filters(app, selection);
    add_count(app, "--train-games", train_games, 1, "Train on at most this many games");
    add_overrides(app, overrides);
    CLI::Option* freeze = add_count(app, "--freeze", frozen_depth, 0,
                                    "Leave this many layers as they are: the stem, then blocks");
    app.add_flag("--random-start", random_start, "Take only the base's sizes, and start from random weights")
        ->excludes(freeze);
    add_count(app, "--min-ply", min_ply, 0, "Score test moves from this ply on");
    add_count(app, "--side-by-side", side_by_side, 1,
              "Of many players, train this many at once (default: 4 on a GPU, 1 on the CPU)");
    run_options.declare(app);
    compute.declare(app);
  }

  static AdapterChoice adapter_of(const std::string& word) {
    for (const auto kind :
         {AdapterChoice::whole, AdapterChoice::by_games, AdapterChoice::vector, AdapterChoice::rating}) {
      if (AdapterChoice{kind}.name() == word) return {kind};
    }
    const std::optional<Index> rank = NumberRange<Index>{0, adapter::highest_rank}.parse(word);
    if (!rank)
      throw CLI::ValidationError(
          "--adapter", concat(in_quotes(word), " is not auto, vector, rating, none, or a rank from 0 to ",
                              adapter::highest_rank));
    return {AdapterChoice::low_rank, *rank};
  }

  void run() {
    job::start();
    recipe = recipe_word == "paper"      ? paper
             : recipe_word == "one-pass" ? one_pass
             : recipe_word == "blended"  ? blended
                                         : complete;
    teacher = teacher_word == "keep"     ? Teacher::keep
              : teacher_word == "distil" ? Teacher::distil
                                         : Teacher::none;
    learn_from = learn_from_word == "all" ? all : learn_from_word == "train" ? train : automatic;
    if (train_games && learn_from == all)
      throw CLI::ValidationError("--train-games excludes --learn-from all");
    if (const std::optional<Error> error = catch_error([&] { check(); }))
      throw CLI::ValidationError(error->what());
    selection.seed = compute.seed;
    selection.future = split_name == "future";
    Device device = compute.open_device(Work::training);
    const FinetuneOptions options{base, *this, run_options.settings(out)};
    ProgressBar bar;
    if (games.are_many() && !io::model_name(out)) return run_many(device, options, bar);
    join_ranks(device);
    const Supervision supervision =
        RunOptions::supervision(bar, [&](const Metrics& now) { run_options.log(now); });
    const FinetuneResult result{
        finetune_player<Device, AnyMaia<Device>>(device, games.files(), out, options, supervision), out,
        min_ply};
    compute.json ? print_json(result.document()) : result.print_table();
  }

  void run_many(Device& device, const FinetuneOptions& options, ProgressBar& bar) const {
    if (run_options.has_metrics())
      throw CLI::ValidationError("--metrics is for one player; each model holds its own curve");
    Json results = Json::array();
    const auto made = [&](const std::string& name, const io::Path& model,
                          const std::optional<FinetuneReport>& report) {
      Json result{{"player", name}, {"out", model.string()}, {"already_done", !report}};
      if (report) result.update(FinetuneResult{*report, model, min_ply}.document());
      results.push_back(result);
      if (!compute.json) std::cout << printable(name) << ": " << describe(result) << '\n' << std::flush;
    };
    io::ManyPlayers players = games.many(bar);
    players.side_by_side =
        static_cast<int>(std::min<Index>(side_by_side.value_or(device.gpu() != nullptr ? 4 : 1), 256));
    const io::PlayersSummary summary =
        finetune_players<Device, AnyMaia<Device>>(device, players, out, options, made, true);
    Json document = to_json(summary);
    document["players"] = results;
    if (compute.json) print_json(document);
    fail_if_any_did(summary);
  }

  static std::string describe(const Json& result) {
    if (result["already_done"]) return "already done";
    const auto accuracy = [&](const char* model) {
      return fixed(100 * result[model]["accuracy"].get<double>(), 2) + '%';
    };
    return concat("accuracy ", accuracy("base"), " (base), ", accuracy("personal"), " (personal)");
  }
};

}  // namespace

void add_finetune(CLI::App& app) {
  add_command<FinetuneCommand>(app, "finetune", "Fine-tune Maia on a player's games");
}

}  // namespace cli
