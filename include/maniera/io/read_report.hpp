// The count of what a reader of games took, and of what it left out and why.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "maniera/core/progress.hpp"
#include "maniera/io/game_builder.hpp"

namespace maniera::io {

struct ReadReport {
  static constexpr std::size_t most_examples = 5;

  /// Makes an error of the first game that would be skipped.
  bool strict = false;
  Index games = 0;
  Index plies = 0;
  Index skipped = 0;
  Index duplicates = 0;
  std::map<std::string, Index> reasons{};
  /// "file:line: reason" for the first few skipped games.
  std::vector<std::string> examples{};
  /// Those of a player's several names that gave no game.
  std::vector<std::string> unused_aliases{};
  /// Whose games were taken, where much of the input is another's.
  std::vector<std::string> choices{};
  /// Only PGN has them.
  Keeps keeps = Keeps::nothing;
  /// Hears now and then how many games a search for one player's has looked at. The total is unknown, so 0.
  OnProgress progress{};

  void tell_progress(Index seen) const {
    if (seen % 1000 == 0) report(progress, {"reading", seen, 0});
  }

  void count(const chess::Game& game) { count_plies(game.plies()); }
  void count_plies(Index of_one_game) {
    ++games;
    plies += of_one_game;
  }

  /// What was left out, a line at a time.
  void tell_warnings(const OnNote& note) const {
    for (const std::string& example : examples) tell(note, "skipped ", example);
    if (const Index more = skipped - std::ssize(examples); more > 0) {
      std::string line = "skipped " + count_of(more, "more game") + "; in all";
      for (char mark = ':'; const auto& [reason, count] : reasons)
        line += concat(std::exchange(mark, ','), ' ', count, ' ', reason);
      tell(note, line);
    }
    for (const std::string& alias : unused_aliases) tell(note, "no games by ", in_quotes(alias));
    for (const std::string& choice : choices) tell(note, choice);
    if (duplicates > 0) tell(note, "dropped ", count_of(duplicates, "duplicate game"));
  }

  void skip(const std::string& source, const GameRecord& record) {
    skip(source, record.line, record.problem, record.evidence);
  }
  void skip(const std::string& source, Index line, const std::string& problem, const std::string& evidence) {
    ++skipped;
    ++reasons[problem];
    if (examples.size() == most_examples) return;
    examples.push_back(
        concat(source, ':', line, ": ", problem, evidence.empty() ? "" : " " + in_quotes(evidence)));
    require(!strict, examples.back());
  }
};

}  // namespace maniera::io
