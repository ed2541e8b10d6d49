// The arguments that name games and players.
#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "job.hpp"
#include "progress_bar.hpp"

namespace cli {

inline void add_strict_flag(CLI::App& app, bool& strict) {
  app.add_flag("--strict", strict, "Stop at the first game that would be skipped");
}

struct GameInputs {
  std::vector<std::string> arguments;
  bool strict = false;
  io::Keeps keeps = io::Keeps::nothing;

  void declare(
      CLI::App& app,
      const char* help =
          "PGN or JSON files (plain, gzip, zstd, bzip2 or zip), stores, folders, or - for standard input") {
    app.add_option("GAMES", arguments, help)->required();
    add_strict_flag(app, strict);
  }

  [[nodiscard]] std::vector<io::Path> paths() const {
    require(job::ranks().size() == 1 || std::ranges::count(arguments, "-") == 0,
            "several ranks cannot share standard input; give a file");
    return {arguments.begin(), arguments.end()};
  }
  [[nodiscard]] io::ReadReport new_report() const { return {.strict = strict, .keeps = keeps}; }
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

  /// To be shared among the job's ranks.
  [[nodiscard]] io::ManyPlayers many(ProgressBar& bar) const {
    return {.sources = io::list_all_players(inputs.paths()),
            .strict = inputs.strict,
            .ranks = &job::ranks(),
            .listeners = bar.listeners()};
  }

  [[nodiscard]] io::PlayerFiles files() const {
    return {inputs.paths(), aliases, inputs.strict, inputs.keeps};
  }
  [[nodiscard]] chess::Player read() const { return files().read(print_note); }
};

/// Call it last, once the other players' results are safe and told.
inline void fail_if_any_did(const io::PlayersSummary& summary) {
  job::ranks().meet();
  summary.require_no_failure();
}

}  // namespace cli
