// The one reader of games: from the files and folders a user names to each game that can be trusted.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "maniera/core/progress.hpp"
#include "maniera/io/json_games.hpp"
#include "maniera/io/names.hpp"
#include "maniera/io/sources.hpp"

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

  void count(const chess::Game& game) {
    ++games;
    plies += game.plies();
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
    ++skipped;
    ++reasons[record.problem];
    if (examples.size() == most_examples) return;
    examples.push_back(concat(source, ':', record.line, ": ", record.problem,
                              record.evidence.empty() ? "" : " " + in_quotes(record.evidence)));
    require(!strict, examples.back());
  }
};

using GameVisitor = std::function<void(chess::Game&&)>;

/// Calls `visit` for each good game that `wanted` accepts, and counts the others in `report`.
inline void read_games(Stream& stream, ReadReport& report, const GameVisitor& visit,
                       const GameFilter& wanted = {}) {
  detail::for_each_text(stream, [&](Stream& text) {
    const auto take = [&](GameRecord&& record) {
      if (!record.problem.empty()) return report.skip(text.name(), record);
      report.count(record.game);
      visit(std::move(record.game));
    };
    if (detail::is_json_not_pgn(text.peek(detail::sample_bytes))) {
      const auto read = [&](const detail::JsonRecord& json, Index line) {
        if (std::optional<GameRecord> record = detail::JsonGame(json, text.name(), line).read(wanted))
          take(std::move(*record));
      };
      detail::JsonRecords(text, read, [&](const char* problem, Index line) {
        take({{}, line, problem, ""});
      }).read();
    } else {
      for (PgnReader reader(text, wanted); std::optional<GameRecord> record = reader.next();)
        take(std::move(*record));
    }
    return true;
  });
}

inline void read_games(std::span<const Path> paths, ReadReport& report, const GameVisitor& visit,
                       const GameFilter& wanted = {}) {
  for (const Path& file : game_files(paths)) {
    if (!is_store(file)) {
      InputFile stream(file);
      read_games(stream, report, visit, wanted);
      continue;
    }
    const Store store(file);
    for (Index number = 0; number < store.games(); ++number) {
      if (wanted && !wanted(store.tags(number))) continue;
      chess::Game game = store.game(number);
      report.count(game);
      visit(std::move(game));
    }
  }
}

/// For a job that writes a store. It may replace an earlier one, but in `--out *.store` that would be the
/// first of the inputs: beside other stores, a sample of its games must be among theirs.
inline void check_output_of_store(const Path& output, std::span<const Path> inputs) {
  const std::vector<Path> files = game_files(inputs);
  check_output_of_games(output, files, store_signature);
  if (!is_store(output) || !std::ranges::all_of(files, [](const Path& file) { return is_store(file); }))
    return;
  const Store earlier(output);
  std::unordered_set<std::uint64_t> missing;
  for (Index number = 0; number < earlier.games(); number += 1 + earlier.games() / 1000)
    missing.insert(earlier.game(number).fingerprint());
  ReadReport report;
  read_games(files, report, [&](const chess::Game& game) { missing.erase(game.fingerprint()); });
  require(missing.empty(), "the output ", display(output),
          " would replace a file of games that the inputs lack; choose another name, or delete that file");
}

}  // namespace maniera::io
