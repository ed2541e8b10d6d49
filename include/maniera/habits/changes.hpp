// What has moved in a player's repertoire, errors and style, and when.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "maniera/habits/change_points.hpp"
#include "maniera/habits/survey.hpp"

namespace maniera::habits {

/// The last two are shares of the games, and the others of a game's moves.
enum class Measure : std::uint8_t { blunders, slips, captures, checks, pawn_moves, early_queen, castling };
inline constexpr std::array measure_names{"blunders",   "slips",       "captures", "checks",
                                          "pawn_moves", "early_queen", "castling"};

/// Means over the stretches on either side of a change.
struct Shift {
  double before, after;
};

struct Trend {
  Measure measure;
  /// The first game after it.
  Index game;
  Shift shift;
};

struct Switch {
  chess::History history;
  Index game;
  /// The moves whose shares fell and rose most.
  chess::Move from, to;
  Shift of_from, of_to;
};

/// A run of games, for a chart.
struct Period {
  Index first_game = 0, games = 0, moves = 0, slips = 0, judged = 0, blunders = 0;
};

struct Changes {
  /// Oldest first.
  std::vector<Switch> switches;
  std::vector<Trend> trends;
  std::vector<Period> periods;
};

namespace detail {

inline constexpr Index watched_positions = 20;
/// Chance alone then shows some change for one player in a hundred.
inline constexpr Index shuffles = 100 * (watched_positions + std::ssize(measure_names));

/// By Measure; NaN where the game does not tell.
inline std::array<double, measure_names.size()> measures_of(const chess::PlayedGame& game,
                                                            std::span<const OwnMove> moves) {
  double judged = 0, blunders = 0, slips = 0, captures = 0, checks = 0, pawn_moves = 0;
  bool has_early_queen = false, has_castled = false;
  chess::Board board = game.start();
  for (Index ply = 0; const OwnMove& own : moves) {
    while (ply < own.place.ply) board.play(game.moves[ply++]);
    judged += own.swing.has_value();
    blunders += own.is_blunder();
    slips += own.slip != quality::Slip::none;
    captures += board.captured_by(own.move) != 0;
    pawn_moves += own.piece == chess::pawn;
    has_early_queen |= own.piece == chess::queen && board.move_number <= 5;
    has_castled |= board.is_castling(own.move) && board.move_number <= 12;
    board.play(game.moves[ply++]);
    checks += board.in_check(board.turn);
  }
  const auto count = static_cast<double>(moves.size());
  const auto of_opening = [&](bool happened) { return game.setup ? NAN : happened ? 1.0 : 0.0; };
  return {judged < count / 2 ? NAN : blunders / judged,
          slips / count,
          captures / count,
          checks / count,
          pawn_moves / count,
          of_opening(has_early_queen),
          of_opening(has_castled)};
}

/// Calls visit(the first place after it, the mean before, the mean after) for each change.
template <class Visit>
void for_each_change(std::span<const Sample> series, Index least, Visit visit) {
  const std::vector<Index> starts = stretches(series, least, shuffles);
  const auto mean = [&](std::size_t i) {
    return mean_of(series.subspan(starts[i], starts[i + 1] - starts[i]));
  };
  for (std::size_t i = 1; i + 1 < starts.size(); ++i) visit(starts[i], mean(i - 1), mean(i));
}

inline std::vector<Trend> trends_of(const Survey& survey) {
  std::array<std::vector<Sample>, measure_names.size()> series;
  std::array<std::vector<Index>, measure_names.size()> games;
  for (auto first = survey.moves().begin(); first != survey.moves().end();) {
    const Index game = first->place.game;
    const std::span<const OwnMove> moves(&*first, survey.games()[game].own_moves());
    first += std::ssize(moves);
    if (moves.size() < 10) continue;
    for (std::size_t i = 0; const double value : measures_of(survey.games()[game], moves)) {
      if (!std::isnan(value)) {
        series[i].push_back({value});
        games[i].push_back(game);
      }
      ++i;
    }
  }
  std::vector<Trend> trends;
  for (std::size_t i = 0; i < series.size(); ++i) {
    for_each_change(series[i], 20, [&](Index at, const Sample& before, const Sample& after) {
      const double least =
          static_cast<Measure>(i) >= Measure::early_queen ? 0.15 : 0.15 * std::max(before[0], after[0]);
      if (std::abs(after[0] - before[0]) >= least)
        trends.push_back({static_cast<Measure>(i), games[i][at], {before[0], after[0]}});
    });
  }
  return trends;
}

inline std::vector<Switch> switches_of(const Survey& survey) {
  constexpr Index least_visits = 6;
  std::vector<const Visits*> watched;
  for (const Visits& position : survey.positions()) {
    if (std::ssize(position) >= 2 * least_visits && by_move(position).size() > 1)
      watched.push_back(&position);
  }
  keep_highest(watched, watched_positions, &Visits::size);
  std::vector<Switch> switches;
  for (const Visits* position : watched) {
    std::vector<Visits> moves = by_move(*position);
    moves.resize(std::min(moves.size(), Sample().size()));
    std::vector<Sample> series(position->size());
    for (std::size_t visit = 0; visit < series.size(); ++visit) {
      for (std::size_t i = 0; i < moves.size(); ++i)
        series[visit][i] = moves[i][0]->move == (*position)[visit]->move;
    }
    for_each_change(series, least_visits, [&](Index at, const Sample& before, const Sample& after) {
      std::size_t from = 0, to = 0;
      const auto rise = [&](std::size_t i) { return after[i] - before[i]; };
      for (std::size_t i = 1; i < moves.size(); ++i) {
        if (rise(i) < rise(from)) from = i;
        if (rise(i) > rise(to)) to = i;
      }
      const MovePlace place = (*position)[at]->place;
      if (rise(to) > 0 && rise(from) < 0 && rise(to) - rise(from) >= 0.6)
        switches.push_back({survey.before(place),
                            place.game,
                            moves[from][0]->move,
                            moves[to][0]->move,
                            {before[from], after[from]},
                            {before[to], after[to]}});
    });
  }
  return switches;
}

/// Up to ten, of 20 games or more.
inline std::vector<Period> periods_of(const Survey& survey) {
  const Index games = std::ssize(survey.games());
  std::vector<Period> periods(std::clamp<Index>(games / 20, 1, 10));
  const auto period_of = [&](Index game) -> Period& {
    return periods[survey.games()[game].sequence * std::ssize(periods) / games];
  };
  for (const Index game : survey.oldest_first()) {
    if (period_of(game).games++ == 0) period_of(game).first_game = game;
  }
  for (const OwnMove& own : survey.moves()) {
    Period& period = period_of(own.place.game);
    ++period.moves;
    period.slips += own.slip != quality::Slip::none;
    period.judged += own.swing.has_value();
    period.blunders += own.is_blunder();
  }
  return periods;
}

}  // namespace detail

inline Changes changes(const Survey& survey) {
  Changes found{detail::switches_of(survey), detail::trends_of(survey), detail::periods_of(survey)};
  const auto when = [&](const auto& change) { return survey.games()[change.game].sequence; };
  std::ranges::stable_sort(found.switches, {}, when);
  std::ranges::stable_sort(found.trends, {}, when);
  return found;
}

}  // namespace maniera::habits
