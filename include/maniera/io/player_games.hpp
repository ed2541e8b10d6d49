// One player's games, picked from any number of others.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "maniera/io/games.hpp"

namespace maniera::io {

namespace detail {

inline constexpr Setting player_setting{"player", "the player's name"};

inline std::string describe_inputs(std::span<const Path> paths) {
  return paths.size() == 1 ? display(paths[0]) : concat(paths.size(), " inputs");
}

inline constexpr Index games_with_leaders = 10'000;

/// The same for the copies of a game. Where the games are read to be shown, a short one that comes again on
/// another day is another game: people fall into the same trap twice.
inline std::uint64_t copy_key(const chess::Game& game, const ReadReport& report) {
  return report.keeps != Keeps::nothing && game.plies() <= 20 ? hash(game.fingerprint(), game.date)
                                                              : game.fingerprint();
}

/// Says so if over a tenth of the games are left out as not the player's.
inline void note_share(ReadReport& report, const std::string& player, Index theirs, Index all,
                       std::span<const Path> paths, const NameCounts& names) {
  if (10 * (all - theirs) <= all) return;
  report.choices.push_back(concat(in_quotes(player), " is in ", theirs, " of the ", all, " games of ",
                                  describe_inputs(paths), ", and the other ", all - theirs, " are left out",
                                  all <= games_with_leaders ? "; most frequent: " + names.leaders() : ""));
}

/// Gathers the games under any of a player's names, and until there is one, what to suggest instead.
class PlayerPicker {
 public:
  PlayerPicker(std::span<const std::string> aliases, ReadReport& report)
      : aliases_(aliases), report_(report) {
    for (const std::string& alias : aliases) keys_.push_back(name_key(alias));
  }

  void read(std::span<const Path> paths) {
    for (const Path& file : game_files(paths)) {
      if (!is_store(file) || !read_indexed(Store(file))) scan(std::span(&file, 1));
    }
  }

  /// `inputs` is whatever read_games() takes.
  template <class Inputs>
  void scan(Inputs inputs) {
    read_games(
        inputs, report_, [&](chess::Game&& game) { add(std::move(game)); },
        [&](const chess::Game& game) { return wants(game); });
  }

  void read(const Store& store, std::span<const Store::Seat> seats) {
    for (const Store::Seat seat : seats) {
      chess::PlayedGame game = store.game(seat);
      report_.count(game);
      add(std::move(game));
    }
  }

  /// Drops a game of others, or one with the moves and colour of an earlier one.
  void add(chess::Game&& game) {
    const bool as_white = is_alias(name_key(game.players[chess::white]));
    if (as_white || is_alias(name_key(game.players[chess::black])))
      add({std::move(game), as_white ? chess::white : chess::black});
  }

  [[nodiscard]] bool has_met() const { return met_ > 0 || !games_.empty(); }
  /// Whether another name is in far more of the games that were read.
  [[nodiscard]] bool is_outnumbered() const { return 2 * met_ < offered_; }

  /// Finding none is an error.
  std::vector<chess::PlayedGame> finish(std::span<const Path> paths) {
    for (std::size_t i = 0; i < keys_.size() && keys_.size() > 1; ++i) {
      const auto is_theirs = [&](const chess::PlayedGame& game) {
        return name_key(game.players[game.side]) == keys_[i];
      };
      if (std::ranges::none_of(games_, is_theirs)) report_.unused_aliases.push_back(aliases_[i]);
    }
    if (!games_.empty()) {
      note_share(report_, aliases_[0], met_, offered_, paths, frequent_);
      return std::move(games_);
    }
    std::string message = "no games by ";
    for (const std::string& alias : aliases_)
      message += (&alias == aliases_.data() ? "" : " or ") + in_quotes(alias);
    message += " in " + describe_inputs(paths);
    if (met_ > 0 && !report_.examples.empty())
      fail(message, " can be used; the first is ", report_.examples[0]);
    require(!frequent_.leaders().empty(), message, ": it holds no games that name their players",
            report_.examples.empty() ? "" : "; " + report_.examples[0]);
    fail(message, close_.leaders().empty() ? "" : "; did you mean ", close_.leaders(),
         "; most frequent: ", frequent_.leaders());
  }

 private:
  [[nodiscard]] bool is_alias(const std::string& key) const { return std::ranges::count(keys_, key) > 0; }

  void add(chess::PlayedGame&& game) {
    if (seen_.insert(hash(copy_key(game, report_), game.side)).second) {
      games_.push_back(std::move(game));
    } else {
      ++report_.duplicates;
    }
  }

  bool wants(const chess::Game& game) {
    const std::array keys{name_key(game.players[0]), name_key(game.players[1])};
    const bool is_theirs = is_alias(keys[0]) || is_alias(keys[1]);
    met_ += is_theirs ? 1 : 0;
    report_.tell_progress(++offered_);
    // Counting names would slow down the picking from a large collection.
    for (std::size_t side = 0; side < 2 && (met_ == 0 || offered_ <= games_with_leaders); ++side) {
      frequent_.add(game.players[side], keys[side]);
      if (met_ == 0 &&
          std::ranges::any_of(keys_, [&](const std::string& key) { return are_close(key, keys[side]); }))
        close_.add(game.players[side], keys[side]);
    }
    return is_theirs;
  }

  /// False unless the store's index has every name.
  bool read_indexed(const Store& store) {
    std::vector<Store::Seat> seats;
    for (const std::string& key : keys_) {
      const std::optional<Index> player = store.find_player(key);
      if (!player) return false;
      std::ranges::copy(store.seats(*player), std::back_inserter(seats));
    }
    std::ranges::sort(seats);
    read(store, seats);
    return true;
  }

  std::span<const std::string> aliases_;
  ReadReport& report_;
  std::vector<std::string> keys_;
  std::vector<chess::PlayedGame> games_;
  std::unordered_set<std::uint64_t> seen_;
  Index met_ = 0, offered_ = 0;
  NameCounts frequent_{10'000}, close_{1000};
};

/// The player whose name is in nearly every game, in one pass, since a pipe allows no second.
/// Messages call the inputs by `paths`.
template <class Inputs>
chess::Player read_owner(Inputs inputs, std::span<const Path> paths, ReadReport& report) {
  // A collection of many players must not be held in memory just to find that it has no owner.
  constexpr Index games_between_looks = 20'000;
  std::vector<chess::Game> games;
  std::unordered_set<std::uint64_t> held;
  NameCounts names(200'000);
  Index count = 0;
  const auto leader = [&](double least_share) {
    std::vector<NameCounts::Entry> frequent = names.most_frequent_first();
    if (games.empty() && report.skipped > 0)
      fail("no games in ", describe_inputs(paths), " can be used; the first is ", report.examples[0]);
    require(!frequent.empty(), "there are no games that name their players in ", describe_inputs(paths));
    require(static_cast<double>(frequent[0].second) >= least_share * static_cast<double>(count),
            "no name is in nearly every game of ", describe_inputs(paths), ", so give ", player_setting,
            "; most frequent: ", names.leaders());
    return frequent;
  };
  read_games(inputs, report, [&](chess::Game&& game) {
    report.tell_progress(++count);
    const std::array keys{name_key(game.players[0]), name_key(game.players[1])};
    const std::array may_own{2 * names.add(game.players[0], keys[0]) >= count,
                             2 * names.add(game.players[1], keys[1]) >= count};
    // Copies are dropped at once, also those that differ only in the opponent's name.
    const auto name_hash = [&](int side) {
      return may_own[side] || !may_own[1 - side] ? hash_text(keys[side]) : 0;
    };
    if (held.insert(hash(copy_key(game, report), name_hash(0), name_hash(1))).second)
      games.push_back(std::move(game));
    if (count % games_between_looks == 0) leader(0.4);
  });
  const std::vector<NameCounts::Entry> frequent = leader(0.8);
  require(frequent.size() == 1 || 5 * frequent[1].second < 4 * count,
          "two names are in nearly every game of ", describe_inputs(paths), ", so give ", player_setting,
          "; most frequent: ", names.leaders());
  const auto& [owner, theirs] = frequent[0];
  const Index duplicates = report.duplicates;
  PlayerPicker picker(std::span(&owner, 1), report);
  for (chess::Game& game : games) picker.add(std::move(game));
  chess::Player player{owner, picker.finish(paths)};
  report.duplicates = duplicates + std::min(theirs, count) - std::ssize(player.games);
  note_share(report, owner, theirs, count, paths, names);
  return player;
}

}  // namespace detail

/// The games under any of `aliases` in file order, without duplicates; finding none is an error. With no
/// alias, the player is the one who is in nearly every game.
inline chess::Player read_player(std::span<const Path> paths, std::span<const std::string> aliases,
                                 ReadReport& report) {
  if (aliases.empty()) return detail::read_owner(paths, paths, report);
  detail::PlayerPicker picker(aliases, report);
  picker.read(paths);
  return {aliases[0], picker.finish(paths)};
}

inline std::vector<chess::PlayedGame> read_player(std::span<const Path> paths, std::string_view player,
                                                  ReadReport& report) {
  return read_player(paths, std::array{std::string(player)}, report).games;
}

/// The same from memory.
inline chess::Player read_player(std::span<const FileInMemory> files, std::span<const std::string> aliases,
                                 ReadReport& report) {
  std::vector<Path> names;
  for (const FileInMemory& file : files) names.emplace_back(file.name);
  if (aliases.empty()) return detail::read_owner(files, names, report);
  detail::PlayerPicker picker(aliases, report);
  picker.scan(files);
  return {aliases[0], picker.finish(names)};
}

/// read_player() of paths or of files in memory, telling whose games it took and what it left out.
template <class Inputs>
chess::Player read_player_aloud(const Inputs& inputs, std::span<const std::string> aliases, ReadReport report,
                                const OnNote& note) {
  chess::Player player = read_player(inputs, aliases, report);
  if (aliases.empty()) tell(note, "the player is ", in_quotes(player.name));
  report.tell_warnings(note);
  return player;
}

/// One player's games, as a user names them.
struct PlayerFiles {
  std::vector<Path> paths;
  /// With none, the player is the one who is in nearly every game.
  std::vector<std::string> aliases{};
  /// Makes an error of the first game that would be skipped.
  bool strict = false;
  Keeps keeps = Keeps::nothing;

  [[nodiscard]] chess::Player read(const OnNote& note) const {
    return read_player_aloud(paths, aliases, {.strict = strict, .keeps = keeps}, note);
  }
};

}  // namespace maniera::io
