// How a model that takes ratings reads those of a game.
#pragma once

#include <algorithm>
#include <array>

#include "maniera/core/weights.hpp"

namespace maniera {

struct RatingScale {
  static constexpr int highest = 5000;
  /// The ratings that Maia-3 is offered for.
  static constexpr int lowest_taught = 600, highest_taught = 2600;

  /// Stands in for a rating that is unknown. A personal model has its player's.
  int usual = 1500;
  /// Takes the ratings of the player's site to the network's, which are Lichess's for blitz.
  int offset = 0;

  static RatingScale of(const Weights& model) {
    RatingScale scale;
    if (model.metadata.contains("rating")) scale.usual = model.number("rating", 1, highest);
    if (model.metadata.contains("rating_offset"))
      scale.offset = model.number("rating_offset", -highest, highest);
    return scale;
  }

  void write_to(Metadata& metadata) const {
    metadata["rating"] = format_number(usual);
    metadata["rating_offset"] = format_number(offset);
  }

  /// What the network gets for the mover and the opponent. An unrated opponent is the mover's equal.
  [[nodiscard]] std::array<int, 2> operator()(std::array<int, 2> ratings) const {
    if (ratings[0] <= 0) ratings[0] = usual;
    if (ratings[1] <= 0) ratings[1] = ratings[0];
    for (int& rating : ratings) rating = std::clamp(std::min(rating, 2 * highest) + offset, 0, highest);
    return ratings;
  }
};

template <class Model>
concept TakesRatings = requires(const Model& model) { model.rating_scale().usual; };

}  // namespace maniera
