// Keeps a query from being compared with its own games, under whatever name they are among the candidates.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "maniera/io/many_players.hpp"
#include "maniera/style/gallery.hpp"

namespace maniera::style {

/// Two players have a few short games in common by chance. More than that, and they are one.
constexpr bool are_same_player(Index shared, Index games, Index other_games) {
  const Index fewer = std::min(games, other_games);
  return shared > 0 && shared >= std::min<Index>(3, fewer) && 20 * shared > fewer;
}

class Screen {
 public:
  /// With any names `left_out`, the question is whom else the player resembles: candidates go who have one of
  /// those names or the player's games.
  Screen(const chess::Player& query, std::span<const std::string> left_out)
      : own_key_(io::name_key(query.name)) {
    for (const chess::PlayedGame& game : query.games) marks_.insert(mark_of(game));
    for (const std::string& name : left_out) {
      keys_.insert(io::name_key(name));
      surnames_.insert(io::name_key(name.substr(0, name.find(','))));
    }
  }

  /// Candidates lose the query's games. The result must not outlive this.
  io::ManyPlayers operator()(io::ManyPlayers candidates) {
    candidates.screen = [this](chess::Player& player, const OnNote& note) -> std::optional<std::string> {
      const auto is_shared = [&](const chess::PlayedGame& game) { return marks_.contains(mark_of(game)); };
      const Index shared = std::ranges::count_if(player.games, is_shared), games = std::ssize(player.games);
      const std::string in_games = games == 0 ? player.name : player.games[0].players[player.games[0].side];
      if (leaves_out(player.name, shared, games, in_games)) return own_entry(player.name);
      if (!overlaps(shared, games)) return std::nullopt;
      if (is_named(player.name)) return warn(player.name, shared, note), std::nullopt;
      if (games - shared < fewest_games) return own_entry(player.name);
      tell(note, in_quotes(player.name), " shares ", count_of(shared, "game"),
           " with the query, and is judged by the other ", games - shared);
      std::erase_if(player.games, is_shared);
      return std::nullopt;
    };
    return candidates;
  }

  /// A profile cannot lose games, so one that has others too only gets a warning. `digest` is what the query
  /// would be enrolled with, which is all that an older gallery can be asked.
  void operator()(Gallery& gallery, std::uint64_t digest, const OnNote& note) {
    gallery.remove_if([&](Index player) {
      const Index games = gallery.games(player);
      const Index shared = gallery.digest(player) == digest
                               ? games
                               : std::ranges::count_if(gallery.marks(player), [&](std::uint32_t mark) {
                                   return marks_.contains(mark);
                                 });
      const std::string& name = gallery.name(player);
      const bool goes = leaves_out(name, shared, games) ||
                        (overlaps(shared, games) && games - shared < fewest_games && !is_named(name));
      if (goes) tell(note, "left out, ", own_entry(name));
      if (!goes && overlaps(shared, games)) warn(name, shared, note);
      return goes;
    });
  }

  /// Of a candidate who has `shared` of the query's games among their `games`. `Tal` is taken for "Tal,
  /// Mihail", unless the name `in_games` is another.
  bool leaves_out(const std::string& name, Index shared, Index games, const std::string& in_games = "") {
    const std::string key = io::name_key(name), inner_key = io::name_key(in_games);
    const bool has_name = keys_.contains(key) || keys_.contains(inner_key) ||
                          (surnames_.contains(key) && (inner_key == key || io::is_anonymous(inner_key)));
    const bool goes = !keys_.empty() && (has_name || overlaps(shared, games));
    has_left_out_ |= goes;
    return goes;
  }

  /// Call it after the last candidate.
  void finish(const OnNote& note) const {
    if (!keys_.empty() && !has_left_out_)
      tell(note, "no candidate has the player's name or games, so none is left out");
  }

 private:
  [[nodiscard]] bool overlaps(Index shared, Index games) const {
    return are_same_player(shared, games, std::ssize(marks_));
  }

  /// Games that bear the candidate's name are no riddle, so that one stays and gets a warning.
  [[nodiscard]] bool is_named(const std::string& name) const { return io::name_key(name) == own_key_; }

  static std::string own_entry(const std::string& name) {
    return "the query's own entry: " + in_quotes(name);
  }

  static void warn(const std::string& name, Index shared, const OnNote& note) {
    tell(note, "warning: ", in_quotes(name), " is known from ", shared,
         " of the very games that are asked about, so scores too high; ",
         Setting{"others", "asking for others"}, " leaves them out");
  }

  std::string own_key_;
  std::unordered_set<std::uint32_t> marks_;
  std::unordered_set<std::string> keys_, surnames_;
  bool has_left_out_ = false;
};

}  // namespace maniera::style
