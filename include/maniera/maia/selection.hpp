// Which of a player's games a run uses, and how they are split. It goes into the model's file, so that the
// test games can be found again.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "maniera/core/progress.hpp"
#include "maniera/core/weights.hpp"
#include "maniera/maia/dataset.hpp"

namespace maniera {

/// Sorts games, or pointers to them. Those of one day keep their order, unless the file as a whole runs from
/// the newest to the oldest.
template <class GameOrPointer>
void sort_by_date(std::vector<GameOrPointer>& games) {
  const auto date = std::mem_fn(&chess::Game::date);
  if (!games.empty() && date(games.front()) > date(games.back())) std::ranges::reverse(games);
  std::ranges::stable_sort(games, {}, date);
}

/// Numbers the games, so that oldest_first() can put them in order again after any split.
inline void remember_sequence(std::span<chess::PlayedGame> games) {
  std::vector<chess::PlayedGame*> order;
  for (chess::PlayedGame& game : games) order.push_back(&game);
  sort_by_date(order);
  for (Index next = 0; chess::PlayedGame * game : order) game->sequence = next++;
}

inline std::vector<chess::PlayedGame> oldest_first(std::vector<chess::PlayedGame> games) {
  std::ranges::stable_sort(games, {},
                           [](const chess::PlayedGame& game) { return std::pair(game.date, game.sequence); });
  return games;
}

inline constexpr std::array<std::string_view, 5> speeds{"bullet", "blitz", "rapid", "classical",
                                                        "correspondence"};

/// In seconds.
struct ClockSetting {
  double start, increment;
};

/// Of the first period of a TimeControl tag.
inline std::optional<ClockSetting> clock_of(std::string_view time_control) {
  const std::string_view period = time_control.substr(0, time_control.find(':'));
  const std::vector<std::string_view> parts = split(period.substr(period.find('/') + 1), "+");
  const auto start = parts.empty() ? std::nullopt : parse_number<int>(parts[0]);
  const auto increment = parts.size() < 2 ? 0 : parse_number<double>(parts[1]);
  if (!start || !increment) return std::nullopt;
  return ClockSetting{static_cast<double>(*start), *increment};
}

/// By Lichess's rule, on the time for 40 moves. Empty if the TimeControl tag does not say.
inline std::string_view speed_of(std::string_view time_control) {
  if (time_control == "-" || time_control.starts_with("1/")) return "correspondence";
  if (const auto* named = std::ranges::find(speeds, to_lower(std::string(time_control)));
      named != speeds.end())
    return *named;
  const std::optional<ClockSetting> clock = clock_of(time_control);
  if (!clock) return "";
  const double seconds = clock->start + 40 * clock->increment;
  return speeds[(seconds >= 180) + (seconds >= 480) + (seconds >= 1500) + (clock->start >= 86'400)];
}

struct Selection {
  std::uint64_t seed = 0;
  /// Whether the test games are the latest, and the validation games those before them.
  bool future = false;
  /// Names from `speeds`, separated by commas; empty takes all.
  std::string speed{};
  /// yyyymmdd, inclusive; 0 for no limit.
  int since = 0, until = 0;
  /// A game ends, for us, once the player's clock shows less than this.
  double min_clock = 0;

  /// A game that does not say its speed or date fails a filter on it. An unknown month or day counts as the
  /// first.
  [[nodiscard]] bool takes(const chess::Game& game) const {
    const std::vector<std::string_view> wanted = split(speed, ",");
    return (wanted.empty() || std::ranges::count(wanted, speed_of(game.time_control)) > 0) &&
           takes_date(game.date);
  }

  /// How many games a filter or a future split has had to place without knowing enough.
  struct Doubts {
    Index speeds = 0, dates = 0, places = 0;

    /// The end of an error that says that no game is left.
    [[nodiscard]] std::string as_cause() const {
      const Index games = std::max(speeds, dates);
      return games == 0 ? ""
                        : concat("; ", count_of(games, "game"), " had a missing, unreadable or ambiguous ",
                                 speeds > dates ? "time control" : "date");
    }

    void tell_to(const OnNote& note) const {
      if (speeds > 0)
        tell(note, count_of(speeds, "game"),
             " with a missing, unreadable or ambiguous time control may be on the wrong side of ",
             Setting{"speed", "the filter on speed"}, "; those without one that can be read are left out");
      if (dates > 0)
        tell(note, count_of(dates, "game"),
             " with a missing, unreadable or ambiguous date may be on the wrong side of the filter "
             "on dates; those without a year are left out");
      if (places > 0)
        tell(note, count_of(places, "game"),
             " with a missing, unreadable or ambiguous date may be on the wrong side of the future "
             "split; what is unknown counts as early");
    }
  };

  bool takes(const chess::Game& game, Doubts& doubts) const {
    const int year = game.date / 10'000 * 10'000, month = game.date / 100 % 100, day = game.date % 100;
    const int other_reading = game.date_is_guessed ? year + day * 100 + month
                              : month == 0         ? year + 1231
                                                   : game.date + (day == 0 ? last_day(month) : 0);
    const bool spans_range = month * day == 0 && first_day(game.date) < since && other_reading >= since;
    const bool taken = takes(game);
    doubts.speeds += !speed.empty() && (game.time_control_is_guessed || speed_of(game.time_control).empty());
    doubts.dates += since + until > 0 &&
                    (game.date == 0 || spans_range || takes_date(other_reading) != takes_date(game.date));
    doubts.places += future && taken && (game.date_is_guessed || month * day == 0);
    return taken;
  }

  /// For a reader that has seen only the tags. A game that passes has yet to face takes().
  bool may_take(const chess::Game& tags, Doubts& doubts) const {
    return tags.time_control_is_guessed || takes(tags) || takes(tags, doubts);
  }

  [[nodiscard]] std::vector<chess::PlayedGame> filtered(std::vector<chess::PlayedGame> games,
                                                        const OnNote& note = {}) const {
    const Index before = std::ssize(games);
    Doubts doubts;
    std::erase_if(games, [&](const chess::Game& game) { return !takes(game, doubts); });
    require(before == 0 || !games.empty(), "the filters on speed and date leave none of the ", before,
            " games; they read the TimeControl and Date tags", doubts.as_cause());
    if (future) require_dates(games);
    doubts.tell_to(note);
    return games;
  }

  void note_clockless(std::span<const chess::PlayedGame> games, const OnNote& note) const {
    const Index without =
        std::ranges::count_if(games, [](const chess::Game& game) { return !game.has_time_left(); });
    if (min_clock > 0 && without > 0)
      tell(note, Setting{"min_clock"}, " cannot apply to ", count_of(without, "game"),
           " without clock times");
  }

  void cut_at_low_clock(std::vector<chess::PlayedGame>& games) const {
    for (chess::PlayedGame& game : games) {
      if (!game.has_time_left()) continue;
      for (Index ply = game.first_ply(game.side); ply < std::ssize(game.clocks); ply += 2) {
        if (!(game.clocks[ply] < min_clock)) continue;
        game.uncut = game.identity();
        game.moves.resize(ply);
        game.clocks.resize(ply);
        game.evaluations.resize(std::min<std::size_t>(ply, game.evaluations.size()));
      }
    }
  }

  /// Games are cut only after the split, which follows from all their moves.
  [[nodiscard]] Split operator()(std::vector<chess::PlayedGame> games) const {
    games = filtered(std::move(games));
    Split parts = future ? split_by_date(std::move(games)) : split_games(std::move(games), seed);
    for (auto* part : {&parts.train, &parts.validation, &parts.test}) cut_at_low_clock(*part);
    return parts;
  }

  void write_to(Metadata& metadata) const {
    metadata["seed"] = format_number(seed);
    metadata["split"] = future ? "future" : "random";
    if (!speed.empty()) metadata["speed"] = speed;
    if (since > 0) metadata["since"] = format_number(since);
    if (until > 0) metadata["until"] = format_number(until);
    if (min_clock > 0) metadata["min_clock"] = format_number(min_clock);
  }

  static Selection of(const Weights& model) {
    const auto has = [&](const char* key) { return model.metadata.contains(key); };
    const std::string kind = has("split") ? model.text("split") : "random";
    require(kind == "random" || kind == "future", model.source, " has split = ", in_quotes(kind),
            ", which is neither random nor future");
    return {model.number<std::uint64_t>("seed", 0, UINT64_MAX),
            kind == "future",
            has("speed") ? model.text("speed") : "",
            has("since") ? model.number("since", 0, 99'991'231) : 0,
            has("until") ? model.number("until", 0, 99'991'231) : 0,
            has("min_clock") ? model.number("min_clock", 0.0, 1e9) : 0};
  }

 private:
  static int first_day(int date) {
    return date + (date / 100 % 100 == 0 ? 100 : 0) + (date % 100 == 0 ? 1 : 0);
  }
  static int last_day(int month) { return month == 2 ? 29 : 30 + (month + month / 8) % 2; }

  [[nodiscard]] bool takes_date(int date) const {
    const int first = first_day(date);
    return since + until == 0 || (date != 0 && first >= since && (until == 0 || first <= until));
  }

  static void require_dates(std::span<const chess::PlayedGame> games) {
    const Index undated = std::ranges::count(games, 0, &chess::Game::date);
    require(2 * undated <= std::ssize(games), "a future split needs dates, and ", undated, " of these ",
            games.size(), " games have no Date tag that can be read");
  }

  static Split split_by_date(std::vector<chess::PlayedGame> games) {
    sort_by_date(games);
    const Index tenth = std::ssize(games) / 10;
    return {{games.begin(), games.end() - 2 * tenth},
            {games.end() - 2 * tenth, games.end() - tenth},
            {games.end() - tenth, games.end()}};
  }
};

/// Of a few games, chance may leave `part` none with a move from `min_ply` on. The training game that came
/// nearest to being held out then moves there.
inline void ensure_scored_game(Split& parts, std::vector<chess::PlayedGame>& part, Index min_ply,
                               const Selection& selection) {
  const auto is_scored = [&](const chess::PlayedGame& game) {
    return game.own_moves() > 0 && game.ply_of_own_move(game.own_moves() - 1) >= min_ply;
  };
  if (selection.future || parts.train.size() < 2 || std::ranges::any_of(part, is_scored)) return;
  const auto nearest = std::ranges::min_element(parts.train, {}, [&](const chess::PlayedGame& game) {
    return std::pair(!is_scored(game), split_position(game.identity(), selection.seed));
  });
  if (!is_scored(*nearest) && !part.empty()) return;
  part.push_back(std::move(*nearest));
  parts.train.erase(nearest);
}

/// Leaves at most `count` training games: the latest of a future split, and else a sample.
inline void keep_training_games(Split& parts, Index count, const Selection& selection) {
  if (!selection.future)
    std::ranges::stable_sort(parts.train, {},
                             [&](const chess::Game& game) { return split_position(game, selection.seed); });
  parts.train.erase(parts.train.begin(), parts.train.end() - std::min(count, std::ssize(parts.train)));
}

}  // namespace maniera
