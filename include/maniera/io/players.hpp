// Many players: a folder in which each game file or subfolder is one, named as it is, or a store.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "maniera/io/player_games.hpp"

namespace maniera::io {

/// Where one player's games are: in files, or else under a number in a store.
struct PlayerSource {
  std::string name;
  std::vector<Path> paths;
  std::shared_ptr<const Store> store{};
  Index number = 0;
};

inline bool holds_players(const Path& path) { return is_folder(path) || is_store(path); }

/// Sorted by name. Files that differ only in their extension belong to one player.
inline std::vector<PlayerSource> list_players(const Path& folder) {
  std::map<std::string, PlayerSource> by_key;
  if (is_store(folder)) {
    const auto store = std::make_shared<const Store>(folder);
    for (Index number = 0; number < store->players(); ++number) {
      const std::string name = store->name(number);
      by_key[name_key(name)] = {name, {}, store, number};
    }
    require(!by_key.empty(), "no players in ", display(folder), ": its games name none, or ",
            Setting{"min_games"}, " left none");
  } else {
    for (const Path& entry : list_folder(folder)) {
      if (!is_folder(entry) && !holds_games(entry)) continue;
      const std::optional<std::string> stem =
          stem_if(entry, {"", ".pgn", ".json", ".ndjson", ".jsonl", ".txt", ".store"});
      const std::string name = stem && !is_folder(entry) ? *stem : to_utf8(entry.filename().string());
      by_key.try_emplace(name_key(name), PlayerSource{name, {}}).first->second.paths.push_back(entry);
    }
    require(!by_key.empty(), "no players in ", display(folder),
            ": it needs a file of games or a subfolder for each");
  }
  std::vector<PlayerSource> sources;
  sources.reserve(by_key.size());
  for (auto& [key, source] : by_key) sources.push_back(std::move(source));
  return sources;
}

/// Files of one name in several folders are one player's.
inline std::vector<PlayerSource> list_all_players(std::span<const Path> folders) {
  std::vector<PlayerSource> all;
  std::map<std::string, std::size_t> places;
  for (const Path& folder : folders) {
    for (PlayerSource& source : list_players(folder)) {
      const auto [place, is_new] = places.try_emplace(name_key(source.name), all.size());
      if (is_new) {
        all.push_back(std::move(source));
        continue;
      }
      PlayerSource& first = all[place->second];
      require(!first.store && !source.store, in_quotes(source.name),
              " is in a store and in another input; prepare one store of both");
      first.paths.insert(first.paths.end(), source.paths.begin(), source.paths.end());
    }
  }
  return all;
}

/// The name in a file's games is the source's own, unless nearly all of them have another and few have that:
/// Tal.pgn may call him "Tal, Mihail", and anna.pgn may have an opponent called Anna.
inline chess::Player read_player(const PlayerSource& source, ReadReport& report) {
  ReadReport by_owner = report;
  detail::PlayerPicker picker(std::span(&source.name, 1), report);
  if (source.store) {
    picker.read(*source.store, source.store->seats(source.number));
    return {source.name, picker.finish(source.paths)};
  }
  picker.read(source.paths);
  if (!picker.has_met() || picker.is_outnumbered()) {
    chess::Player owner;
    const std::optional<Error> error =
        catch_error([&] { owner = detail::read_owner(source.paths, source.paths, by_owner); });
    if (!error) {
      report = std::move(by_owner);
      if (picker.has_met())
        report.choices.push_back(concat("the player of ", detail::describe_inputs(source.paths), " is ",
                                        in_quotes(owner.name), ", who is in nearly every game, and not ",
                                        in_quotes(source.name)));
      return {source.name, std::move(owner.games)};
    }
    // Otherwise there is no owner either, and the picker's message says more.
    if (!picker.has_met() && by_owner.strict && by_owner.skipped > 0) fail(*error);
  }
  return {source.name, picker.finish(source.paths)};
}

}  // namespace maniera::io
