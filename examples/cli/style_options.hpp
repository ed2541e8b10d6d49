// What the commands about style share: the encoder, and the folder of players.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "maniera/style/enroll.hpp"
#include "options.hpp"
#include "progress_bar.hpp"

namespace cli {

using Identifier = style::Identifier<Device>;

void add_style_train(CLI::App& style);
void add_style_embed(CLI::App& style);
void add_style_enroll(CLI::App& style);
void add_style_evaluate(CLI::App& style);
void add_style_compare(CLI::App& style);

struct EncoderOptions {
  std::optional<std::string> path;
  std::optional<Index> k;

  std::vector<CLI::Option*> declare(CLI::App& app) {
    return {app.add_option("--encoder", path, "A style encoder, in place of the shipped one"),
            add_number<Index>(app, "--k", k, 0, 10'000,
                              "Leave out the player's first k moves (default 0, or the gallery's)")};
  }

  [[nodiscard]] io::Path file() const { return path ? io::Path(*path) : io::shipped_encoder(); }
  /// Without the flag, a gallery chooses among the shipped ones.
  [[nodiscard]] Weights load(const std::optional<style::Gallery>& gallery = {}) const {
    return style::load_encoder(path, gallery);
  }
};

inline CLI::Option* add_max_games(CLI::App& app, Index& max_games) {
  return add_number(app, "--max-games", max_games, style::fewest_games, style::most_games,
                    "Use a sample of at most this many games of a player");
}

/// Folders or stores of players.
struct PlayerFolders {
  std::vector<std::string> arguments;
  bool strict = false;

  void declare(CLI::App& app) {
    app.add_option("FOLDER", arguments, "Folders with a game file or a subfolder for each player, or stores")
        ->required();
    add_strict_flag(app, strict);
  }

  [[nodiscard]] std::vector<io::Path> paths() const { return {arguments.begin(), arguments.end()}; }

  [[nodiscard]] io::ManyPlayers players(ProgressBar& bar) const {
    return {.sources = io::list_all_players(paths()),
            .strict = strict,
            .stops_at_failure = true,
            .listeners = bar.listeners()};
  }

  [[nodiscard]] std::vector<chess::Player> read(ProgressBar& bar) const {
    std::vector<chess::Player> everyone;
    players(bar).run("reading", 1, [&](chess::Player&& player, const OnNote&) {
      everyone.push_back(std::move(player));
      return io::PlayerOutcome();
    });
    return everyone;
  }
};

}  // namespace cli
