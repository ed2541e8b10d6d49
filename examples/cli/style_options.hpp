// What the commands about style share: the encoder, and the folder of players.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "maniera/io/model_folders.hpp"
#include "maniera/style/enroll.hpp"
#include "options.hpp"
#include "progress_bar.hpp"

namespace cli {

using Identifier = style::Identifier<Device>;

void add_style_train(CLI::App& style);
void add_style_embed(CLI::App& style);
void add_style_enroll(CLI::App& style);
void add_style_evaluate(CLI::App& style);

struct EncoderOptions {
  std::string path = io::shipped_encoder().string();
  std::optional<Index> k;

  std::vector<CLI::Option*> declare(CLI::App& app) {
    return {app.add_option("--encoder", path, "A style encoder, in place of the shipped one"),
            add_number<Index>(app, "--k", k, 0, 10'000,
                              "Leave out the player's first k moves (default 0, or the gallery's)")};
  }
};

inline CLI::Option* add_max_games(CLI::App& app, Index& max_games) {
  return add_number(app, "--max-games", max_games, style::fewest_games, style::most_games,
                    "Use a sample of at most this many games of a player");
}

inline void add_players_folder(CLI::App& app, std::string& folder, bool& strict) {
  app.add_option("FOLDER", folder, "A folder with a game file or a subfolder for each player, or a store")
      ->required();
  add_strict_flag(app, strict);
}

inline std::vector<chess::Player> read_everyone(const io::Path& folder, bool strict, ProgressBar& bar) {
  std::vector<chess::Player> everyone;
  io::players_in(folder, strict, bar.listeners())
      .run("reading", 1, [&](chess::Player&& player, const OnNote&) {
        everyone.push_back(std::move(player));
        return io::PlayerOutcome();
      });
  return everyone;
}

}  // namespace cli
