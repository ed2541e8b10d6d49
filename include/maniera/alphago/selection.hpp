// Which games of Go are used, and for what. Links utf8proc, for names.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "maniera/alphago/corpus.hpp"
#include "maniera/io/names.hpp"

namespace maniera::alphago {

enum class Part : std::uint8_t { train, validation, test };

inline std::string name(Part part) {
  return std::array{"train", "validation", "test"}[static_cast<std::size_t>(part)];
}

/// Clark and Storkey's 88 : 4 : 8. It follows from the moves alone, so a game that one network was not
/// trained on is new to all.
inline Part part_of(const go::Game& game) {
  const double place = unit_interval(hash(game.fingerprint()));
  return place < 0.08 ? Part::test : place < 0.12 ? Part::validation : Part::train;
}

struct Selection {
  /// yyyymmdd, or 0 for no bound. A game is taken only if all that its date may mean lies within them.
  int since = 0, until = 0;
  /// One player's names. Without any, both sides' moves count.
  std::vector<std::string> player{};

  /// Whose moves count, if the game is taken.
  [[nodiscard]] std::optional<go::Stone> side_in(const go::Game& game) const {
    const int month = game.date / 100 % 100;
    const std::chrono::year_month_day_last end_of_month =
        std::chrono::year(game.date / 10'000) / month / std::chrono::last;
    const int last = game.date + (month == 0             ? 1231
                                  : game.date % 100 == 0 ? static_cast<int>(unsigned{end_of_month.day()})
                                                         : 0);
    const int first = game.date + (month == 0 ? 101 : game.date % 100 == 0 ? 1 : 0);
    if (since + until > 0 && (game.date == 0 || first < since || (until > 0 && last > until)))
      return std::nullopt;
    if (player.empty()) return go::Stone::none;
    const auto plays = [&](const std::string& seated) {
      return std::ranges::count(player, io::name_key(seated), io::name_key) > 0;
    };
    const bool black = plays(game.players[0]), white = plays(game.players[1]);
    if (!black && !white) return std::nullopt;
    return black && white ? go::Stone::none : black ? go::Stone::black : go::Stone::white;
  }
};

}  // namespace maniera::alphago
