// How often a player has made each move in the positions that they keep reaching.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "maniera/chess/board.hpp"
#include "maniera/core/half.hpp"
#include "maniera/core/hex.hpp"

namespace maniera::chess {

class Book {
 public:
  struct Entry {
    std::uint32_t position;
    /// As Move::code() gives it. Positions can share a key, so it need not be legal.
    std::uint16_t move;
    /// Old games count as less than one.
    float games;
  };

  /// The order of the moves that led there does not matter.
  static std::uint32_t key_of(const Board& board) {
    return static_cast<std::uint32_t>(hash(board.key(), board.castling_rooks) >> 32);
  }

  Book() = default;
  explicit Book(std::vector<Entry> entries) : entries_(std::move(entries)) {
    std::ranges::sort(entries_, {}, [](const Entry& entry) { return std::pair(entry.position, entry.move); });
  }

  /// Empty if the model has no such setting.
  static Book of(const Weights& model, const std::string& key) {
    std::vector<Entry> entries;
    for (const std::uint64_t bits : hex_list(model, key, digits, "moves")) {
      const float games = from_half(static_cast<std::uint16_t>(bits));
      require(std::isfinite(games) && games >= 0, model.source, " has an impossible count in ", key);
      entries.push_back(
          {static_cast<std::uint32_t>(bits >> 32), static_cast<std::uint16_t>(bits >> 16), games});
    }
    return Book(std::move(entries));
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const auto& [position, move, games] : entries_)
      append_hex(all, std::uint64_t{position} << 32 | std::uint64_t{move} << 16 | to_half(games), digits);
    return all;
  }

  [[nodiscard]] std::span<const Entry> entries() const { return entries_; }
  [[nodiscard]] std::span<const Entry> at(const Board& board) const {
    // Not equal_range, whose result clang 14 cannot make with libstdc++.
    const auto key = key_of(board);
    return {std::ranges::lower_bound(entries_, key, {}, &Entry::position),
            std::ranges::upper_bound(entries_, key, {}, &Entry::position)};
  }

 private:
  static constexpr int digits = 16;

  std::vector<Entry> entries_;
};

}  // namespace maniera::chess
