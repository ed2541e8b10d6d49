// Asks a UCI engine, such as Stockfish, for its best move and its evaluation.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "maniera/chess/fen.hpp"
#include "maniera/chess/game.hpp"
#include "maniera/chess/line.hpp"
#include "maniera/core/process.hpp"
#include "maniera/io/file.hpp"

namespace maniera::io {

struct EngineLimits {
  int depth = 8;
  /// How long any one answer may take.
  double timeout_seconds = 60;
};

struct Verdict {
  /// None if the game is over.
  chess::Move best{};
  /// White's advantage in pawns, as in Game::evaluations.
  float evaluation = 0;
};

namespace detail {

inline bool is_file(const Path& path) {
  std::error_code ignored;
  return is_regular_file(path, ignored);
}

/// A file's path, or else a program and its arguments. Debian's engines are in /usr/games, often not on PATH.
inline std::vector<std::string> engine_words(const std::string& command) {
  if (command.find('/') != std::string::npos && is_file(command)) return {command};
  const std::vector<std::string_view> pieces = split(command);
  require(!pieces.empty(), "the engine's command is empty");
  std::vector<std::string> words(pieces.begin(), pieces.end());
  const char* path = std::getenv("PATH");
  const auto holds_it = [&](std::string_view folder) { return is_file(Path(folder) / words[0]); };
  if (words[0].find('/') == std::string::npos &&
      std::ranges::none_of(split(path != nullptr ? path : "", ":"), holds_it) && holds_it("/usr/games"))
    words[0].insert(0, "/usr/games/");
  return words;
}

/// With every move, so that the engine sees repetitions.
inline std::string position_command(const chess::History& history) {
  const std::string start = chess::to_fen(history[0].board);
  std::string command = start == chess::to_fen({}) ? "position startpos" : "position fen " + start;
  for (Index ply = 0; ply < history.plies(); ++ply) {
    command += ply == 0 ? " moves " : " ";
    command += chess::to_uci(chess::move_between(history[ply].board, history[ply + 1].board));
  }
  return command;
}

/// Pawns for the side to move, if these are the words of an "info" line that scores the best variation.
inline std::optional<float> score_in(const std::vector<std::string_view>& words) {
  std::optional<float> score;
  for (std::size_t i = 1; i + 1 < words.size() && words[0] == "info" && words[i] != "string"; ++i) {
    const std::optional<int> number = parse_number<int>(words[i + 1]);
    if (!number) continue;
    if (words[i] == "multipv" && *number != 1) return std::nullopt;
    if (words[i] == "mate") score = *number > 0 ? chess::mate_evaluation : -chess::mate_evaluation;
    if (words[i] == "cp")
      score = std::clamp(static_cast<float>(*number) / 100, -chess::mate_evaluation, chess::mate_evaluation);
  }
  return score;
}

}  // namespace detail

class EngineClient {
 public:
  explicit EngineClient(const std::string& command, const EngineLimits& limits = {})
      : subject_("the engine " + in_quotes(command)),
        name_(printable(to_utf8(command))),
        limits_(limits),
        process_(detail::engine_words(command)) {
    ask("uci", "uciok", [&](const Words& words) {
      if (words.size() < 3 || words[0] != "id" || words[1] != "name") return;
      name_ = printable(to_utf8({words[2].begin(), words.back().end()}));
    });
  }
  EngineClient(const EngineClient&) = delete;
  EngineClient& operator=(const EngineClient&) = delete;
  ~EngineClient() {
    static_cast<void>(process_.write("quit\n", system::Deadline::clock::now() + std::chrono::seconds(1)));
  }

  /// What the engine calls itself.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] int depth() const { return limits_.depth; }

  /// Clears the engine's memory, so that a game's results do not depend on the games before it.
  void new_game() {
    ask("ucinewgame\nisready", "readyok", [](const Words&) {});
  }

  /// There must be a legal move.
  chess::Move best_move(const chess::History& history) { return search(history, depth()).best; }

  float evaluation(const chess::History& history) { return verdict(history, depth()).evaluation; }

  Verdict verdict(const chess::History& history, int plies) {
    const chess::Board& board = history.board();
    const float sign = board.turn == chess::white ? 1 : -1;
    if (chess::legal_moves(board).empty())
      return {{}, board.in_check(board.turn) ? -sign * chess::mate_evaluation : 0};
    const auto [best, score] = search(history, plies);
    if (!score) fail(subject_, " gave no score for ", chess::to_fen(board));
    return {best, sign * *score};
  }

 private:
  using Words = std::vector<std::string_view>;

  struct Search {
    chess::Move best;
    std::optional<float> score;
  };

  Search search(const chess::History& history, int plies) {
    Search result;
    const std::string go = concat(detail::position_command(history), "\ngo depth ", plies);
    const Words answer = ask(go, "bestmove", [&](const Words& words) {
      if (const std::optional<float> score = detail::score_in(words)) result.score = score;
    });
    const chess::ParsedMove parsed = chess::parse_move(history.board(), answer.size() > 1 ? answer[1] : "");
    if (parsed.problem != nullptr)
      fail(subject_, " said ", in_quotes(line_), ", which is no legal move in ",
           chess::to_fen(history.board()));
    result.best = parsed.move;
    return result;
  }

  /// Returns the words of the line that starts with `awaited`, and calls hear(words) for those before it.
  template <class Hear>
  Words ask(const std::string& commands, std::string_view awaited, Hear hear) {
    const system::Deadline deadline =
        system::Deadline::clock::now() +
        std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(limits_.timeout_seconds));
    line_.clear();
    system::Exchange state = process_.write(commands + '\n', deadline);
    // An engine that has ended is still read, since its last words often say why.
    while (state != system::Exchange::late) {
      state = process_.read_line(line_, deadline);
      if (state == system::Exchange::closed)
        fail(subject_, " ended before '", awaited, "'", line_.empty() ? "" : "; it said " + in_quotes(line_));
      Words words = split(line_);
      if (state != system::Exchange::done || words.empty()) continue;
      if (words[0] == awaited) return words;
      hear(words);
    }
    fail(subject_, " did not say '", awaited, "' within ", limits_.timeout_seconds,
         " s; if it is a UCI engine, raise ", Setting{"engine_timeout", "the timeout"});
  }

  std::string subject_;
  std::string name_;
  EngineLimits limits_;
  system::ChildProcess process_;
  std::string line_;
};

}  // namespace maniera::io
