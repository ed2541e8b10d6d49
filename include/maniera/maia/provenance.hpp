// What a model's file says about where it comes from: the games that it has seen, and its base.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <iomanip>
#include <set>
#include <span>
#include <string>

#include "maniera/chess/game.hpp"
#include "maniera/core/hex.hpp"
#include "maniera/core/progress.hpp"
#include "maniera/maia/adapter.hpp"
#include "maniera/maia/official.hpp"

namespace maniera {

inline constexpr const char* trained_games_key = "trained_games";

/// Games by 48 bits of their moves and the player's side, so that each is known in any file and order.
class GameSet {
 public:
  /// What a model's header has room for.
  static constexpr Index largest = 1'000'000;

  GameSet() = default;
  explicit GameSet(std::span<const chess::PlayedGame> games) { add(games); }

  /// Empty if the model has no such setting.
  explicit GameSet(const Weights& model, const std::string& key = trained_games_key) {
    for (const std::uint64_t mark : hex_list(model, key, digits, "games")) marks_.insert(marks_.end(), mark);
  }

  void add(std::span<const chess::PlayedGame> games) {
    for (const chess::PlayedGame& game : games) marks_.insert(mark_of(game.identity(), game.side));
  }
  void add(GameSet other) { marks_.merge(other.marks_); }
  void add_both_sides(std::uint64_t fingerprint) { marks_.insert(mark_of(fingerprint, both_sides)); }

  [[nodiscard]] Index size() const { return std::ssize(marks_); }
  [[nodiscard]] bool contains(const chess::PlayedGame& game) const {
    const std::uint64_t identity = game.identity();
    return marks_.contains(mark_of(identity, game.side)) || marks_.contains(mark_of(identity, both_sides));
  }
  [[nodiscard]] Index count(std::span<const chess::PlayedGame> games) const {
    return std::ranges::count_if(games, [&](const chess::PlayedGame& game) { return contains(game); });
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const std::uint64_t mark : marks_) append_hex(all, mark, digits);
    return all;
  }

 private:
  static constexpr int digits = 12, both_sides = 2;

  static std::uint64_t mark_of(std::uint64_t fingerprint, int side) { return hash(fingerprint, side) >> 16; }

  std::set<std::uint64_t> marks_;
};

/// Of the tensors alone, so it is the same in any file that holds the same values.
inline std::string checksum_of_values(const Weights& model) {
  std::uint64_t checksum = 0;
  for (const auto& [name, tensor] : model.tensors) {
    checksum = hash(checksum, hash_text(name));
    for (const float value : tensor.values) checksum = hash(checksum ^ std::bit_cast<std::uint32_t>(value));
  }
  return concat(std::hex, std::setfill('0'), std::setw(16), checksum);
}

/// Release 0.1 exported a personal model with nothing but the licence that it has from an official Maia.
inline bool is_personal(const Weights& model) {
  return model.metadata.contains("trained_on") ||
         (model.metadata.contains("license") && model.text("license") == OfficialMaia::license &&
          !is_official_maia(model) && !model.has_part(adapter::pool));
}

inline void note_if_edited(const Weights& model, const OnNote& note) {
  if (!model.metadata.contains("edited")) return;
  tell(note, model.source, " was saved by another program, so no checksum vouches for it",
       model.metadata.contains("format")
           ? ""
           : ", and with its metadata any book, rating or list of games is gone");
}

/// Warns if scores on these games would flatter the model. Returns how many of them it lists.
inline Index note_seen_games(const Weights& model, std::span<const chess::PlayedGame> games,
                             const OnNote& note) {
  const Index seen = GameSet(model).count(games);
  if (seen > 0) {
    tell(note, "warning: ", model.source, " was trained on ", seen, " of these ",
         count_of(std::ssize(games), "game"), ", and does better on them than on new ones");
  } else if (is_personal(model) && !model.metadata.contains(trained_games_key)) {
    tell(note, "warning: ", model.source,
         " is a personal model that does not list its games; if it was trained on these, the test is not "
         "fair");
  }
  return seen;
}

}  // namespace maniera
