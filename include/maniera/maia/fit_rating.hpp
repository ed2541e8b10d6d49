// The rating at which a model plays most like one player.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "maniera/maia/evaluate.hpp"
#include "maniera/maia/race.hpp"
#include "maniera/maia/selection.hpp"
#include "maniera/models/rating_scale.hpp"

namespace maniera {

/// The median of the player's ratings in their latest 30 games that have one, or 0.
inline int latest_rating(std::vector<chess::PlayedGame> games) {
  std::vector<int> ratings;
  for (const chess::PlayedGame& game : oldest_first(std::move(games))) {
    if (game.ratings[game.side] > 0)
      ratings.push_back(std::min(game.ratings[game.side], RatingScale::highest));
  }
  const std::span latest = std::span(ratings).last(std::min<std::size_t>(ratings.size(), 30));
  std::ranges::sort(latest);
  return latest.empty() ? 0 : latest[latest.size() / 2];
}

/// Moves the offset of a network's RatingScale to the likeliest hundred on up to 40 training games, if the
/// validation games agree.
template <Backend B, LoadablePolicy Model>
RatingScale fit_rating_offset(B& device, Weights network, std::span<const chess::PlayedGame> train,
                              std::span<const chess::PlayedGame> validation,
                              const OnProgress& progress = {}) {
  const RatingScale before = RatingScale::of(network);
  const auto score = [&](int offset, std::span<const chess::PlayedGame> games) {
    RatingScale{before.usual, offset}.write_to(network.metadata);
    return evaluate_games(Model(device, network), games, 0);
  };
  std::vector<chess::PlayedGame> sample;
  for (Index count = std::min<Index>(40, std::ssize(train)); std::ssize(sample) < count;)
    sample.push_back(train[std::ssize(sample) * std::ssize(train) / count]);
  std::map<int, double> tried;
  const auto likelihood = [&](int offset) {
    if (!tried.contains(offset)) tried[offset] = total(score(offset, sample)).log_likelihood;
    return tried[offset];
  };

  int best = before.offset;
  Index done = 0;
  for (const int size : {400, 200, 100}) {
    report(progress, {"fitting the rating", done++, 3});
    for (const int step : {size, -size}) {
      const int limit = step > 0 ? RatingScale::highest_taught : -RatingScale::lowest_taught;
      while ((before.usual + best + step) * (step / size) <= limit &&
             likelihood(best + step) > likelihood(best))
        best += step;
    }
  }
  report(progress, {"fitting the rating", done, 3});
  const auto heat = [&](const Heat& now) {
    return score(now.candidate == 0 ? before.offset : best, now.games);
  };
  return best == before.offset || race(2, validation, 100, heat).winner == 0
             ? before
             : RatingScale{before.usual, best};
}

/// The scale of a personal model. Without `validation` games nothing is fitted. Where the games have no
/// ratings, it is the player's rating that is fitted, so that a rating given later is not shifted.
template <Backend B, LoadablePolicy Model>
RatingScale players_scale(B& device, Weights network, std::span<const chess::PlayedGame> train,
                          std::span<const chess::PlayedGame> validation, const OnProgress& progress = {}) {
  RatingScale scale = RatingScale::of(network);
  const int rating = latest_rating({train.begin(), train.end()});
  if (rating > 0) scale.usual = rating;
  // A personal base's offset may be for the ratings of another site.
  if (const int taken = scale.usual + scale.offset;
      taken < RatingScale::lowest_taught || taken > RatingScale::highest_taught)
    scale.offset = 0;
  if (validation.empty()) return scale;
  scale.write_to(network.metadata);
  const RatingScale fitted =
      fit_rating_offset<B, Model>(device, std::move(network), train, validation, progress);
  return rating > 0
             ? fitted
             : RatingScale{std::clamp(scale.usual + fitted.offset - scale.offset, 1, RatingScale::highest),
                           scale.offset};
}

}  // namespace maniera
