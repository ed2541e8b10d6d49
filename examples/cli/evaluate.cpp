// maniera evaluate: how well a model predicts one player's moves.
#include "maniera/io/model_file.hpp"
#include "options.hpp"
#include "progress_bar.hpp"

namespace cli {
namespace {

struct EvaluateCommand {
  std::string model_path;
  PlayerGames games;
  Index min_ply = default_min_ply;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    add_model_argument(app, model_path);
    games.declare(app);
    add_count(app, "--min-ply", min_ply, 0, "Score moves from this ply on; plies count from 0");
    compute.declare(app);
  }

  void run() const {
    Device device = compute.open_device();
    const Maia model(device, io::load_weights(model_path));
    ProgressBar bar;
    const MoveMatching score = total(evaluate_games(model, games.read(), min_ply, bar.listener()));
    require(score.positions > 0, in_quotes(games.player), " made no move from ply ", min_ply,
            " on; lower --min-ply");
    if (compute.json) return print_json(to_json(score));
    std::cout << counted(score.positions, "position") << " from ply " << min_ply << ": accuracy "
              << fixed(score.accuracy(), 4) << ", NLL " << fixed(score.nll(), 4) << '\n';
  }
};

}  // namespace

void add_evaluate(CLI::App& app) {
  add_command<EvaluateCommand>(app, "evaluate", "Measure how well a model predicts a player's moves");
}

}  // namespace cli
