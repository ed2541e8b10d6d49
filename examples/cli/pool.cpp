// maniera pool: one base for many players, with a short vector for each.
#include "maniera/maia/pool_players.hpp"
#include "run_options.hpp"
#include "selection_options.hpp"

namespace cli {
namespace {

struct PoolCommand : PoolJob {
  PlayerGames players;
  std::string out, teacher_word = "keep";
  RunOptions run_options;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    players.inputs.declare(app, "Folders or stores of players");
    app.add_option("--base", base, "What to start from, as for finetune");
    app.add_option("--out", out, "Where to save the shared base (.safetensors)")->required();
    add_number<Index>(app, "--directions", directions, 1, 1024, "The length of a player's vector");
    add_count(app, "--max-games", most_games, 1, "Use at most this many of each player's latest games");
    add_word(app, "--teacher", teacher_word, {"keep", "none"},
             "Whether it holds a teacher for all its players");
    add_overrides(app, overrides);
    run_options.declare(app);
    compute.declare(app);
  }

  void run() {
    job::start();
    require(players.are_many(), "pool takes folders or stores of players, not one player's games");
    seed = compute.seed;
    keeps_teacher = teacher_word == "keep";
    PoolJob::run = run_options.settings(out);
    Device device = compute.open_device(Work::training);
    for (const io::Path& output : {io::Path(out), checkpoint_of(out)})
      io::check_output_spares_games(output, io::game_files(players.inputs.paths()));
    join_ranks(device);
    ProgressBar bar;
    const PoolReport made =
        pool_players(device, players.many(bar), out, *this,
                     RunOptions::supervision(bar, [&](const Metrics& now) { run_options.log(now); }));
    if (compute.json) {
      return print_json({{"out", out},
                         {"base_model", made.base.string()},
                         {"players", made.players},
                         {"games", made.games},
                         {"steps", made.steps},
                         {"resumed_from_step", made.resumed_steps}});
    }
    std::cout << "saved " << io::display(out) << ": " << count_of(made.players, "player") << ", "
              << count_of(made.games, "game") << ", " << count_of(made.steps, "step") << '\n';
  }
};

}  // namespace

void add_pool(CLI::App& app) {
  add_command<PoolCommand>(app, "pool", "Train one base for many players, to fit small adapters to");
}

}  // namespace cli
