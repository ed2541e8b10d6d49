// The one reader of games: from the files and folders a user names to each game that can be trusted.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "maniera/io/json_games.hpp"
#include "maniera/io/names.hpp"
#include "maniera/io/read_report.hpp"
#include "maniera/io/sources.hpp"

namespace maniera::io {

using GameVisitor = std::function<void(chess::Game&&)>;

/// Calls `visit` for each good game that `wanted` accepts, and counts the others in `report`.
inline void read_games(Stream& stream, ReadReport& report, const GameVisitor& visit,
                       const GameFilter& wanted = {}) {
  detail::for_each_text(stream, chess_files, [&](Stream& text) {
    const auto take = [&](GameRecord&& record) {
      if (!record.problem.empty()) return report.skip(text.name(), record);
      report.count(record.game);
      visit(std::move(record.game));
    };
    if (detail::opens_sgf(text.peek(256))) {
      report.skip(text.name(), 1, "Go in place of chess", "");
    } else if (detail::is_json_not_pgn(text.peek(detail::sample_bytes))) {
      const auto read = [&](const detail::JsonRecord& json, Index line) {
        if (std::optional<GameRecord> record = detail::JsonGame(json, text.name(), line).read(wanted))
          take(std::move(*record));
      };
      detail::JsonRecords(text, read, [&](const char* problem, Index line) {
        take({{}, line, problem, ""});
      }).read();
    } else {
      for (PgnReader reader(text, wanted, 1 << 16, report.keeps);
           std::optional<GameRecord> record = reader.next();)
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

/// `name` is what messages call it.
struct FileInMemory {
  std::string_view bytes;
  std::string name;
};

inline void read_games(std::span<const FileInMemory> files, ReadReport& report, const GameVisitor& visit,
                       const GameFilter& wanted = {}) {
  for (const FileInMemory& file : files) {
    MemoryStream stream(file.bytes, file.name);
    read_games(stream, report, visit, wanted);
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
