// The short way from a player's games to their style. The other headers here have the steps, and
// identification.
#pragma once

#include <span>
#include <vector>

#include "maniera/style/embed.hpp"

namespace maniera {

/// A unit vector, so that dot() of two is their cosine. It leaves out the player's first k moves, and games
/// that have no more.
template <Backend B>
std::vector<float> style_vector(const StyleEncoder<B>& encoder, std::span<const chess::PlayedGame> games,
                                Index k = 0, const OnProgress& progress = {}) {
  const auto usable = style::usable_games(games, k, std::ssize(games), 0);
  require(!usable.empty(), "none of the ", games.size(), " games has more than ", k, " moves by the player");
  style::Embedder<B> embedder(encoder.parameters.device(), encoder.network, encoder.config);
  std::vector<float> mean = mean_row(embedder(usable, k, progress));
  normalise(mean);
  return mean;
}

}  // namespace maniera
