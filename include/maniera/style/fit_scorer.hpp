// Fits what follows the network: whitening on the training players, and the fusion, its probabilities and
// the threshold of "none of these" on the validation players.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "maniera/core/progress.hpp"
#include "maniera/style/calibration.hpp"
#include "maniera/style/roster.hpp"

namespace maniera::style {

namespace detail {

/// Games that the network never trained on. Validation players ask; training players only fill the gallery.
struct CalibrationPlayer {
  Descriptions games;
  bool asks;
};

inline std::vector<Trial> calibration_trials(std::span<const CalibrationPlayer> players,
                                             const Whitening& whitening, Index query_games,
                                             Index reference_games, std::uint64_t seed) {
  constexpr std::size_t enough_trials = 200;
  constexpr Index most_draws = 20;
  std::vector<Trial> trials;
  for (Index draw = 0; draw < most_draws && trials.size() < enough_trials; ++draw) {
    Random random(seed, query_games, reference_games, draw);
    Gallery gallery("", 0, whitening.vectors.width + habit_count);
    std::vector<std::pair<Index, Profile>> queries;
    for (const auto& [games, asks] : players) {
      const std::vector<Index> order = random.choose(games.count(), games.count());
      if (asks && games.count() >= query_games + reference_games) {
        queries.emplace_back(gallery.size(),
                             make_profile(games, std::span(order).last(query_games), whitening));
      }
      gallery.add("", make_profile(games, std::span(order).first(std::min(reference_games, games.count())),
                                   whitening));
    }
    if (queries.size() < 2) break;
    const Comparer compare(gallery);
    for (const auto& [truth, query] : queries) trials.push_back({compare(query), truth});
  }
  return trials;
}

}  // namespace detail

/// Describes up to `budget` games of a training player and twice as many of a validation player. Gives
/// nothing if too few of them last beyond move k.
template <Backend B>
std::optional<Scorer> fit_scorer(Cpu& host, Embedder<B>& embedder,
                                 std::span<const chess::Player> training_set,
                                 std::span<const chess::Player> everyone, const Roster& roster, Index k,
                                 Index budget, std::uint64_t seed, const OnProgress& progress = {}) {
  const std::string stage = concat("calibrating for k = ", k);
  const Index work =
      std::ssize(training_set) + std::ssize(everyone) + Calibration::count * Calibration::count;
  Index done = 0;
  Scatter vectors(host, embedder({}, k).width);
  Scatter habits(host, habit_count);
  for (const chess::Player& player : training_set) {
    report(progress, {stage, done++, work});
    const Descriptions games = describe(embedder, usable_games(player.games, k, budget, seed), k);
    if (games.count() < fewest_games) continue;
    vectors.add_player(games.vectors);
    habits.add_player(games.habits);
  }
  if (vectors.means().count() < 2) return std::nullopt;
  Scorer scorer{{vectors.discriminant(1, 1), habits.discriminant(1, 0.2F)}, {}};

  std::vector<detail::CalibrationPlayer> players;
  for (const chess::Player& player : everyone) {
    report(progress, {stage, done++, work});
    if (roster.exposure(player.name) == Exposure::unseen) continue;
    const bool asks = roster.exposure(player.name) == Exposure::validation;
    const auto games =
        usable_games(player.games, k, asks ? 2 * budget : budget, seed,
                     [&](const chess::Game& game) { return roster.is_reserved(player.name, game); });
    if (std::ssize(games) >= fewest_games) players.push_back({describe(embedder, games, k), asks});
  }
  Rows& fusions = scorer.calibration.fusions;
  Ranks& ranks = embedder.ranks();
  std::vector<double> fitted(fusions.count());
  std::ranges::fill(fusions.values, 0);
  for (Index cell = 0; cell < fusions.count(); ++cell) {
    report(progress, {stage, ++done, work});
    if (cell % ranks.size() != ranks.rank()) continue;
    const std::vector<Trial> trials =
        detail::calibration_trials(players, scorer.whitening, Calibration::sizes[cell / Calibration::count],
                                   Calibration::sizes[cell % Calibration::count], seed);
    if (trials.empty()) continue;
    std::ranges::copy(fit_fusion(trials), fusions[cell].begin());
    fitted[cell] = 1;
  }
  ranks.begin_sum(fusions.values);
  ranks.finish_sums();
  ranks.sum(fitted);
  if (fitted[0] == 0) return std::nullopt;
  Calibration::fill_gaps(fusions, [&](Index cell) { return fitted[cell] > 0; });
  return scorer;
}

}  // namespace maniera::style
