// The games of Go that a job takes from its files, and what it says of the others.
#pragma once

#include <functional>
#include <optional>
#include <unordered_set>
#include <utility>
#include <vector>

#include "maniera/alphago/selection.hpp"
#include "maniera/io/go_games.hpp"

namespace maniera::alphago {

struct GameFiles {
  std::vector<io::Path> paths;
  Selection selection{};
  /// Makes an error of the first game that would be skipped.
  bool strict = false;

  /// It fails if no game is taken. Of one player's games it drops copies; of all, that would cost memory.
  void read(const OnNote& note, const std::function<void(SeatedGame&&)>& visit) const {
    io::ReadReport report{.strict = strict, .unused_aliases = selection.player};
    io::NameCounts names(10'000);
    std::unordered_set<std::uint64_t> seen;
    const bool has_dates = selection.since + selection.until > 0, has_player = !selection.player.empty();
    Index taken = 0, undated = 0;
    io::read_go_games(paths, report, [&](go::Game&& game) {
      for (const std::string& name : game.players) {
        const std::string key = io::name_key(name);
        names.add(name, key);
        std::erase_if(report.unused_aliases,
                      [&](const std::string& alias) { return io::name_key(alias) == key; });
      }
      undated += game.date == 0 && has_dates ? 1 : 0;
      const std::optional<go::Stone> side = selection.side_in(game);
      if (!side) return;
      if (has_player && !seen.insert(hash(game.fingerprint(), static_cast<std::uint64_t>(*side))).second) {
        ++report.duplicates;
        return;
      }
      ++taken;
      visit({std::move(game), *side});
    });
    require(report.games > 0, "found no game of Go",
            report.examples.empty() ? "" : "; " + report.examples[0]);
    if (has_player && report.unused_aliases.size() == selection.player.size())
      fail("no games by ", in_quotes(selection.player[0]), "; ",
           names.leaders().empty() ? "they name no players" : "most are by " + names.leaders());
    require(taken > 0, "no game lies within those dates",
            undated > 0 ? concat("; ", undated, " have no date") : "");
    report.tell_warnings(note);
    if (undated > 0) tell(note, "left out ", count_of(undated, "game"), " without a date");
  }
};

/// Says how many games a network for one size of board cannot use, and fails if that is all.
inline void tell_other_sizes(const OnNote& note, Index size, Index used, Index others) {
  require(used > 0, "no game is on a board of ", size, "x", size);
  if (others > 0)
    tell(note, "left out ", count_of(others, "game"), " on boards other than ", size, "x", size);
}

}  // namespace maniera::alphago
