// One player among others: the map of their styles, and how identifiable that player is.
#pragma once

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <vector>

#include "maniera/io/games.hpp"
#include "maniera/report/identifiability.hpp"
#include "maniera/report/style_map.hpp"
#include "maniera/style/roster.hpp"
#include "maniera/style/screen.hpp"

namespace maniera::reporting {

struct StyleFindings {
  /// The report's player is the last.
  StyleMap map;
  /// With openings, then without.
  std::array<Identifiability, 2> identifiability;
};

/// Add the other players, then finish(). `player` must outlive it.
template <Backend B>
class StyleStudy {
 public:
  StyleStudy(B& device, const Weights& encoder, const chess::Player& player, Index max_games,
             std::uint64_t seed)
      : whole_(device, encoder, 0),
        late_(device, encoder, opening_moves),
        roster_(encoder),
        player_(player),
        roster_name_(player.name),
        max_games_(max_games),
        seed_(seed) {
    for (const chess::PlayedGame& game : player.games) own_games_.insert(style::mark_of(game));
  }

  /// False if `other` has too few games. The player's own file, under whatever name, is passed over.
  bool add(const chess::Player& other) {
    const auto shared = std::ranges::count_if(other.games, [&](const chess::PlayedGame& game) {
      return own_games_.contains(style::mark_of(game));
    });
    if (io::name_key(other.name) == io::name_key(player_.name) ||
        style::are_same_player(shared, std::ssize(other.games), std::ssize(player_.games))) {
      roster_name_ = other.name;
      return true;
    }
    const auto late_games = style::usable_games(other.games, opening_moves, max_games_, seed_);
    if (std::ssize(late_games) >= style::fewest_games)
      late_gallery_.add(other.name, late_.profile(late_games));
    return add_to_map(other);
  }

  StyleFindings finish() {
    require(whole_gallery_.size() > 0, "no other candidate has the ", style::fewest_games,
            " games that a comparison of styles needs");
    StyleFindings findings{{}, {measure(whole_, whole_gallery_), measure(late_, late_gallery_)}};
    require(add_to_map(player_), "too few games: a comparison of styles needs ", style::fewest_games, " by ",
            in_quotes(player_.name));
    findings.map = whole_.is_open_set() ? map_styles(whole_gallery_, profiles_, whole_.open_scorer())
                                        : map_styles(whole_gallery_, profiles_, whole_.scorer().calibration);
    return findings;
  }

 private:
  bool add_to_map(const chess::Player& player) {
    const auto games = style::usable_games(player.games, 0, max_games_, seed_);
    if (std::ssize(games) < style::fewest_games) return false;
    whole_gallery_.add(player.name, profiles_.emplace_back(whole_.profile(games)));
    return true;
  }

  /// On games that the encoder never trained on.
  Identifiability measure(style::Identifier<B>& identifier, const style::Gallery& others) const {
    const Index pool = max_games_ + 3 * Identifiability::query_sizes.back();
    const auto games =
        style::usable_games(player_.games, identifier.k(), pool, seed_,
                            [&](const chess::Game& game) { return roster_.is_reserved(roster_name_, game); });
    return measure_identifiability(identifier, others, games, max_games_, seed_);
  }

  style::Identifier<B> whole_, late_;
  style::Gallery whole_gallery_ = whole_.empty_gallery();
  style::Gallery late_gallery_ = late_.empty_gallery();
  std::vector<style::Profile> profiles_;
  style::Roster roster_;
  const chess::Player& player_;
  /// What a folder of players, and so an encoder trained on it, calls the player.
  std::string roster_name_;
  std::set<std::uint32_t> own_games_;
  Index max_games_;
  std::uint64_t seed_;
};

}  // namespace maniera::reporting
