// A folder of players: each game file or subfolder is one player, named as it is.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "maniera/io/games.hpp"

namespace maniera::io {

/// One player's files in such a folder.
struct PlayerSource {
  std::string name;
  std::vector<Path> paths;
};

/// Sorted by name. Files that differ only in their extension belong to one player.
inline std::vector<PlayerSource> list_players(const Path& folder) {
  std::map<std::string, PlayerSource> by_key;
  for (const Path& entry : list_folder(folder)) {
    const std::optional<std::string> name =
        is_folder(entry) ? to_utf8(entry.filename().string()) : stem_if(entry, {".pgn"});
    if (name)
      by_key.try_emplace(name_key(*name), PlayerSource{*name, {}}).first->second.paths.push_back(entry);
  }
  require(!by_key.empty(), "no players in ", display(folder),
          ": it needs a .pgn file or a subfolder for each");
  std::vector<PlayerSource> sources;
  sources.reserve(by_key.size());
  for (auto& [key, source] : by_key) sources.push_back(std::move(source));
  return sources;
}

inline std::vector<Path> player_files(const Path& folder) {
  std::vector<Path> paths;
  for (const PlayerSource& source : list_players(folder))
    paths.insert(paths.end(), source.paths.begin(), source.paths.end());
  return game_files(paths);
}

/// The name in the games is the source's own, or else the one that nearly all of them have: Tal.pgn may
/// call him "Tal, Mihail".
inline chess::Player read_player(const PlayerSource& source, ReadReport& report) {
  NameCounts names(10'000);
  Index games = 0;
  Index named = 0;
  ReadReport ignored;
  read_games(
      source.paths, ignored, [](const chess::Game&) {},
      [&](const chess::Game& game) {
        names.add(game);
        ++games;
        for (const std::string& name : game.players) named += name_key(name) == name_key(source.name);
        return false;
      });
  const std::vector<NameCounts::Entry> frequent = names.most_frequent_first();
  const bool has_owner = !frequent.empty() && 10 * frequent[0].second >= 8 * games &&
                         (frequent.size() == 1 || frequent[1].second < frequent[0].second);
  return {source.name,
          read_player(source.paths, named == 0 && has_owner ? frequent[0].first : source.name, report)};
}

}  // namespace maniera::io
