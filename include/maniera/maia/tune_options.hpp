// The settings of a fine-tuning run.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "maniera/maia/adapter.hpp"
#include "maniera/maia/distil.hpp"
#include "maniera/maia/selection.hpp"

namespace maniera {

/// Whether the whole network is trained, or an adapter, and of what size.
struct AdapterChoice {
  enum Kind : std::uint8_t {
    /// As `by_games` with a shared base and few games, and else `whole`.
    automatic,
    whole,
    /// The adapter that suits the number of games.
    by_games,
    /// Only the player's vector in a shared base.
    vector,
    /// That, if there is one, with the biases and `rank` rows for each matrix.
    low_rank,
    /// Only the rating, of a model that takes one.
    rating,
  };

  Kind kind = automatic;
  Index rank = 0;

  [[nodiscard]] bool is_demanded() const { return kind != automatic && kind != whole; }

  /// Neither `automatic` nor `by_games`.
  [[nodiscard]] AdapterChoice settled(const Weights& base, Index games) const {
    const bool is_shared = directions_of(base) > 0;
    require(kind != vector || is_shared, base.source,
            " is not a shared base, so it has no vectors for players; pool one, or choose a rank");
    precondition(rank >= 0 && rank <= adapter::highest_rank, "an adapter's rank is from 0 to ",
                 adapter::highest_rank, ", not ", rank);
    if (kind == automatic && (!is_shared || games >= 100)) return {whole};
    if (kind != automatic && kind != by_games) return *this;
    // With thousands of games, their list needs the room.
    return {low_rank, games < 2000 ? 8 : 4};
  }

  [[nodiscard]] std::string name() const {
    return kind == low_rank ? format_number(rank)
                            : std::array{"", "none", "auto", "vector", "", "rating"}[kind];
  }
};

/// For a job that tells its user a score.
inline void require_games_to_split(std::span<const chess::PlayedGame> games) {
  require(games.size() >= 20, "too few games: ", games.size(), " are too few to split; give at least 20");
}

struct TuneOptions {
  /// `complete` trains as `blended` does, and adds the persona. The others give a network alone.
  enum Recipe : std::uint8_t { blended, one_pass, paper, complete };
  /// The saved model's games. `automatic` is `train`, so that the model can be tested again.
  enum LearnFrom : std::uint8_t { automatic, train, all };
  /// Whether the model holds its teacher's networks, learns from them, or does without.
  enum class Teacher : std::uint8_t { keep, distil, none };

  Recipe recipe = complete;
  LearnFrom learn_from = automatic;
  RecipeOverrides overrides{};
  Selection selection{};
  /// Test moves are scored from this ply on.
  Index min_ply = default_min_ply;
  /// Layers that stay as they are: the stem, then blocks.
  Index frozen_depth = 0;
  /// Train on at most this many.
  std::optional<Index> train_games{};
  /// Takes only the base's sizes.
  bool random_start = false;
  Teacher teacher = Teacher::keep;
  DistilOptions distilling{};
  /// Plies of a search that tilts the policy; 0 for none, and by default as in the base.
  std::optional<int> search_depth{};
  AdapterChoice adapter{};

  [[nodiscard]] bool adds_persona() const { return recipe == complete && !random_start; }
  [[nodiscard]] bool wants_teacher() const { return adds_persona() && teacher != Teacher::none; }
  [[nodiscard]] bool blends() const { return recipe == blended || recipe == complete; }

  /// Fails if the settings contradict each other.
  void check() const {
    precondition(adds_persona() ||
                     (search_depth.value_or(0) == 0 && teacher != Teacher::distil && !adapter.is_demanded()),
                 "a search, distilling and an adapter need the default recipe, and no random start");
    precondition(!adapter.is_demanded() || !needs_whole_network(),
                 "an adapter leaves the network as it is, so it excludes ", Setting{"freeze"},
                 " and distilling");
  }

  /// What is trained on so many games.
  [[nodiscard]] AdapterChoice adapter_for(const Weights& base, Index games) const {
    return needs_whole_network() ? AdapterChoice{AdapterChoice::whole} : adapter.settled(base, games);
  }

  /// For Maia-3: the rate at which it was pretrained, and its base is kept unless validation is against that.
  [[nodiscard]] FinetuneRecipe careful_recipe_for(std::span<const chess::PlayedGame> games) const {
    TuneOptions careful = *this;
    if (recipe != paper && !random_start) careful.overrides.rate = overrides.rate.value_or(5e-5);
    FinetuneRecipe chosen = careful.recipe_for(games);
    chosen.expected_blend.reset();
    return chosen;
  }

  [[nodiscard]] const char* recipe_name() const {
    return std::array{"blended", "one-pass", "paper", "default"}[recipe];
  }

  [[nodiscard]] Split split(std::vector<chess::PlayedGame> games) const {
    precondition(!train_games || (*train_games > 0 && learn_from != all), Setting{"train_games"},
                 " must be positive, and excludes learning from all the games");
    remember_sequence(games);
    Split parts = selection(std::move(games));
    ensure_scored_game(parts, parts.test, min_ply, selection);
    if (blends()) ensure_scored_game(parts, parts.validation, min_ply, selection);
    require(!parts.train.empty() && !parts.test.empty() && (!parts.validation.empty() || !blends()),
            "too few games: the split leaves ", parts.train.size(), " to train on, ", parts.validation.size(),
            " to validate and ", parts.test.size(), " to test on; give more, or another ", Setting{"seed"});
    if (train_games) keep_training_games(parts, *train_games, selection);
    return parts;
  }

  [[nodiscard]] FinetuneRecipe recipe_for(std::span<const chess::PlayedGame> games) const {
    precondition(overrides.steps.value_or(1) > 0 && overrides.batch_size.value_or(1) > 0 &&
                     overrides.rate.value_or(1) > 0,
                 "the steps, the batch size and the rate must be positive");
    precondition(frozen_depth == 0 || !random_start, "random weights cannot be frozen");
    FinetuneRecipe chosen = recipe == paper      ? FinetuneRecipe::paper(overrides)
                            : recipe == one_pass ? FinetuneRecipe::one_pass(games, overrides)
                                                 : FinetuneRecipe::blended(games, overrides);
    chosen.frozen_depth = frozen_depth;
    chosen.blends &= !random_start;
    if (adds_persona()) chosen.expected_blend = std::clamp(0.1 + 0.2 * std::log10(games.size()), 0.3, 0.6);
    return chosen;
  }

 private:
  [[nodiscard]] bool needs_whole_network() const {
    return !adds_persona() || frozen_depth > 0 || teacher == Teacher::distil;
  }
};

}  // namespace maniera
