// From games to their vectors.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "maniera/backend/ranks.hpp"
#include "maniera/core/matrix.hpp"
#include "maniera/core/progress.hpp"
#include "maniera/models/style.hpp"

namespace maniera::style {

/// Games that outlive whatever holds these.
using Games = std::span<const chess::PlayedGame* const>;

/// Up to `most` of the games that have more than k own moves and pass `wanted`, in their own order. Which
/// ones follows from the seed and their moves.
template <class Filter>
std::vector<const chess::PlayedGame*> usable_games(std::span<const chess::PlayedGame> games, Index k,
                                                   Index most, std::uint64_t seed, Filter wanted) {
  std::vector<std::pair<std::uint64_t, const chess::PlayedGame*>> lottery;
  for (const chess::PlayedGame& game : games) {
    if (game.own_moves() > k && wanted(game)) lottery.emplace_back(hash(game.fingerprint(), seed), &game);
  }
  std::ranges::sort(lottery);
  std::vector<const chess::PlayedGame*> chosen(std::min(most, std::ssize(lottery)));
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = lottery[i].second;
  std::ranges::sort(chosen);
  return chosen;
}

inline std::vector<const chess::PlayedGame*> usable_games(std::span<const chess::PlayedGame> games, Index k,
                                                          Index most, std::uint64_t seed) {
  return usable_games(games, k, most, seed, [](const chess::Game&) { return true; });
}

/// A unit vector for each game, leaving out the player's first k moves; each game must have more than k.
/// Batch norm is frozen and nothing is padded, so a game's vector does not depend on the others.
/// Ranks share the games, and each gets all the vectors.
template <Backend B>
class Embedder {
 public:
  Embedder(B& device, const StyleNetwork<B>& network, const StyleConfig& config)
      : network_(network), config_(config), tape_(device, Gradients::off) {}

  Ranks& ranks() { return ranks_of(tape_.device()); }

  Rows operator()(Games games, Index k, const OnProgress& progress = {}) {
    // A cancelled call leaves its windows behind.
    windows_.clear();
    owners_.clear();
    Rows vectors(std::ssize(games), config_.embedding);
    const auto [begin, end] = ranks().part_of(std::ssize(games));
    for (Index number = begin; number < end; ++number) {
      report(progress, {"embedding", number, end});
      // The last window is the first that reaches the game's end.
      for (Index first = k;; first += config_.stride) {
        windows_.add(*games[number], first, config_.window);
        owners_.push_back(number);
        if (windows_.moves() >= std::max<Index>(256, tape_.device().boards_at_once() / 4)) flush(vectors);
        if (config_.stride == 0 ||
            first + std::max(config_.window, config_.stride) >= games[number]->own_moves())
          break;
      }
    }
    flush(vectors);
    ranks().begin_sum(vectors.values);
    ranks().finish_sums();
    for (Index number = 0; number < vectors.count(); ++number) normalise(vectors[number]);
    return vectors;
  }

 private:
  void flush(Rows& sums) {
    if (owners_.empty()) return;
    tape_.reset();
    const auto output = network_(tape_, windows_).to_vector();
    for (Index i = 0; i < std::ssize(output); ++i) {
      require(std::isfinite(output[i]), "the encoder's output is not finite: its weights are unusable");
      sums[owners_[i / sums.width]][i % sums.width] += static_cast<float>(output[i]);
    }
    windows_.clear();
    owners_.clear();
  }

  const StyleNetwork<B>& network_;
  StyleConfig config_;
  Tape<B> tape_;
  MoveWindows windows_;
  std::vector<Index> owners_;
};

}  // namespace maniera::style
