// Which players and games an encoder learns from. It goes into the encoder's file, so that an evaluation
// never scores a training game and can tell seen players from unseen ones.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "maniera/core/weights.hpp"
#include "maniera/io/names.hpp"
#include "maniera/maia/dataset.hpp"

namespace maniera::style {

struct RosterOptions {
  /// Shares of the players: kept out altogether, and kept for validation and calibration.
  double held_out = 0.2;
  double validation = 0.12;
  /// Games of each training player that are kept back to evaluate on; at most half of theirs.
  Index reserved_games = 250;
  /// None of a player's first so many is kept back, so that one with few trains on them all.
  Index unreserved_games = 0;
};

enum class Exposure : std::uint8_t { unseen, validation, seen };

inline const char* name_of(Exposure exposure) {
  return std::array{"unseen", "validation", "seen"}[static_cast<std::size_t>(exposure)];
}

class Roster {
 public:
  Roster() = default;

  /// Players are ordered by a hash of the seed and their name, and the shares taken from the front.
  /// fingerprints(number) gives those of a player's games.
  Roster(std::span<const std::string> names,
         const std::function<std::vector<std::uint64_t>(Index)>& fingerprints, const RosterOptions& options,
         std::uint64_t seed)
      : seed_(seed) {
    std::map<std::uint64_t, Index> order;
    for (Index number = 0; number < std::ssize(names); ++number) order[id(names[number])] = number;
    const auto share = [&](double part) { return std::lround(part * static_cast<double>(order.size())); };
    const Index held_out = share(options.held_out);
    const Index kept_out = held_out + std::max(2L, share(options.validation));
    require(std::ssize(order) >= kept_out + 2, "too few players: ", order.size(),
            " leave fewer than 2 to train on after ", held_out, " held out and ", kept_out - held_out,
            " for validation");
    for (Index rank = 0; const auto& [key, player] : order) {
      if (rank >= held_out)
        reserved_below_[key] = rank < kept_out ? 1 : reserve(fingerprints(player), options);
      if (rank++ < held_out) held_out_.insert(key);
    }
  }

  Roster(std::span<const chess::Player> players, const RosterOptions& options, std::uint64_t seed)
      : Roster(
            names_of(players),
            [&](Index number) {
              std::vector<std::uint64_t> all(players[number].games.size());
              std::ranges::transform(players[number].games, all.begin(), &chess::Game::fingerprint);
              return all;
            },
            options, seed) {}

  explicit Roster(const Weights& weights) : seed_(weights.number<std::uint64_t>("seed", 0, UINT64_MAX)) {
    const std::vector<std::string_view> words = split(weights.text("roster"), " :");
    for (std::size_t i = 0; i < words.size(); i += 2) {
      const auto key = parse_number<std::uint64_t>(words[i]);
      const auto bound = i + 1 < words.size() ? parse_number<double>(words[i + 1]) : std::nullopt;
      if (!key || !bound) fail(weights.source, " has a malformed roster");
      reserved_below_[*key] = *bound;
    }
  }

  void write_to(Metadata& metadata) const {
    metadata["seed"] = format_number(seed_);
    std::string& text = metadata["roster"] = "";
    for (const auto& [key, bound] : reserved_below_)
      text += format_number(key) + ':' + format_number(bound) + ' ';
  }

  [[nodiscard]] Exposure exposure(const std::string& name) const {
    const auto found = reserved_below_.find(id(name));
    if (found == reserved_below_.end()) return Exposure::unseen;
    return found->second < 1 ? Exposure::seen : Exposure::validation;
  }

  /// Whether training left this game of that player alone.
  [[nodiscard]] bool is_reserved(const std::string& name, const chess::Game& game) const {
    const auto found = reserved_below_.find(id(name));
    return found == reserved_below_.end() || split_position(game, seed_) < found->second;
  }

  /// Whether the roster lists this player, and keeps this game of theirs back.
  [[nodiscard]] bool withholds(std::string_view name, std::uint64_t fingerprint) const {
    const auto found = reserved_below_.find(id(name));
    return found == reserved_below_.end() ? held_out_.contains(id(name))
                                          : split_position(fingerprint, seed_) < found->second;
  }

  /// The seen players with their training games. A game that either of its players reserves is none.
  [[nodiscard]] std::vector<chess::Player> training_set(std::span<const chess::Player> players) const {
    std::unordered_set<std::uint64_t> reserved;
    for (const chess::Player& player : players) {
      for (const chess::Game& game : player.games) {
        if (is_reserved(player.name, game)) reserved.insert(game.fingerprint());
      }
    }
    std::vector<chess::Player> set;
    for (const chess::Player& player : players) {
      if (exposure(player.name) != Exposure::seen) continue;
      std::erase_if(set.emplace_back(player).games,
                    [&](const chess::Game& game) { return reserved.contains(game.fingerprint()); });
    }
    return set;
  }

 private:
  static std::vector<std::string> names_of(std::span<const chess::Player> players) {
    std::vector<std::string> names(players.size());
    std::ranges::transform(players, names.begin(), &chess::Player::name);
    return names;
  }

  [[nodiscard]] std::uint64_t id(std::string_view name) const {
    return hash(seed_, hash_text(io::name_key(name)));
  }

  [[nodiscard]] double reserve(std::span<const std::uint64_t> fingerprints,
                               const RosterOptions& options) const {
    std::vector<double> positions;
    positions.reserve(fingerprints.size());
    for (const std::uint64_t fingerprint : fingerprints)
      positions.push_back(split_position(fingerprint, seed_));
    const Index all = std::ssize(positions);
    if (all <= options.unreserved_games) return 0;
    const auto bound =
        positions.begin() + std::min({options.reserved_games, all / 2, all - options.unreserved_games});
    std::ranges::nth_element(positions, bound);
    return *bound;
  }

  std::uint64_t seed_ = 0;
  /// By a hash of the name: the split position below which the player's games were not trained on.
  std::map<std::uint64_t, double> reserved_below_;
  /// Known only while training.
  std::unordered_set<std::uint64_t> held_out_;
};

}  // namespace maniera::style
