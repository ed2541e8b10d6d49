// Puts players into a gallery: one, or many in one call.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>

#include "maniera/io/many_players.hpp"
#include "maniera/io/model_folders.hpp"
#include "maniera/maia/dataset.hpp"
#include "maniera/style/identify.hpp"

namespace maniera::style {

/// The shipped encoder whose checksum a gallery or a cache gives, or else the default one. Only release 0.1
/// gave none.
inline Weights shipped_encoder_for(const std::string& checksum) {
  Weights usual = io::load_safetensors(io::shipped_encoder());
  if (usual.text("checksum") == checksum) return usual;
  Weights small = io::load_safetensors(io::shipped_small_encoder());
  return std::move(checksum.empty() || small.text("checksum") == checksum ? small : usual);
}

/// Without a file, the shipped one that made the gallery, or the default.
inline Weights load_encoder(const std::optional<io::Path>& file, const std::optional<Gallery>& gallery = {}) {
  return gallery && !file ? shipped_encoder_for(gallery->encoder())
                          : io::load_safetensors(file.value_or(io::shipped_encoder()));
}

/// Which of a player's games stand for them.
struct Sampling {
  Index max_games = default_max_games;
  std::uint64_t seed = 0;

  /// Changes whenever their profile would.
  [[nodiscard]] std::uint64_t digest_of(const chess::Player& player) const {
    return digest(player.games, hash(seed, max_games));
  }
};

/// Why `usable` games of this player are fewer than `least`, or nothing if they are enough.
inline std::optional<std::string> lack_of_games(const chess::Player& player, Index usable, Index k,
                                                Index least = fewest_games) {
  const Index games = std::ssize(player.games);
  if (usable >= least) return std::nullopt;
  if (games < least)
    return concat("too few games: ", in_quotes(player.name), " has ", games, ", and at least ", least,
                  " are needed");
  return concat("games too short: ", usable, " of the ", games, " games of ", in_quotes(player.name),
                " have more than k = ", k, " own moves, and at least ", least, " are needed",
                k > 0 ? concat("; lower ", Setting{"k"}) : "");
}

/// The profile of a player who must have enough games.
template <Backend B>
Profile profile_player(Identifier<B>& identifier, const chess::Player& player,
                       const Sampling& sampling = {}) {
  const auto games = usable_games(player.games, identifier.k(), sampling.max_games, sampling.seed);
  if (const auto problem = lack_of_games(player, std::ssize(games), identifier.k())) fail(*problem);
  return identifier.profile(games);
}

/// Of players with one name, the last stays. It returns how many went.
inline Index drop_replaced(Gallery& gallery) {
  std::unordered_map<std::string, Index> latest;
  for (Index player = 0; player < gallery.size(); ++player)
    latest[io::name_key(gallery.name(player))] = player;
  return gallery.remove_if(
      [&](Index player) { return latest[io::name_key(gallery.name(player))] != player; });
}

struct Enrolment : io::PlayersSummary {
  /// Players who were in the gallery with other games.
  Index replaced = 0;
};

/// Adds the players to the first rank's `gallery`, leaving out with a note those who have too few games. With
/// a `file`, the gallery is saved there now and then, and at the end; hold an io::OutputLock from before
/// loading it.
template <Backend B>
Enrolment enroll_players(Identifier<B>& identifier, const io::ManyPlayers& players, Gallery& gallery,
                         const Sampling& sampling = {}, const io::Path& file = {}) {
  using Outcome = io::PlayerOutcome;
  identifier.check(gallery, file.empty() ? "the gallery" : io::display(file));
  std::unordered_map<std::string, std::uint64_t> known;
  for (Index player = 0; player < gallery.size(); ++player)
    known[io::name_key(gallery.name(player))] = gallery.digest(player);
  const auto work = [&](const chess::Player& player, const OnNote&) -> Outcome {
    const std::uint64_t digest = sampling.digest_of(player);
    if (const auto found = known.find(io::name_key(player.name));
        found != known.end() && found->second == digest)
      return {Outcome::already_done};
    const auto usable = usable_games(player.games, identifier.k(), sampling.max_games, sampling.seed);
    if (const auto problem = lack_of_games(player, std::ssize(usable), identifier.k()))
      return {Outcome::left_out, *problem};
    const Profile profile = identifier.profile(usable);
    Outcome outcome;
    io::append_sized(outcome.bytes, io::bytes_of(std::vector<std::uint64_t>{digest, usable.size()}));
    io::append_sized(outcome.bytes, io::bytes_of(profile.dense));
    io::append_sized(outcome.bytes, io::bytes_of(profile.patterns));
    io::append_sized(outcome.bytes, io::bytes_of(profile.marks));
    io::append_sized(outcome.bytes, io::bytes_of(profile.choices));
    return outcome;
  };
  const auto collect = [&](const std::string& player, const Outcome& outcome) {
    if (outcome.status != Outcome::done) return;
    std::string_view rest = outcome.bytes;
    const auto numbers = io::values_of<std::uint64_t>(io::take_sized(rest));
    gallery.add(player,
                {static_cast<Index>(numbers[1]), io::values_of<float>(io::take_sized(rest)),
                 io::values_of<PatternCount>(io::take_sized(rest)),
                 io::values_of<std::uint32_t>(io::take_sized(rest)),
                 io::values_of<ChoiceCount>(io::take_sized(rest))},
                numbers[0]);
  };
  Index replaced = 0;
  const auto save = [&] {
    if (!known.empty()) replaced += drop_replaced(gallery);
    if (!file.empty() && gallery.size() > 0) gallery.save(file);
  };
  io::PlayersSummary summary = players.run("enrolling", 32, work, collect, save);
  if (summary.done > 0 && players.ranks->is_first()) save();
  return {std::move(summary), replaced};
}

}  // namespace maniera::style
