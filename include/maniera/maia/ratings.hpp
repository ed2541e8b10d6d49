// Ratings as a user gives them: the player's and their opponent's, whichever colour they have.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <vector>

#include "maniera/chess/game.hpp"
#include "maniera/chess/maia3_config.hpp"
#include "maniera/core/progress.hpp"
#include "maniera/maia/predict.hpp"
#include "maniera/models/rating_scale.hpp"

namespace maniera {

struct Ratings {
  std::optional<int> own{}, opponent{};

  /// From a caller to whom 0 is no rating. It fails unless the model takes those that are given.
  static Ratings checked(const Weights& model, int own, int opponent) {
    const auto given = [&](int rating) -> std::optional<int> {
      if (rating == 0) return std::nullopt;
      require(is_maia3(model), model.source, " takes no ratings; a Maia-3 does");
      require(rating > 0 && rating <= RatingScale::highest, "a rating is from 1 to ", RatingScale::highest,
              ", not ", rating);
      return rating;
    };
    return {given(own), given(opponent)};
  }

  [[nodiscard]] bool any() const { return own || opponent; }

  /// Those that are given replace a game's or a History's.
  void assign(std::array<int, 2>& by_color, chess::Color player) const {
    if (own) by_color[player] = *own;
    if (opponent) by_color[chess::opponent(player)] = *opponent;
  }

  /// For a search, which plays both sides: neither is left for the model to fill in.
  void assign_both(std::array<int, 2>& by_color, chess::Color player, const RatingScale& scale) const {
    assign(by_color, player);
    if (by_color[player] == 0) by_color[player] = scale.usual;
    if (int& other = by_color[chess::opponent(player)]; other == 0) other = by_color[player];
  }
};

/// Tells what a model that takes ratings does without the player's.
inline void note_unrated(const Weights& model, std::span<const chess::PlayedGame> games, const OnNote& note) {
  const Index unrated =
      std::ranges::count_if(games, [](const auto& game) { return game.ratings[game.side] <= 0; });
  if (unrated > 0 && is_maia3(model))
    tell(note, "the player has no rating in ", count_of(unrated, "game"), ", so ", model.source, " takes ",
         RatingScale::of(model).usual, " there");
}

struct RatedPrediction {
  int rating;
  Prediction prediction;
};

/// The answer for every 200 points of the mover's rating. Without a rating in `history`, the opponent's keeps
/// up.
template <Policy Model>
std::vector<RatedPrediction> predict_by_rating(const Model& model, chess::History history) {
  Predictor predictor(model);
  std::vector<RatedPrediction> answers;
  for (int rating = RatingScale::lowest_taught; rating <= RatingScale::highest_taught; rating += 200) {
    history.ratings[history.board().turn] = rating;
    answers.push_back({rating, predictor(history)});
  }
  return answers;
}

}  // namespace maniera
