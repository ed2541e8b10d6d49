// From the files and folders a user names to games: all of them, or one player's.
#pragma once

#include <map>
#include <span>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "maniera/io/compressed.hpp"
#include "maniera/io/pgn.hpp"

namespace maniera::io {

struct ReadReport {
  static constexpr std::size_t most_examples = 5;

  Index games = 0;
  Index plies = 0;
  Index skipped = 0;
  Index duplicates = 0;
  std::map<std::string, Index> reasons;
  /// "file:line: reason" for the first few skipped games.
  std::vector<std::string> examples;
};

/// Names match regardless of ASCII case and spacing.
inline std::string name_key(std::string_view name) {
  std::string key;
  for (const char letter : name) {
    if (!is_space(letter)) key += to_lower(letter);
  }
  return key;
}

/// Files stand for themselves, and folders for the .pgn, .pgn.gz and .pgn.zst files below them.
inline std::vector<Path> game_files(std::span<const Path> paths) {
  std::vector<Path> files;
  const auto descend = [&](const auto& self, const Path& folder) -> void {
    for (const Path& entry : list_folder(folder)) {
      if (is_folder(entry)) {
        self(self, entry);
      } else if (stem_if(entry, {".pgn"})) {
        files.push_back(entry);
      }
    }
  };
  for (const Path& path : paths) {
    const std::size_t before = files.size();
    if (is_folder(path)) {
      descend(descend, path);
    } else {
      files.push_back(path);
    }
    require(files.size() > before, "no .pgn, .pgn.gz or .pgn.zst files in ", display(path));
  }
  return files;
}

/// Calls visit(Game&&) for each good game that `wanted` accepts, and counts the others in `report`.
template <class Visit>
void read_games(std::span<const Path> paths, ReadReport& report, Visit visit,
                const PgnReader::Filter& wanted = {}) {
  for (const Path& file : game_files(paths)) {
    const std::unique_ptr<Stream> stream = open_decompressed(file);
    PgnReader reader(*stream, display(file), wanted);
    while (std::optional<PgnRecord> record = reader.next()) {
      if (record->problem.empty()) {
        ++report.games;
        report.plies += record->game.plies();
        record->game.moves.shrink_to_fit();
        visit(std::move(record->game));
        continue;
      }
      ++report.skipped;
      ++report.reasons[record->problem];
      if (report.examples.size() < ReadReport::most_examples) {
        report.examples.push_back(concat(display(file), ":", record->line, ": ", record->problem,
                                         record->evidence.empty() ? "" : " " + in_quotes(record->evidence)));
      }
    }
  }
}

/// Games by player name.
class NameCounts {
 public:
  using Entry = std::pair<std::string, Index>;

  /// Past `capacity` names, new ones are not counted.
  explicit NameCounts(std::size_t capacity = SIZE_MAX) : capacity_(capacity) {}

  void add(const chess::Game& game) {
    for (const std::string& name : game.players) {
      const std::string key = name_key(name);
      if (key.empty() || key == "?" || (counts_.size() >= capacity_ && !counts_.contains(key))) continue;
      ++counts_.try_emplace(key, name, 0).first->second.second;
    }
  }

  [[nodiscard]] std::vector<Entry> most_frequent_first() const {
    std::vector<Entry> entries;
    entries.reserve(counts_.size());
    for (const auto& [key, entry] : counts_) entries.push_back(entry);
    std::stable_sort(entries.begin(), entries.end(),
                     [](const Entry& a, const Entry& b) { return a.second > b.second; });
    return entries;
  }

 private:
  std::size_t capacity_;
  std::map<std::string, Entry> counts_;
};

namespace detail {

[[noreturn]] inline void fail_without_games(std::span<const Path> paths, std::string_view player,
                                            const NameCounts& names, const ReadReport& report) {
  std::string message = concat("no games by ", in_quotes(player), " in ",
                               paths.size() == 1 ? display(paths[0]) : concat(paths.size(), " inputs"));
  const std::vector<NameCounts::Entry> frequent = names.most_frequent_first();
  if (report.skipped > 0) fail(message, " can be used; the first is ", report.examples[0]);
  if (frequent.empty()) fail(message, ": it holds no PGN games that name their players");
  for (std::size_t i = 0; i < std::min<std::size_t>(3, frequent.size()); ++i) {
    message += concat(i == 0 ? "; most frequent: " : ", ", printable(frequent[i].first), " (",
                      frequent[i].second, ")");
  }
  fail(message);
}

}  // namespace detail

/// The games of `player` in file order, without duplicates. Finding none is an error.
inline std::vector<chess::PlayedGame> read_player(std::span<const Path> paths, std::string_view player,
                                                  ReadReport& report) {
  const std::string key = name_key(player);
  const auto plays = [&](const chess::Game& game, chess::Color side) {
    return name_key(game.players[side]) == key;
  };
  std::vector<chess::PlayedGame> games;
  std::unordered_set<std::uint64_t> seen;
  NameCounts names(10'000);
  ReadReport own;
  read_games(
      paths, own,
      [&](chess::Game&& game) {
        const chess::Color side = plays(game, chess::white) ? chess::white : chess::black;
        if (seen.insert(hash(game.fingerprint(), side)).second) {
          games.push_back({std::move(game), side});
        } else {
          ++own.duplicates;
        }
      },
      [&](const chess::Game& game) {
        if (games.empty()) names.add(game);
        return plays(game, chess::white) || plays(game, chess::black);
      });
  if (games.empty()) detail::fail_without_games(paths, player, names, own);
  report = std::move(own);
  return games;
}

}  // namespace maniera::io
