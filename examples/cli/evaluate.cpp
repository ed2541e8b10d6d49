// maniera evaluate: how well a model, or an engine, predicts one player's moves.
#include "engine_options.hpp"
#include "model_options.hpp"
#include "progress_bar.hpp"
#include "selection_options.hpp"

namespace cli {
namespace {

struct EvaluateCommand {
  std::string model_path;
  PlayerGames games;
  Index min_ply = default_min_ply;
  Selection selection;
  EngineOptions engine_options;
  RatingOptions ratings;
  ModelOptions model_options;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    add_model_argument(app, model_path)->required(false);
    games.declare(app);
    app.get_option("GAMES")->required(false);
    engine_options.declare(app, "whose best moves are scored in place of a MODEL's");
    add_count(app, "--min-ply", min_ply, 0, "Score moves from this ply on; plies count from 0");
    add_filters(app, selection);
    ratings.declare(app, "that of each game");
    for (const char* flag : {"--rating", "--opponent-rating"}) app.get_option(flag)->excludes("--engine");
    model_options.declare(app);
    compute.declare(app);
  }

  void run() const {
    if (engine_options.command) return evaluate_engine();
    if (games.inputs.arguments.empty()) throw CLI::RequiredError(model_path.empty() ? "MODEL" : "GAMES");
    Device device = compute.open_device();
    const Weights weights = model_options.load(model_path);
    ratings.check(weights);
    const AnyMaia model(device, weights);
    std::vector<chess::PlayedGame> scored = selected(games);
    for (chess::PlayedGame& game : scored) ratings.assign(game.ratings, game.side);
    note_unrated(weights, scored, print_note);
    ProgressBar bar;
    const MoveMatching score = total(evaluate_games(model, scored, min_ply, bar.listener()));
    require_moves(score);
    const Index seen = note_seen_games(weights, scored, print_note);
    Json document = to_json(score);
    if (seen > 0) document["seen_games"] = seen;
    if (compute.json) return print_json(document);
    std::cout << count_of(score.positions, "position") << " from ply " << min_ply << ": accuracy "
              << fixed(score.accuracy(), 4) << ", NLL " << fixed(score.nll(), 4) << '\n';
  }

  void evaluate_engine() const {
    // There is no model, so the first argument is games too.
    if (model_path.empty()) throw CLI::RequiredError("GAMES");
    if (io::model_name(model_path)) throw CLI::ValidationError("give a MODEL or --engine, not both");
    PlayerGames all = games;
    all.inputs.arguments.insert(all.inputs.arguments.begin(), model_path);
    const auto engine = engine_options.start();
    ProgressBar bar;
    const MoveMatching score = total(quality::match_engine(*engine, selected(all), min_ply, bar.listener()));
    require_moves(score);
    if (compute.json) {
      return print_json({{"positions", score.positions},
                         {"accuracy", score.accuracy()},
                         {"engine", engine->name()},
                         {"depth", engine->depth()}});
    }
    std::cout << count_of(score.positions, "position") << " from ply " << min_ply << ": accuracy "
              << fixed(score.accuracy(), 4) << " for " << engine->name() << " at depth " << engine->depth()
              << '\n';
  }

  [[nodiscard]] std::vector<chess::PlayedGame> selected(const PlayerGames& source) const {
    std::vector<chess::PlayedGame> kept = selection.filtered(source.read().games, print_note);
    selection.note_clockless(kept, print_note);
    selection.cut_at_low_clock(kept);
    return kept;
  }

  void require_moves(const MoveMatching& score) const {
    require(score.positions > 0, "the player made no move from ply ", min_ply, " on; lower --min-ply");
  }
};

}  // namespace

void add_evaluate(CLI::App& app) {
  add_command<EvaluateCommand>(app, "evaluate", "Measure how well a model predicts a player's moves");
}

}  // namespace cli
