// maniera finetune: from a player's games to a personal Maia, or from many players' to one each.
#include "finetune_run.hpp"
#include "many_players.hpp"

namespace cli {
namespace {

/// A name from a game's tags must not lead out of the folder, or hide its file.
std::string file_name_of(std::string_view player) {
  std::string name;
  for (const char letter : player) {
    const bool unsafe = letter == '/' || letter == '\\' || letter == '%' || (letter >= 0 && letter < ' ') ||
                        (letter == '.' && name.empty());
    name +=
        unsafe ? concat('%', std::hex, std::setfill('0'), std::setw(2), int{letter}) : std::string(1, letter);
  }
  return name + ".safetensors";
}

struct FinetuneCommand : FinetuneSettings {
  PlayerGames games;
  std::string base, out, split_name = "random";
  RunOptions run_options;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    games.declare(app);
    app.add_option("--base", base, Bases::help);
    app.add_option("--out", out,
                   "Where to save the personal model (.safetensors), or a folder for those of many players")
        ->required();
    add_word(app, "--recipe", recipe_name, {"default", "one-pass", "paper"}, "How to train");
    add_word(app, "--split", split_name, {"random", "future"}, "Which games to hold out: any, or the latest");
    add_word(app, "--learn-from", learn_from, {"auto", "train", "all"},
             "The saved model's games; auto is all for the default recipe below 1,000 games");
    add_filters(app, selection);
    add_count(app, "--train-games", train_games, 1, "Train on at most this many games");
    add_overrides(app, overrides);
    CLI::Option* freeze = add_count(app, "--freeze", frozen_depth, 0,
                                    "Leave this many layers as they are: the stem, then blocks");
    app.add_flag("--random-start", random_start, "Take only the base's sizes, and start from random weights")
        ->excludes(freeze);
    add_count(app, "--min-ply", min_ply, 0, "Score test moves from this ply on");
    run_options.declare(app);
    compute.declare(app);
  }

  void run() {
    job::start();
    if (train_games && learn_from == "all")
      throw CLI::ValidationError("--train-games excludes --learn-from all");
    selection.seed = compute.seed;
    selection.future = split_name == "future";
    Device device = compute.open_device();
    Bases bases(base);
    if (games.are_many() && !io::model_name(out)) return run_many(device, bases);
    for (const std::vector<io::Path>& inputs : {io::game_files(games.inputs.paths()), bases.inputs()})
      run_options.check_outputs(out, inputs, job::ranks());
    join_ranks(device);
    const FinetuneResult result =
        FinetuneRun(*this, run_options, device, bases, games.read().games).make(out);
    compute.json ? print_json(result.document()) : result.print_table();
  }

  /// Each rank takes whole players, and writes their models itself.
  void run_many(Device& device, Bases& bases) {
    if (run_options.has_metrics())
      throw CLI::ValidationError("--metrics is for one player; each model holds its own curve");
    ManyPlayers many(games.sources(), games.inputs.strict);
    io::make_folder(out);
    io::check_output(io::Path(out) / file_name_of("model"), {});
    const auto work = [&](const chess::Player& player) -> Outcome {
      const std::string path = (io::Path(out) / file_name_of(player.name)).string();
      FinetuneRun run(*this, run_options, device, bases, player.games);
      if (run.has_made(path)) return {Outcome::already_done, "{}"};
      return {Outcome::done, run.make(path).document().dump(-1, ' ', false, Json::error_handler_t::replace)};
    };
    Json results = Json::array();
    const auto collect = [&](const std::string& name, const Outcome& outcome) {
      Json result{{"player", name},
                  {"out", (io::Path(out) / file_name_of(name)).string()},
                  {"already_done", outcome.status != Outcome::done}};
      result.update(Json::parse(outcome.bytes));
      results.push_back(result);
      if (!compute.json) std::cout << printable(name) << ": " << describe(result) << '\n' << std::flush;
    };
    many.run("", 4, work, collect);
    Json document = many.summary();
    document["players"] = results;
    if (compute.json) print_json(document);
    many.fail_if_any_did();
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
