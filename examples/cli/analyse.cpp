// maniera analyse: each move's human prior, searched value and inevitability, in a position or in games.
#include "analyse_output.hpp"
#include "engine_options.hpp"
#include "maniera/chess/line.hpp"
#include "maniera/maia/evaluator.hpp"
#include "maniera/maia/provenance.hpp"
#include "model_options.hpp"
#include "study_options.hpp"

namespace cli {
namespace {

class ChessAnalyst {
 public:
  ChessAnalyst(Device& device, std::span<const io::Path> files, const ModelOptions& model_options,
               const RatingOptions& ratings, const search::StudyOptions& options, std::uint64_t seed,
               Index positions, std::unique_ptr<quality::Judge> judge)
      : seed_(seed), ratings_(ratings), judge_(std::move(judge)) {
    for (const io::Path& file : files) {
      const Weights weights = model_options.load(file);
      ratings.check(weights);
      if (networks_.empty()) scale_ = RatingScale::of(weights);
      evaluators_.emplace_back(networks_.emplace_back(device, weights));
    }
    analyst_.emplace(evaluators_, options, positions);
  }

  [[nodiscard]] quality::Judge* judge() const { return judge_.get(); }

  /// The seeds follow from the position, so its study is the same whatever else is analysed.
  analysis::Study operator()(chess::History history) {
    ratings_.assign_both(history.ratings, history.board().turn, scale_);
    analysis::Study study{(*analyst_)(search::Chess{history}, hash(seed_, history.board().key()))};
    std::vector<MoveProbability> policy;
    policy.reserve(study.moves.size());
    for (const auto& move : study.moves) policy.push_back({move.move, std::log(move.prior)});
    study.blunder_chance = quality::blunder_chance(history, policy, judge());
    if (judge_) study.verdict = judge_->verdict(history, quality::Judge::closer);
    return study;
  }

 private:
  std::uint64_t seed_;
  Ratings ratings_;
  std::unique_ptr<quality::Judge> judge_;
  RatingScale scale_;
  std::deque<AnyMaia<Device>> networks_;
  std::deque<search::MaiaEvaluator<Device, AnyMaia<Device>>> evaluators_;
  std::optional<Analyst<search::MaiaEvaluator<Device, AnyMaia<Device>>>> analyst_;
};

struct AnalyseCommand {
  std::string model_path, fen, moves, out;
  std::vector<std::string> more_models, player;
  GameInputs inputs;
  std::optional<Index> game_number, max_ply;
  Index min_ply = 0;
  search::StudyOptions options;
  RatingOptions ratings;
  EngineOptions engine_options;
  ModelOptions model_options;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    add_model_argument(app, model_path)
        ->description("A .safetensors model, an lc0 .pb.gz, a Maia-3, or a folder of them");
    inputs.declare(app);
    CLI::Option* games = app.get_option("GAMES")->required(false);
    add_fen(app, fen)
        ->description("In place of GAMES: the start position, if not the standard one")
        ->excludes(games);
    app.add_option("--moves", moves, "The moves since, in SAN or UCI: \"e4 e5\"")->excludes(games);
    app.add_option("--player", player, "Only this player's games and moves; repeat it for other names")
        ->allow_extra_args(false)
        ->needs(games);
    add_count(app, "--game", game_number, 1, "Only this game, counting from 1")->needs(games);
    add_count(app, "--min-ply", min_ply, 0, "The first ply to analyse, counting from 0")->needs(games);
    add_count(app, "--max-ply", max_ply, 0, "The last")->needs(games);
    add_study_options(app, options, more_models);
    add_number(app, "--rollout-plies", options.search.rollout_plies, 0, search::Options::longest_rollout,
               "Where the value head takes over from a rollout");
    app.add_option("--out", out, "Also write annotated PGN to this file");
    inputs.keeps = io::Keeps::everything;
    engine_options.declare(app, "to name the best move, and to judge blunders");
    ratings.declare(app, "that of each game, or of the model's player");
    model_options.declare(app);
    compute.declare(app);
    app.get_option("--seed")->description("Seed of the noise and the rollouts");
  }

  void run() const {
    if (max_ply && *max_ply < min_ply) throw CLI::ValidationError("--max-ply is below --min-ply");
    const std::vector<io::Path> files =
        studied_models(fetch_if_official(model_path, print_note).string(), more_models);
    if (!out.empty()) {
      std::vector<io::Path> read = io::game_files(inputs.paths());
      read.insert(read.end(), files.begin(), files.end());
      read.emplace_back(engine_options.command.value_or(""));
      io::check_output_of_games(out, read, analysis::Format::mark);
    }
    Device device = compute.open_device();
    const analysis::Format format{{options, files}};
    Json document = format.method_json();
    document["seed"] = compute.seed;
    const std::string pgn = inputs.arguments.empty() ? study_position(device, format, document)
                                                     : study_games(device, format, document);
    if (!out.empty()) {
      io::OutputFile file(out);
      file.write(pgn);
      file.commit();
    }
    if (compute.json) print_json(document);
  }

  /// Its PGN is the line, and then the favoured move.
  std::string study_position(Device& device, const analysis::Format& format, Json& document) const {
    const chess::History history = chess::history_of_line(fen, moves);
    const chess::Board& board = history.board();
    require(!chess::legal_moves(board).empty(),
            "there is no move to analyse: ", board.in_check(board.turn) ? "checkmate" : "stalemate", " in ",
            chess::to_fen(board));
    const analysis::Study study = ChessAnalyst(device, format.models, model_options, ratings, options,
                                               compute.seed, 1, engine_options.start_judge(compute))(history);
    if (compute.json) {
      document.update(format.position_json(board, study));
    } else {
      std::cout << format.method() << '\n';
      format.print_position(board, study);
    }
    chess::Game line = game_through(history);
    line.moves.push_back(study.favoured().move);
    return io::to_pgn(line, {{history.plies(), format.note(study, line.moves.back())}}, format.method());
  }

  static chess::Game game_through(const chess::History& history) {
    chess::Game game;
    if (chess::to_fen(history[0].board) != chess::to_fen({}))
      game.setup = std::make_shared<chess::Board>(history[0].board);
    game.moves = chess::moves_between(chess::History(history[0].board), history);
    return game;
  }

  [[nodiscard]] std::vector<chess::PlayedGame> read_games() const {
    std::vector<chess::PlayedGame> games;
    if (player.empty()) {
      io::ReadReport report = inputs.new_report();
      io::read_games(inputs.paths(), report, [&](chess::Game&& game) { games.push_back({std::move(game)}); });
      report.tell_warnings(print_note);
    } else {
      games = PlayerGames{inputs, player}.read().games;
    }
    require(!games.empty(), "there are no games to analyse in ", io::display(inputs.paths()[0]));
    if (!game_number) return games;
    require(*game_number <= std::ssize(games), "there is no game ", *game_number, " among ",
            count_of(std::ssize(games), "game"));
    return {games[*game_number - 1]};
  }

  [[nodiscard]] std::vector<Index> plies_of(const chess::PlayedGame& game) const {
    std::vector<Index> plies;
    for (Index ply = min_ply; ply < game.plies() && ply <= max_ply.value_or(ply); ++ply) {
      if (player.empty() || ply % 2 == game.first_ply(game.side)) plies.push_back(ply);
    }
    return plies;
  }

  void note_seen(std::span<const io::Path> models, std::vector<chess::PlayedGame> games) const {
    for (const io::Path& file : models) {
      const Weights model = model_options.load(file);
      const GameSet trained(model);
      for (chess::PlayedGame& game : games) {
        if (player.empty() && !trained.contains(game)) game.side = chess::opponent(game.side);
      }
      note_seen_games(model, games, print_note);
    }
  }

  std::string study_games(Device& device, const analysis::Format& format, Json& document) const {
    const std::vector<chess::PlayedGame> games = read_games();
    Index total = 0;
    for (const chess::PlayedGame& game : games) total += std::ssize(plies_of(game));
    require(total > 0, "the games have no moves to analyse from ply ", min_ply,
            max_ply ? concat(" to ", *max_ply) : " on");
    note_seen(format.models, games);
    if (!ratings.own) note_unrated(model_options.load(format.models[0]), games, print_note);
    ChessAnalyst analyst(device, format.models, model_options, ratings, options, compute.seed, total,
                         engine_options.start_judge(compute));
    if (!compute.json) std::cout << format.method() << '\n';
    std::string pgn;
    for (const chess::PlayedGame& game : games) {
      const auto name = [&](chess::Color side) {
        return game.players[side].empty() ? "?" : game.players[side];
      };
      if (!compute.json) {
        std::cout << '\n' << printable(name(chess::white) + " - " + name(chess::black)) << '\n';
        format.print_heading();
      }
      Json positions = Json::array();
      std::map<Index, io::PlyNote> notes;
      chess::History history;
      for (const Index ply : plies_of(game)) {
        history.replay(game, ply);
        const chess::Move played = game.moves[ply];
        const analysis::Study study = analyst(history);
        notes[ply] = format.note(study, played);
        if (study.verdict && (ply >= std::ssize(game.evaluations) || std::isnan(game.evaluations[ply]))) {
          chess::History after = history;
          after.play(played);
          notes[ply].comment.insert(0,
                                    analysis::evaluation_command(
                                        analyst.judge()->verdict(after, quality::Judge::closer).evaluation));
        }
        if (compute.json) {
          positions.push_back({{"ply", ply}, {"played", chess::to_uci(played)}});
          positions.back().update(format.position_json(history.board(), study));
        } else {
          format.print_ply(history.board(), study, played);
        }
      }
      document["games"].push_back({{"white", name(chess::white)},
                                   {"black", name(chess::black)},
                                   {"positions", std::move(positions)}});
      analysis::note_clocks_and_evaluations(game, notes);
      pgn += io::to_pgn(game, notes, format.method());
    }
    return pgn;
  }
};

}  // namespace

void add_analyse(CLI::App& app) {
  add_command<AnalyseCommand>(app, "analyse", "Search a position or a game: was that move inevitable?");
}

}  // namespace cli
