// What the commands about style share: the encoder, and players' games made fit for it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "maniera/tasks/style/identify.hpp"
#include "model_folders.hpp"
#include "options.hpp"
#include "progress_bar.hpp"

namespace cli {

using Identifier = style::Identifier<Device>;

void add_style_train(CLI::App& style);
void add_style_embed(CLI::App& style);
void add_style_enroll(CLI::App& style);
void add_style_evaluate(CLI::App& style);

struct EncoderOptions {
  std::string path = (shipped_models() / "style-small.safetensors").string();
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

/// Reads the players of a folder one at a time, and calls visit(Player&&) for each.
template <class Visit>
void for_each_player(const io::Path& folder, std::string_view stage, bool strict, ProgressBar& bar,
                     Visit visit) {
  const std::vector<io::PlayerSource> sources = io::list_players(folder);
  for (Index done = 0; const io::PlayerSource& source : sources) {
    report(bar.listener(), {stage, done++, std::ssize(sources)});
    io::ReadReport read{.strict = strict};
    chess::Player player = io::read_player(source, read);
    read.duplicates = 0;  // Collections are full of them, and they are harmless.
    if (read.skipped > 0) bar.end_line();
    std::cerr << warnings_of(read);
    visit(std::move(player));
  }
  report(bar.listener(), {stage, std::ssize(sources), std::ssize(sources)});
}

/// Why `usable` games of this player are fewer than `least`, or nothing if they are enough.
inline std::optional<std::string> shortage(const chess::Player& player, Index usable, Index k,
                                           Index least = style::fewest_games) {
  const Index games = std::ssize(player.games);
  if (usable >= least) return std::nullopt;
  if (games < least)
    return concat("too few games: ", in_quotes(player.name), " has ", games, ", and at least ", least,
                  " are needed");
  return concat("games too short: ", usable, " of the ", games, " games of ", in_quotes(player.name),
                " have more than k = ", k, " own moves, and at least ", least, " are needed",
                k > 0 ? "; lower --k" : "");
}

/// The profile of a player who must have enough games.
inline style::Profile profile_of(Identifier& identifier, const chess::Player& player, Index max_games,
                                 std::uint64_t seed) {
  const auto games = style::usable_games(player.games, identifier.k(), max_games, seed);
  if (const auto problem = shortage(player, std::ssize(games), identifier.k())) fail(*problem);
  return identifier.profile(games);
}

/// Adds a folder's players to `gallery`, leaving out with a warning those who have too few games.
inline void enroll_folder(Identifier& identifier, const io::Path& folder, Index max_games, std::uint64_t seed,
                          bool strict, style::Gallery& gallery) {
  ProgressBar bar;
  for_each_player(folder, "enrolling", strict, bar, [&](const chess::Player& player) {
    const auto games = style::usable_games(player.games, identifier.k(), max_games, seed);
    if (const auto problem = shortage(player, std::ssize(games), identifier.k())) {
      bar.end_line();
      std::cerr << "left out, " << *problem << '\n';
    } else {
      gallery.add(player.name, identifier.profile(games));
    }
  });
}

}  // namespace cli
