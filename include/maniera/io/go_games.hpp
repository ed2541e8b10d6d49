// From the files and folders a user names to each game of Go that can be trusted.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "maniera/io/read_report.hpp"
#include "maniera/io/sgf.hpp"
#include "maniera/io/sources.hpp"

namespace maniera::io {

using GoGameVisitor = std::function<void(go::Game&&)>;

/// Calls `visit` for each good game, and counts the others in `report`.
inline void read_go_games(Stream& stream, ReadReport& report, const GoGameVisitor& visit) {
  detail::for_each_text(stream, go_files, [&](Stream& text) {
    const bool is_blank = detail::without_lead(text.peek(detail::sample_bytes)).empty();
    const Index before = report.games + report.skipped;
    for (SgfReader reader(text); std::optional<SgfRecord> record = reader.next();) {
      if (!record->problem.empty()) {
        report.skip(text.name(), record->line, record->problem, record->evidence);
        continue;
      }
      report.count_plies(record->game.plies());
      visit(std::move(record->game));
    }
    if (report.games + report.skipped == before && !is_blank) report.skip(text.name(), 1, "not SGF", "");
    return true;
  });
}

inline void read_go_games(std::span<const Path> paths, ReadReport& report, const GoGameVisitor& visit) {
  for (const Path& file : game_files(paths, go_files)) {
    InputFile stream(file);
    read_go_games(stream, report, visit);
  }
}

/// Game `number` of a file, counting from 1 and counting bad games too. Without a number it must be the only
/// one.
inline go::Game read_go_game(const Path& file, std::optional<Index> number = {}) {
  InputFile stream(file);
  std::optional<SgfRecord> wanted;
  Index games = 0;
  detail::for_each_text(stream, go_files, [&](Stream& text) {
    for (SgfReader reader(text); std::optional<SgfRecord> record = reader.next();) {
      if (++games == number.value_or(1)) wanted = record;
      if (games == number.value_or(2)) return false;
    }
    return true;
  });
  require(games > 0, stream.name(), " is not SGF");
  if (!wanted) fail(stream.name(), " has only ", count_of(games, "game"));
  require(number || games == 1, stream.name(), " has several games; choose one with ",
          Setting{"game", "its number"});
  ReadReport report{.strict = true};
  if (!wanted->problem.empty()) report.skip(stream.name(), wanted->line, wanted->problem, wanted->evidence);
  return std::move(wanted->game);
}

}  // namespace maniera::io
