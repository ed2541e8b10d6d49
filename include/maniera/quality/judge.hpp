// Judges many moves with several copies of a UCI engine, and asks nothing twice.
#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <span>
#include <string>
#include <vector>

#include "maniera/io/model_folders.hpp"
#include "maniera/quality/engine_cache.hpp"
#include "maniera/quality/grade.hpp"
#include "maniera/quality/tactics.hpp"

namespace maniera::quality {

/// $MANIERA_ENGINE, or else Stockfish if it is installed. Empty for none.
inline std::string default_engine() {
  const std::string named = io::detail::environment("MANIERA_ENGINE");
  if (!named.empty()) return named == "none" ? "" : named;
  const std::string folders = io::detail::environment("PATH") + ":/usr/games";
  const auto has_it = [](std::string_view folder) {
    return io::detail::is_file(io::Path(folder) / "stockfish");
  };
  return std::ranges::any_of(split(folders, ":"), has_it) ? "stockfish" : "";
}

struct JudgeOptions {
  io::EngineLimits limits{};
  int processes = 1;
  /// The folder for its answers; empty keeps none.
  io::Path cache{};
};

struct Question {
  chess::History history;
  chess::Move move;
};

struct Ruling {
  chess::Move best;
  /// Nothing is lost by the best move, whatever the search after it says.
  Swing swing;
};

/// An answer depends only on the game or position that it is about, not on the processes or the cache.
class Judge {
 public:
  /// How much deeper than whole games a single position is searched when it is to be shown.
  static constexpr int closer = 4;

  explicit Judge(const std::string& command, const JudgeOptions& options = {})
      : command_(command),
        options_(options),
        name_(engines_.emplace_back(command, options.limits).name()),
        cache_(options.cache.empty() ? ""
                                     : options.cache / concat(hash_text(command + '\n' + name_), ".txt")) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] int depth() const { return options_.limits.depth; }

  /// Fills in the evaluations that the games lack.
  void add_evaluations(std::span<chess::PlayedGame> games, const OnProgress& progress = {}) {
    share_out(std::ssize(games), "analysing", progress, [&](io::EngineClient& engine, Index number) {
      chess::PlayedGame& game = games[number];
      game.evaluations.resize(game.moves.size(), NAN);
      std::vector<Index> missing;
      std::uint64_t context = hash(game.fingerprint(), depth());
      for (Index ply = 0; ply < game.plies(); ++ply) {
        if (std::isnan(game.evaluations[ply])) context = hash(context, missing.emplace_back(ply));
      }
      // An engine remembers a game's earlier positions, so a game is searched whole or not at all.
      const bool is_known = std::ranges::all_of(
          missing, [&](Index ply) { return cache_.find(hash(context, ply)).has_value(); });
      if (!is_known) engine.new_game();
      chess::History history(game.start());
      for (const Index ply : missing) {
        while (history.plies() <= ply) history.play(game.moves[history.plies()]);
        if (!is_known) cache_.add(hash(context, ply), engine.verdict(history, depth()));
        game.evaluations[ply] = cache_.find(hash(context, ply)).value_or(io::Verdict{}).evaluation;
      }
    });
  }

  /// One for each question, from searches of `depth() + deeper`.
  std::vector<Ruling> rule(std::span<const Question> questions, int deeper, const OnProgress& progress = {}) {
    std::vector<Ruling> rulings(questions.size());
    share_out(std::ssize(questions), "checking", progress, [&](io::EngineClient& engine, Index number) {
      auto [history, move] = questions[number];
      const chess::Color mover = history.board().turn;
      const io::Verdict before = ask(engine, history, depth() + deeper);
      history.play(move);
      const io::Verdict after = before.best == move ? before : ask(engine, history, depth() + deeper);
      rulings[number] = {before.best,
                         {advantage(before.evaluation, mover), advantage(after.evaluation, mover)}};
    });
    return rulings;
  }

  io::Verdict verdict(const chess::History& history, int deeper) {
    return ask(engines_[0], history, depth() + deeper);
  }

 private:
  io::Verdict ask(io::EngineClient& engine, const chess::History& history, int plies) {
    const std::uint64_t question = hash(hash_text(io::detail::position_command(history)), plies);
    if (const std::optional<io::Verdict> known = cache_.find(question)) return *known;
    engine.new_game();
    const io::Verdict answer = engine.verdict(history, plies);
    cache_.add(question, answer);
    return answer;
  }

  /// Calls work(engine, number) for each number below `count`. The first failure stops them all.
  template <class Work>
  void share_out(Index count, std::string_view stage, const OnProgress& progress, Work work) {
    while (std::ssize(engines_) < std::min<Index>(options_.processes, count))
      engines_.emplace_back(command_, options_.limits);
    std::atomic<Index> next = 0;
    const auto take_turns = [&](io::EngineClient* engine) {
      try {
        for (Index number = next++; number < count; number = next++) {
          if (engine == &engines_[0]) report(progress, {stage, number, count});
          work(*engine, number);
        }
      } catch (...) {
        next = count;
        throw;
      }
    };
    std::vector<std::future<void>> others;
    for (std::size_t i = 1; i < engines_.size(); ++i)
      others.push_back(std::async(std::launch::async, take_turns, &engines_[i]));
    take_turns(&engines_[0]);
    for (std::future<void>& other : others) other.get();
    if (count > 0) report(progress, {stage, count, count});
  }

  std::string command_;
  JudgeOptions options_;
  std::deque<io::EngineClient> engines_;
  std::string name_;
  EngineCache cache_;
};

/// The chance that a move drawn from `policy` is a blunder. The engine judges the moves of 1% or more; the
/// rest, and all without one, count if they are slips.
inline double blunder_chance(const chess::History& history, std::span<const MoveProbability> policy,
                             Judge* judge) {
  const Tactics tactics(history.board());
  if (judge == nullptr) return tactics.slip_chance(policy);
  std::vector<Question> likely;
  std::vector<MoveProbability> rest;
  for (const MoveProbability& entry : policy)
    entry.probability() >= 0.01 ? likely.push_back({history, entry.move}) : rest.push_back(entry);
  double chance = tactics.slip_chance(rest);
  for (auto question = likely.begin(); const Ruling& ruling : judge->rule(likely, 0)) {
    const double share = std::ranges::find(policy, question++->move, &MoveProbability::move)->probability();
    if (grade_of(ruling.swing) == Grade::blunder) chance += share;
  }
  return chance;
}

}  // namespace maniera::quality
