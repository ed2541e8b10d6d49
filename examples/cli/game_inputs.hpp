// The arguments that name games and players.
#pragma once

#include <CLI/CLI.hpp>
#include <map>
#include <string>
#include <vector>

#include "job.hpp"
#include "maniera/io/players.hpp"
#include "output.hpp"

namespace cli {

inline void add_strict_flag(CLI::App& app, bool& strict) {
  app.add_flag("--strict", strict, "Stop at the first game that would be skipped");
}

struct GameInputs {
  std::vector<std::string> arguments;
  bool strict = false;

  void declare(CLI::App& app) {
    app.add_option(
           "GAMES", arguments,
           "PGN or JSON files (plain, gzip, zstd, bzip2 or zip), stores, folders, or - for standard input")
        ->required();
    add_strict_flag(app, strict);
  }

  [[nodiscard]] std::vector<io::Path> paths() const {
    require(job::ranks().size() == 1 || std::ranges::count(arguments, "-") == 0,
            "several ranks cannot share standard input; give a file");
    return {arguments.begin(), arguments.end()};
  }
  [[nodiscard]] io::ReadReport new_report() const { return {.strict = strict}; }
};

struct PlayerGames {
  GameInputs inputs;
  std::vector<std::string> aliases;

  CLI::Option* declare(CLI::App& app) {
    inputs.declare(app);
    return app
        .add_option("--player", aliases,
                    "The player's name in the games; repeat it for other names (default: the name in nearly "
                    "every game)")
        ->allow_extra_args(false);
  }
  CLI::Option* declare_or_many(CLI::App& app) {
    return declare(app)->description(
        "Whose games these are; without it, folders and stores hold many players");
  }

  /// Whether folders or stores of players were given in place of one player's games.
  [[nodiscard]] bool are_many() const {
    return aliases.empty() && std::ranges::all_of(inputs.paths(), io::holds_players);
  }

  /// Files of one name in several folders are one player's.
  [[nodiscard]] std::vector<io::PlayerSource> sources() const {
    std::vector<io::PlayerSource> all;
    std::map<std::string, std::size_t> places;
    for (const io::Path& path : inputs.paths()) {
      for (io::PlayerSource& source : io::list_players(path)) {
        const auto [place, is_new] = places.try_emplace(io::name_key(source.name), all.size());
        if (is_new) {
          all.push_back(std::move(source));
          continue;
        }
        io::PlayerSource& first = all[place->second];
        require(!first.store && !source.store, in_quotes(source.name),
                " is in a store and in another input; join them with `maniera prepare`");
        first.paths.insert(first.paths.end(), source.paths.begin(), source.paths.end());
      }
    }
    return all;
  }

  [[nodiscard]] chess::Player read() const {
    io::ReadReport report = inputs.new_report();
    chess::Player player = io::read_player(inputs.paths(), aliases, report);
    if (aliases.empty()) std::cerr << "the player is " << in_quotes(player.name) << '\n';
    std::cerr << warnings_of(report);
    return player;
  }
};

}  // namespace cli
