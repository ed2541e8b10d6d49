// Time controls as people and sites write them, in the PGN standard's form, which counts seconds.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include "maniera/chess/game.hpp"
#include "maniera/io/signatures.hpp"
#include "maniera/io/typography.hpp"

namespace maniera::io::detail {

/// The first period of a TimeControl tag, which is what decides the speed.
class TimeControl {
 public:
  explicit TimeControl(std::string_view tag) : text_(to_utf8(tag)) {
    const std::string lower = to_lower(contains(text_, "\xc2") ? in_plain_notation(text_) : text_);
    std::string_view rest = lower;
    is_standard_ = text_.find_first_not_of("0123456789+/:.") == std::string::npos;
    if (skip(rest, {"ultrabullet", "bullet", "blitz", "rapid", "classical", "standard"}))
      skip(rest, {":", "("});
    const bool is_american = skip(rest, {"game in", "game/", "g/", "sd/", "g"});
    std::optional<double> first = take_number(rest);
    if (first && skip(rest, {"/", "in", "moves in", "move in", "moves/", "move/"})) {
      const std::optional<double> second = take_number(rest);
      if (!second) return;
      if (*first <= 3 && *second <= 4 && *second > 0 && rest.starts_with('+')) {
        // Lichess writes a quarter of a minute as 1/4+0.
        first = *first / *second;
        unit_ = 60;
      } else if (rest.empty() && (*second == 0 || (*first <= 25 && *second <= std::min(*first, 15.0)))) {
        // No period has more moves than that, so 3/2 is 3+2.
        start_ = *first, increment_ = *second, unit_ = 60;
        is_readable_ = start_ > 0, is_unclear_ = increment_ > 0;
        return;
      } else {
        moves_ = *std::exchange(first, second);
      }
    }
    if (!first) return;
    start_ = *first;
    if (const double unit = take_unit(rest); unit > 0) unit_ = unit;
    if (unit_ == 0 && moves_ == 0 && start_ < 60) read_clock_face(rest);
    if (unit_ == 3600) add_minutes(rest);
    // 40/2 is two hours to a club, and two minutes to an engine.
    if (unit_ == 0 && moves_ >= 20 && start_ <= 3) unit_ = 3600, is_unclear_ = true;
    const bool follows_space = !rest.empty() && is_digit(rest[0]) && start_ <= longest_in_minutes;
    if (unit_ == 0 && (is_american || rest.starts_with('|') || follows_space)) unit_ = 60;
    if (unit_ >= 86'400 && moves_ == 0) moves_ = 1;
    const bool has_increment = follows_space || skip(rest, {"+", "|", "inc", ";inc", ",", "with"});
    increment_ = has_increment ? take_number(rest).value_or(0) : 0;
    // "90+30s" names the seconds because the start is in another unit.
    const bool names_seconds = take_unit(rest) == 1;
    if (unit_ == 0 && names_seconds && start_ <= longest_in_minutes) unit_ = 60;
    is_readable_ = (unit_ > 0 || has_increment || rest.empty() || contains(":d)", rest.substr(0, 1))) &&
                   start_ + increment_ > 0;
  }

  /// Before the moves are read. A small number without a unit is a guess until settle().
  void write_to(chess::Game& game) const {
    game.time_control = spelled(std::max(unit_, 1.0));
    game.time_control_is_guessed =
        is_readable_ &&
        (is_unclear_ || (unit_ == 0 && moves_ != 1 && start_ > 0 && start_ <= longest_in_minutes));
  }

  /// Chooses between seconds and minutes, by the game's clocks if it has them.
  void settle(chess::Game& game, bool site_counts_seconds) const {
    if (unit_ > 0 || !std::exchange(game.time_control_is_guessed, false)) return;
    float clock = NAN;
    for (std::size_t ply = 0; ply < std::min<std::size_t>(game.clocks.size(), 4); ++ply)
      clock = std::fmax(clock, game.clocks[ply]);
    bool in_minutes = clock > 8 * start_ + 3 * increment_ + 15;
    // Only engines have fractions of a second.
    if (std::isnan(clock) && !site_counts_seconds && increment_ == std::floor(increment_)) {
      const bool is_offered_online =
          std::fmod(start_, 15) == 0 && (start_ <= 60 || std::fmod(start_, 30) == 0);
      const bool is_fides = (start_ == 90 && increment_ == 30) || (start_ == 15 && increment_ == 10);
      in_minutes = moves_ > 0 || is_fides || !is_offered_online;
      game.time_control_is_guessed =
          is_unclear_ ||
          (moves_ == 0 && start_ >= 10 && (in_minutes || start_ < 60 || (increment_ > 2 && start_ <= 120)));
    }
    if (in_minutes) game.time_control = spelled(60);
  }

 private:
  static constexpr double longest_in_minutes = 150;

  static bool skip(std::string_view& text, std::initializer_list<std::string_view> words) {
    text = trimmed(text);
    const auto* const found =
        std::ranges::find_if(words, [&](std::string_view word) { return text.starts_with(word); });
    if (found != words.end()) text.remove_prefix(found->size());
    return found != words.end();
  }

  static std::optional<double> take_number(std::string_view& text) {
    text = trimmed(text);
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
    const std::optional<double> number = parse_number<double>(digits);
    if (!number || *number > 1e8) return std::nullopt;
    text.remove_prefix(digits.size());
    return number;
  }

  /// In seconds; 0 if none is named.
  static double take_unit(std::string_view& text) {
    if (text.empty() || text[0] == '+') return 0;
    if (text.starts_with("s/") && text.size() > 2 && is_digit(text[2])) return 0;
    const double unit = skip(text, {"seconds", "secs", "sec", "s", "''", "\"", "″", "”"})            ? 1
                        : skip(text, {"minutes", "minute", "mins", "min", "mn", "m", "'", "′", "’"}) ? 60
                        : skip(text, {"hours", "hour", "hrs", "hr", "h"})                            ? 3600
                        : skip(text, {"days", "day"})                                                ? 86'400
                                                                                                     : 0;
    if (unit > 0) skip(text, {"."});
    return unit;
  }

  /// 1:30:00 or 5:00, where the standard would have a second period. 1:30 is 90 of either unit.
  void read_clock_face(std::string_view& text) {
    while (text.size() >= 3 && text[0] == ':' && is_digit(text[1]) && is_digit(text[2]) &&
           (text.size() == 3 || !is_digit(text[3])) && start_ < 3600) {
      start_ = 60 * start_ + 10 * (text[1] - '0') + (text[2] - '0');
      text.remove_prefix(3);
      is_standard_ = false;
      is_unclear_ = start_ <= longest_in_minutes;
      unit_ = is_unclear_ ? 0 : 1;
    }
  }

  /// The rest of "1h30".
  void add_minutes(std::string_view& text) {
    start_ += take_number(text).value_or(0) / 60;
    take_unit(text);
  }

  [[nodiscard]] std::string spelled(double unit) const {
    if (!is_readable_ || (is_standard_ && unit == 1 && unit_ == 0)) return text_;
    return concat(moves_ > 0 ? concat(std::llround(moves_), '/') : "", std::llround(start_ * unit),
                  increment_ > 0 || contains(text_, "+") ? concat('+', increment_) : "");
  }

  std::string text_;
  bool is_standard_ = false, is_readable_ = false, is_unclear_ = false;
  double moves_ = 0, start_ = 0, increment_ = 0;
  /// Of the start, in seconds; 0 if the tag does not say.
  double unit_ = 0;
};

}  // namespace maniera::io::detail
