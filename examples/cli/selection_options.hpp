// The options that filter a player's games.
#pragma once

#include "maniera/maia/selection.hpp"
#include "options.hpp"

namespace cli {

/// YYYY, YYYY-MM or YYYY-MM-DD. What is left out is the first, or for an `end` the last.
inline void add_date(CLI::App& app, const std::string& flag, int& target, bool end, const std::string& help) {
  const auto store = [=, &target](const std::string& text) {
    const std::vector<std::string_view> parts = split(text, "-./");
    const auto part = [&](std::size_t index, int least, int most) {
      const std::optional<int> value =
          index < parts.size() ? parse_number<int>(parts[index]) : (end ? most : least);
      if (parts.empty() || parts.size() > 3 || !value || *value < least || *value > most)
        throw CLI::ValidationError(flag,
                                   in_quotes(text) + " is not a date such as 2024-03-31, 2024-03 or 2024");
      return *value;
    };
    target = part(0, 1000, 9999) * 10'000 + part(1, 1, 12) * 100 + part(2, 1, 31);
  };
  app.add_option_function<std::string>(flag, store, help)->type_name("DATE");
}

inline void add_game_filters(CLI::App& app, Selection& selection) {
  const auto store = [&selection](const std::string& text) {
    const std::vector<std::string_view> names = split(text, ",");
    if (names.empty() || !std::ranges::all_of(names, [](std::string_view name) {
          return std::ranges::count(speeds, name) > 0;
        }))
      throw CLI::ValidationError(
          "--speed", in_quotes(text) + " is not a list of bullet, blitz, rapid, classical or correspondence");
    selection.speed = text;
  };
  app.add_option_function<std::string>("--speed", store, "Only games of these speeds, such as blitz,rapid");
  add_date(app, "--since", selection.since, false, "Only games from this date on");
  add_date(app, "--until", selection.until, true, "Only games up to this date");
}

inline void add_filters(CLI::App& app, Selection& selection) {
  add_game_filters(app, selection);
  add_number(app, "--min-clock", selection.min_clock, 0.0, 1e6,
             "End each game once the player has fewer seconds left");
}

}  // namespace cli
