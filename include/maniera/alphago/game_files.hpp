// The games of Go that a job takes from its files, and what it says of the others.
#pragma once

#include <functional>
#include <optional>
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

  /// `visit` says whether it can use a game on a board of that size. It fails if no game is left.
  void read(const OnNote& note, const std::function<bool(SeatedGame&&)>& visit) const {
    io::ReadReport report{.strict = strict};
    io::NameCounts names(10'000);
    Index selected = 0, used = 0, undated = 0;
    io::read_go_games(paths, report, [&](go::Game&& game) {
      for (const std::string& name : game.players) names.add(name, io::name_key(name));
      undated += game.date == 0 && selection.since + selection.until > 0 ? 1 : 0;
      const std::optional<go::Stone> side = selection.side_in(game);
      if (!side) return;
      ++selected;
      used += visit({std::move(game), *side}) ? 1 : 0;
    });
    require(report.games > 0, "found no game of Go",
            report.examples.empty() ? "" : "; " + report.examples[0]);
    report.tell_warnings(note);
    if (undated > 0) tell(note, "left out ", count_of(undated, "game"), " without a date");
    require(selected > 0 || selection.player.empty(), "no games by ",
            in_quotes(selection.player.empty() ? "" : selection.player[0]),
            selection.since + selection.until > 0 ? " within those dates" : "", "; most are by ",
            names.leaders());
    require(selected > 0, "no game lies within those dates");
    require(used > 0, "no game is on a board of the network's size");
    if (used < selected)
      tell(note, "left out ", count_of(selected - used, "game"), " on boards of another size");
  }
};

}  // namespace maniera::alphago
