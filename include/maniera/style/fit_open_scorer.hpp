// Fits an OpenScorer: its backgrounds on the training players, and its weights and margin on questions that
// the validation players ask with later games, of galleries of several kinds.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "maniera/core/progress.hpp"
#include "maniera/maia/selection.hpp"
#include "maniera/style/corpus.hpp"
#include "maniera/style/open_scorer.hpp"

namespace maniera::style {

using Describe = std::function<Descriptions(Games)>;

/// The share of absent players that the margin lets be named, in the worst kind of gallery. It is half of
/// what is promised, since it is measured on few players.
inline constexpr double tolerated_false_names = 0.05;

namespace detail {

/// The mean of each colour's half of the rows, over the games of that colour.
inline std::vector<float> usual_boards(std::span<const std::vector<const chess::PlayedGame*>> players,
                                       Index k) {
  std::vector<float> sums(board_count);
  std::array<float, 2> games{1e-6F, 1e-6F};
  chess::History history;
  for (const auto& own : players) {
    for (const chess::PlayedGame* game : own) {
      history.replay(*game, game->plies());
      add_to(sums, boards_from(*game, history, k));
      ++games[game->side];
    }
  }
  for (Index i = 0; i < board_count; ++i) sums[i] /= games[2 * i / board_count];
  return sums;
}

inline OpenScorer fit_backgrounds(Cpu& host, const Describe& describe,
                                  std::span<const std::vector<const chess::PlayedGame*>> players, Index k,
                                  const std::function<void()>& advance) {
  // A pattern that fewer players have could give one of them away.
  constexpr Index fewest_players = 5;
  OpenScorer scorer;
  if (!shows_opening(k)) scorer.usual_boards = usual_boards(players, k);
  std::vector<BackgroundFit> fits;
  std::vector<Index> pattern_games(pattern_buckets), pattern_players(pattern_buckets);
  Index all_games = 0;
  for (const auto& games : players) {
    advance();
    Descriptions described = describe(games);
    for (Index i = 0; !shows_opening(k) && i < described.count(); ++i)
      centre_boards(described.setup[i], scorer.usual_boards);
    for (std::size_t part = 0; part < dense_parts.size(); ++part) {
      if (fits.size() == part) fits.emplace_back(host, (described.*dense_parts[part]).width);
      fits[part].add_player(described.*dense_parts[part]);
    }
    all_games += described.count();
    for (const PatternCount& count : count_patterns(described, first_numbers(described.count())).patterns) {
      pattern_games[count.bucket] += count.games;
      ++pattern_players[count.bucket];
    }
  }
  std::ranges::transform(fits, scorer.backgrounds.begin(), &BackgroundFit::fit);
  for (Index i = 0; !shows_opening(k) && i < pattern_buckets; ++i) {
    const Index games = pattern_players[i] < fewest_players ? 0 : pattern_games[i];
    scorer.usual_patterns.push_back(static_cast<float>(games) / static_cast<float>(all_games));
  }
  return scorer;
}

/// Games that the network never trained on, oldest first.
struct TimedPlayer {
  Descriptions games;
  /// Validation players ask; training players only fill galleries.
  bool asks;
  /// That of most games. Players of one speed are harder to tell apart than a mixture.
  std::string_view speed;
};

inline std::string_view usual_speed(Games games) {
  std::map<std::string_view, Index> counts;
  for (const chess::PlayedGame* game : games) ++counts[speed_of(game->time_control)];
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

/// Everyone; those of the asker's speed; the validation players among them; and a handful of them.
inline constexpr std::size_t gallery_kinds = 4;

/// Of one pair of sizes, by kind of gallery. Each question's first option is the right one.
using Questions = std::array<std::vector<Question>, gallery_kinds>;

inline void ask(Questions& questions, std::span<const TimedPlayer> players, Index asker,
                std::span<const Terms> terms, Random& random) {
  constexpr Index handful = 4;
  std::array<Rows, gallery_kinds> options;
  options.fill(Rows(0, Terms().size()));
  for (Rows& rows : options) rows.append(terms[asker]);
  for (const Index other : random.choose(std::ssize(players), std::ssize(players))) {
    const bool is_alike = players[other].speed == players[asker].speed;
    const std::array belongs{true, is_alike, is_alike && players[other].asks,
                             is_alike && options.back().count() < handful};
    for (std::size_t kind = 0; kind < gallery_kinds; ++kind) {
      if (other != asker && belongs[kind]) options[kind].append(terms[other]);
    }
  }
  for (std::size_t kind = 0; kind < gallery_kinds; ++kind) {
    if (options[kind].count() > 1) questions[kind].push_back({std::move(options[kind]), 0});
  }
}

/// A reference is a run of games, and a query a later run. In turn they are the first and the last games, lie
/// anywhere in time, and are mixed.
inline Questions draw_questions(std::span<const TimedPlayer> players, const OpenScorer& scorer,
                                Index query_games, Index reference_games, std::uint64_t seed) {
  constexpr Index draws = 6;
  const OpenComparer compare(scorer);
  Questions questions;
  for (Index draw = 0; draw < draws; ++draw) {
    Random random(seed, query_games, reference_games, draw);
    Gallery gallery("", 0, scorer.width());
    std::vector<std::pair<Index, Profile>> queries;
    for (const TimedPlayer& player : players) {
      const Index count = player.games.count();
      const std::vector<Index> all = draw % 3 == 2 ? random.choose(count, count) : first_numbers(count);
      const Index known = std::min(reference_games, count), slack = count - known - query_games;
      Index first = 0;
      if (player.asks && slack >= 0) {
        const auto [low, high] = std::minmax(
            {draw % 3 == 0 ? 0 : random.below(slack + 1), draw % 3 == 0 ? slack : random.below(slack + 1)});
        first = low;
        queries.emplace_back(gallery.size(),
                             scorer.profile(player.games, std::span(all).subspan(known + high, query_games)));
      }
      gallery.add("", scorer.profile(player.games, std::span(all).subspan(first, known)));
    }
    if (queries.size() < 2) break;
    for (const auto& [asker, query] : queries)
      ask(questions, players, asker, compare.terms(query, gallery, first_numbers(gallery.size())), random);
  }
  return questions;
}

/// How far a pair of sizes lies from a few games (0) toward very many (1).
inline float largeness(Index cell) {
  const auto reliability = [](Index games) {
    return static_cast<float>(games) / static_cast<float>(games + 100);
  };
  return std::pow(reliability(Calibration::sizes[cell / Calibration::count]) *
                      reliability(Calibration::sizes[cell % Calibration::count]),
                  0.25F);
}

/// The weights that rank best. Few players ask, so all sizes are fitted together, each as a blend of two
/// sets.
inline Rows fit_ranking(std::span<const Questions> cells) {
  constexpr Index terms = Terms().size();
  std::vector<Question> all;
  for (Index cell = 0; cell < std::ssize(cells); ++cell) {
    for (const Question& question : cells[cell][0]) {
      Rows& both = all.emplace_back(Question{Rows(question.terms.count(), 2 * terms), 0}).terms;
      for (Index i = 0; i < both.count(); ++i) {
        add_to(both[i].first(terms), question.terms[i], 1 - largeness(cell));
        add_to(both[i].last(terms), question.terms[i], largeness(cell));
      }
    }
  }
  const std::vector<float> sets = fit_logit(all, 2 * terms);
  Rows weights(std::ssize(cells), terms);
  for (Index cell = 0; cell < weights.count(); ++cell) {
    // No likeness may count against a candidate, and a constant does not rank.
    for (Index i = 0; i + 1 < terms; ++i)
      weights[cell][i] = std::max(0.F, std::lerp(sets[i], sets[terms + i], largeness(cell)));
  }
  return weights;
}

/// Scales and shifts `weights` so that their scores are log-likelihood ratios at this pair of sizes.
inline void fit_slope_and_offset(std::span<float> weights, const Questions& questions) {
  std::vector<Question> both_ways;
  for (const std::vector<Question>& kind : questions) {
    for (const Question& question : kind) {
      Rows scores(0, 2);
      for (Index i = 0; i < question.terms.count(); ++i)
        scores.append(std::array{dot(question.terms[i], weights), 1.F});
      ask_present_and_absent(both_ways, std::move(scores), 0, evidence_of_none(question.terms.count()));
    }
  }
  const std::vector<float> line = fit_logit(both_ways, 2);
  for (float& weight : weights) weight *= line[0];
  weights.back() = line[1];
}

/// The least margin that names few enough absent players in every kind of gallery.
inline double margin_for(std::span<const float> weights, const Questions& questions) {
  double margin = 0;
  for (const std::vector<Question>& kind : questions) {
    std::vector<double> excesses;
    for (const Question& question : kind) {
      double best = -HUGE_VAL;
      for (Index i = 1; i < question.terms.count(); ++i)
        best = std::max<double>(best, dot(question.terms[i], weights));
      excesses.push_back(best - OpenScorer::least_threshold(question.terms.count() - 1));
    }
    std::ranges::sort(excesses, std::greater());
    if (!kind.empty())
      margin = std::max(
          margin,
          excesses[static_cast<std::size_t>(tolerated_false_names * static_cast<double>(kind.size()))]);
  }
  return margin;
}

}  // namespace detail

/// Describes up to half of `budget` games of a training player, and twice as many of a validation player.
/// Gives nothing if too few of them last beyond move k.
inline std::optional<OpenScorer> fit_open_scorer(Cpu& host, const Describe& describe, const Corpus& corpus,
                                                 Index k, Index budget, std::uint64_t seed,
                                                 const OnProgress& progress = {}) {
  // The mean of fewer games would take time and add next to nothing.
  constexpr Index fewest_of_crowd = 26;
  constexpr Index cell_count = Calibration::count * Calibration::count;
  std::vector<std::vector<const chess::PlayedGame*>> trained;
  for (const auto* group : {&corpus.training_sample(), &corpus.crowd()}) {
    for (const chess::Player& player : *group) {
      trained.push_back(usable_games(player.games, k, std::max(budget / 2, fewest_games), seed));
      if (std::ssize(trained.back()) < (group == &corpus.crowd() ? fewest_of_crowd : fewest_games))
        trained.pop_back();
    }
  }
  if (trained.size() < 2) return std::nullopt;
  const std::string stage = concat("calibrating for k = ", k);
  Index done = 0;
  const auto advance = [&] {
    report(progress, {stage, done++, std::ssize(trained) + std::ssize(corpus.sample()) + cell_count});
  };
  OpenScorer scorer = detail::fit_backgrounds(host, describe, trained, k, advance);

  std::vector<detail::TimedPlayer> players;
  const Roster& roster = corpus.roster();
  for (const chess::Player& player : corpus.sample()) {
    advance();
    if (roster.exposure(player.name) == Exposure::unseen) continue;
    const bool asks = roster.exposure(player.name) == Exposure::validation;
    auto games = usable_games(player.games, k, asks ? 2 * budget : std::max(budget / 3, fewest_games), seed,
                              [&](const chess::Game& game) { return roster.is_reserved(player.name, game); });
    sort_by_date(games);
    if (std::ssize(games) >= fewest_games)
      players.push_back({describe(games), asks, detail::usual_speed(games)});
  }
  std::vector<detail::Questions> cells;
  for (Index cell = 0; cell < cell_count; ++cell) {
    advance();
    cells.push_back(detail::draw_questions(players, scorer, Calibration::sizes[cell / Calibration::count],
                                           Calibration::sizes[cell % Calibration::count], seed));
  }
  const auto is_fitted = [&](Index cell) { return !cells[cell][0].empty(); };
  if (!is_fitted(0)) return std::nullopt;

  scorer.weights = detail::fit_ranking(cells);
  std::vector<double> margins;
  for (Index cell = 0; cell < cell_count; ++cell) {
    if (!is_fitted(cell)) continue;
    detail::fit_slope_and_offset(scorer.weights[cell], cells[cell]);
    margins.push_back(detail::margin_for(scorer.weights[cell], cells[cell]));
  }
  Calibration::fill_gaps(scorer.weights, is_fitted);
  // One size's margin rests on two or three pairs of players, so the largest is an accident.
  std::ranges::sort(margins);
  scorer.margin = margins[margins.size() * 3 / 4];
  return scorer;
}

}  // namespace maniera::style
