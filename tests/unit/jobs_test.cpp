// The library's jobs, on a policy that shares nothing with Maia.
#include <csignal>

#include "maniera/backend/cpu.hpp"
#include "maniera/io/pgn_writer.hpp"
#include "maniera/maia/finetune_players.hpp"
#include "maniera/maia/game_session.hpp"
#include "maniera/maia/tune_on_games.hpp"
#include "maniera/style/rankings.hpp"
#include "maniera/uci/engine.hpp"
#include "support/models.hpp"

namespace {

/// It sees only whose turn it is, and has a logit for each square that a piece may go to.
class SquareLover {
 public:
  struct Encoding {
    using Input = std::vector<std::int32_t>;
    static constexpr Index moves = 64;

    static void append(Input& turns, const chess::History& history) { turns.push_back(history.board().turn); }
    static std::int32_t index(const chess::Board& /*board*/, chess::Move move) { return move.to(); }
  };
  struct Output {
    Var<Cpu> policy, value;
  };

  SquareLover(Cpu& device, const Weights& weights) : parameters_(device) { parameters_.load(weights); }

  Output operator()(Tape<Cpu>& tape, const Encoding::Input& turns) const {
    const Var<Cpu> logits = 100 * logits_(tape, turns);
    return {slice(logits, 1, 0, 64), slice(logits, 1, 64, 67)};
  }

  [[nodiscard]] Cpu& device() const { return parameters_.device(); }
  Parameters<Cpu>& parameters() { return parameters_; }
  [[nodiscard]] Weights to_weights() const {
    Weights weights = parameters_.to_weights();
    weights.metadata["kind"] = "square lover";
    return weights;
  }

 private:
  Parameters<Cpu> parameters_;
  Embedding<Cpu> logits_{{parameters_}, 2, 67};
};

/// White's logit for h4 is `liking`, and all others are 0.
Weights square_weights(float liking = 0) {
  Weights weights;
  weights.metadata["kind"] = "square lover";
  weights.tensors["table"] = {{2, 67}, std::vector<float>(134)};
  weights.tensors["table"].values[31] = liking / 100;
  return weights;
}

struct JobFixture {
  JobFixture() { io::save_safetensors(options.base, square_weights()); }

  FinetuneReport run(const io::Path& model, const Supervision& supervision = {}) {
    return finetune_games<Cpu, SquareLover>(device, games, model, options, supervision);
  }

  Cpu device;
  TemporaryFolder folder;
  std::vector<chess::PlayedGame> games = simulated_games(60, 40, 1);
  FinetuneOptions options{.base = (folder.path / "base.safetensors").string(),
                          .tuning = {.overrides = {.steps = 60, .batch_size = 32, .rate = 0.001}}};
  io::Path out = folder.path / "me.safetensors";
};

}  // namespace

TEST_CASE("any policy predicts, plays, searches and speaks UCI") {
  Cpu device;
  const SquareLover model(device, square_weights(std::log(19.F)));
  const MoveProbability best = predict(model, chess::History()).policy[0];
  CHECK((chess::to_uci(best.move) == "h2h4" && std::abs(best.probability() - 0.5) < 1e-6));
  CHECK(GameSession(model, {.temperature = 0}).choose() == best.move);

  search::MaiaEvaluator evaluator(model);
  search::Puct tree(search::Chess{chess::history_of_line("7k/8/6K1/8/8/8/8/R7 w - - 0 1", "")}, evaluator);
  tree.run(200);
  CHECK(chess::to_uci(tree.best().move) == "a1a8");

  std::istringstream commands("setoption name Temperature value 0\nposition startpos\ngo nodes 1\n");
  std::ostringstream answers;
  play::UciEngine<Cpu, SquareLover>(device, answers, "lover", {}, [](const std::string&) {
    return square_weights(3);
  }).serve(commands);
  CHECK(answers.str().find("bestmove h2h4") != std::string::npos);
}

TEST_CASE_METHOD(JobFixture, "one call fine-tunes any policy, and records where it came from") {
  options.tuning.learn_from = TuneOptions::all;
  const FinetuneReport report = run(out);
  CHECK(total(report.after.from_min_ply).nll() < total(report.before.from_min_ply).nll() - 0.2);
  CHECK((report.learnt_from_all && report.base == options.base));
  const Weights saved = io::load_safetensors(out);
  CHECK((saved.text("base") == "base.safetensors" && saved.text("trained_on") == "all"));
  CHECK(!saved.metadata.contains("license"));
  CHECK(!exists(checkpoint_of(out)));
}

TEST_CASE_METHOD(JobFixture, "tune_on_games makes the job's model") {
  options.tuning = {.learn_from = TuneOptions::train};
  run(out);
  const TunedModel tuned = tune_on_games<Cpu, SquareLover>(device, square_weights(), games);
  CHECK(tuned.personal.nll() < tuned.base.nll());
  CHECK((all_values(tuned.weights) == all_values(io::load_safetensors(out))));
}

TEST_CASE_METHOD(JobFixture, "a job that its listener cancels resumes to the same model") {
  run(folder.path / "whole.safetensors");
  const OnProgress cancel = [](const Progress& now) {
    if (now.stage == "training" && now.done >= 20) now.cancel();
  };
  const Error error = catch_error([&] { run(out, {cancel}); }).value();
  CHECK(error.kind == ErrorKind::cancelled);
  CHECK(std::string(error.what()).find("--") == std::string::npos);
  CHECK(!exists(out));
  options.run.resume = true;
  CHECK(run(out).resumed_steps >= 20);
  CHECK(contents(out) == contents(folder.path / "whole.safetensors"));
}

TEST_CASE_METHOD(JobFixture, "progress stays within its total while a base is chosen") {
  const std::vector<io::Path> bases(2, options.base);
  std::vector<Index> left;
  choose_base<Cpu, SquareLover>(device, bases, games,
                                [&](const Progress& now) { left.push_back(now.total - now.done); });
  CHECK((std::ranges::is_sorted(left, std::greater()) && left.back() == 0));
}

TEST_CASE_METHOD(JobFixture, "a job leaves its host's signal handlers in place") {
  static volatile std::sig_atomic_t heard = 0;
  for (const int signal : {SIGINT, SIGTERM}) {
    heard = 0;
    const auto before = std::signal(signal, [](int number) { heard = number; });
    run(out, {[&](const Progress& now) {
          if (now.stage == "training") std::raise(signal);
        }});
    std::signal(signal, before);
    CHECK(heard == signal);
  }
}

TEST_CASE("signals that were asked for are handed back with their flags") {
  struct sigaction wanted {
  }, before{}, after{};
  wanted.sa_flags = SA_SIGINFO;
  wanted.sa_sigaction = [](int, siginfo_t*, void*) {};
  sigaction(SIGTERM, &wanted, &before);
  { const Interrupts interrupts; }
  sigaction(SIGTERM, &before, &after);
  CHECK((after.sa_sigaction == wanted.sa_sigaction &&
         (after.sa_flags & (SA_SIGINFO | SA_RESTART)) == SA_SIGINFO));
}

TEST_CASE_METHOD(JobFixture, "many players are tuned in one call, and ranked by their models in another") {
  std::vector<chess::Player> players = simulated_players(3, 40, 40);
  players[2].games.resize(5);
  create_directory(folder.path / "games");
  for (const chess::Player& player : players) {
    std::ofstream file(folder.path / "games" / (player.name + ".pgn"));
    for (chess::PlayedGame game : player.games) {
      game.players[game.side] = player.name;
      file << io::to_pgn(game);
    }
  }
  const io::ManyPlayers many{io::list_players(folder.path / "games")};
  const auto tune_all = [&] {
    return finetune_players<Cpu, SquareLover>(device, many, folder.path / "models", options);
  };
  static int handled = 0;
  error_handler = [](const std::string&) { ++handled; };
  const io::PlayersSummary first = tune_all(), again = tune_all();
  error_handler = nullptr;
  CHECK(handled == 0);
  CHECK((first.done == 2 && again.done == 0 && again.already_done == 2));
  CHECK_FAILS_WITH(first.require_no_failure(), "1 of 3 players failed");
  CHECK(first.failures[0].kind == ErrorKind::input);
  for (const chess::Player& player : std::span(players).first(2)) {
    CHECK(style::rank_by_models<Cpu, SquareLover>(device, folder.path / "models", player).entries[0].name ==
          player.name);
  }
  options.tuning.overrides.steps = 0;
  CHECK(catch_error(tune_all).value_or(Error("none")).kind == ErrorKind::misuse);
}

TEST_CASE("a policy that numbers a move beyond its logits is an error") {
  struct TooFew : SquareLover::Encoding {
    static std::int32_t index(const chess::Board& /*board*/, chess::Move move) { return 64 + move.to(); }
  };
  const chess::History start;
  CHECK_FAILS_WITH(PolicyBatch<TooFew>().add(start, legal_moves(start.board())[0], chess::Result::unknown),
                   "Encoding::moves is 64");
}
