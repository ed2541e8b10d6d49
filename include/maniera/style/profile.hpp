// From a player's games to what is compared: the transformer's vector, habits and patterns.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "maniera/style/choices.hpp"
#include "maniera/style/embed.hpp"
#include "maniera/style/habits.hpp"
#include "maniera/style/patterns.hpp"

namespace maniera::style {

/// Fewer games than this say nothing, and counts of patterns hold no more than the most.
inline constexpr Index fewest_games = 3;
inline constexpr Index most_games = 65'535;
/// The largest set that probabilities are calibrated for.
inline constexpr Index default_max_games = 300;

/// A row or entry for each game.
struct Descriptions {
  Rows vectors;
  Rows habits{0, habit_count};
  std::vector<std::vector<std::uint16_t>> patterns{};
  /// These are for an OpenScorer, which has no use for `habits`.
  Rows play{}, setup{};
  std::vector<std::vector<ExpectedChoice>> choices{};

  [[nodiscard]] Index count() const { return std::ssize(patterns); }
};

template <Backend B>
Descriptions describe(Embedder<B>& embedder, Games games, Index k) {
  Descriptions described{embedder(games, k)};
  chess::History history;
  for (const chess::PlayedGame* game : games) {
    history.replay(*game, game->plies());
    described.habits.append(habits(*game, history, k));
    described.patterns.push_back(patterns(*game, history, k));
  }
  return described;
}

/// Scatter::discriminant of the training players, for each dense part.
struct Whitening {
  Rows vectors, habits;
};

struct PatternCount {
  std::uint16_t bucket;
  std::uint16_t games;
};

struct Profile {
  Index games = 0;
  /// What the encoder's scorer makes of the means of the games' rows.
  std::vector<float> dense;
  std::vector<PatternCount> patterns;
  /// One for each game, if they are known.
  std::vector<std::uint32_t> marks{};
  /// In ascending order, and the base's probability for each.
  std::vector<ChoiceCount> choices{};
  std::vector<float> expected{};
};

/// Tells a game of one player's from others, by its moves and their side.
inline std::uint32_t mark_of(const chess::PlayedGame& game) {
  return static_cast<std::uint32_t>(hash(game.identity(), game.side));
}

/// A profile of the games that `picks` names, with only their patterns counted.
inline Profile count_patterns(const Descriptions& described, std::span<const Index> picks) {
  require(!picks.empty() && std::ssize(picks) <= most_games, "a profile needs 1 to ", most_games, " games");
  Profile profile{std::ssize(picks), {}, {}};
  std::vector<std::uint16_t> buckets;
  for (const Index game : picks)
    buckets.insert(buckets.end(), described.patterns[game].begin(), described.patterns[game].end());
  std::ranges::sort(buckets);
  for (const std::uint16_t bucket : buckets) {
    if (profile.patterns.empty() || profile.patterns.back().bucket != bucket)
      profile.patterns.push_back({bucket, 0});
    ++profile.patterns.back().games;
  }
  return profile;
}

/// For a Scorer: the whitened mean vector, then the whitened mean habits.
inline Profile make_profile(const Descriptions& described, std::span<const Index> picks,
                            const Whitening& whitening) {
  Profile profile = count_patterns(described, picks);
  profile.dense = mapped(mean_row(described.vectors, picks), whitening.vectors);
  const std::vector<float> habits = mapped(mean_row(described.habits, picks), whitening.habits);
  profile.dense.insert(profile.dense.end(), habits.begin(), habits.end());
  return profile;
}

}  // namespace maniera::style
