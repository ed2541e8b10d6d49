// The whole job of identification by style: from a player's games and the candidates to named answers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "maniera/style/enroll.hpp"
#include "maniera/style/screen.hpp"

namespace maniera::style {

struct IdentifyOptions {
  /// By default the shipped one, or that of them which made the gallery.
  std::optional<io::Path> encoder{};
  /// The player's first moves to leave out; by default 0, or the gallery's.
  std::optional<Index> k{};
  Sampling sampling{};
  /// As Screen takes them.
  std::vector<std::string> left_out{};
  /// Makes an error of the first game of a candidate that would be skipped.
  bool strict = false;
};

struct NamedIdentification : Identification {
  /// By Match::player.
  std::vector<std::string> names;
  /// Those of the player's that were used.
  Index games = 0;
  Index k = 0;
  bool is_open_set = false;
  /// As Identifier::caveat().
  std::optional<std::string> caveat{};
};

/// `candidates` is a folder or store of players, or a gallery.
template <Backend B>
NamedIdentification identify_player(B& device, const chess::Player& player, const io::Path& candidates,
                                    const IdentifyOptions& options = {}, const Listeners& listeners = {}) {
  std::optional<Gallery> stored;
  require(io::holds_players(candidates) || !io::holds_games(candidates), Setting{"candidates"},
          " takes a folder with a file for each player, or a gallery, not one file of games");
  if (!io::holds_players(candidates)) stored = Gallery::load(candidates);
  Identifier identifier(device, load_encoder(options.encoder, stored),
                        options.k.value_or(stored ? stored->k() : 0));
  Gallery gallery = stored ? std::move(*stored) : identifier.empty_gallery();
  identifier.check(gallery, io::display(candidates));
  const Profile query = profile_player(identifier, player, options.sampling);
  if (query.games < 10) tell(listeners.note, "only ", query.games, " usable games; expect a weak answer");
  Screen screen(player, options.left_out);
  if (stored) {
    screen(gallery, options.sampling.digest_of(player), listeners.note);
  } else {
    enroll_players(identifier, screen(io::players_in(candidates, options.strict, listeners)), gallery,
                   options.sampling);
  }
  screen.finish(listeners.note);
  const std::optional<std::string> caveat = identifier.caveat(player);
  if (caveat) tell(listeners.note, *caveat);

  std::vector<std::string> names(gallery.size());
  for (Index number = 0; number < gallery.size(); ++number) names[number] = gallery.name(number);
  return {identifier(gallery, query),
          std::move(names),
          query.games,
          identifier.k(),
          identifier.is_open_set(),
          caveat};
}

}  // namespace maniera::style
