// Finds the model that predicts some games best, on no more of them than it takes to tell.
#pragma once

#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "maniera/maia/chosen_moves.hpp"

namespace maniera {

/// A candidate, and the games to score it on.
struct Heat {
  Index candidate;
  std::span<const chess::PlayedGame> games;
  /// The games that were scored before, or that those who dropped out were spared.
  Index done;
};

struct RaceResult {
  Index winner;
  /// Of the games that it was scored on.
  Index positions;
};

/// The candidate with the lowest NLL on an even sample of at most `most` games, and the first of equals. The
/// games double from heat to heat, and after each, those who trail by three standard errors drop out.
inline RaceResult race(Index candidates, std::span<const chess::PlayedGame> games, Index most,
                       const std::function<std::vector<MoveMatching>(const Heat&)>& score) {
  constexpr Index first_heat = 25;
  const Index count = std::min(std::ssize(games), most);
  std::vector<chess::PlayedGame> sample;
  sample.reserve(count);
  for (Index i = 0; i < count; ++i)
    sample.push_back(games[shuffled_index(i, count, 0) * std::ssize(games) / count]);

  std::vector<Index> running(candidates);
  std::iota(running.begin(), running.end(), 0);
  std::vector<std::vector<MoveMatching>> scores(candidates);
  Index leader = 0;
  for (Index begin = 0; begin < count && (begin == 0 || running.size() > 1);) {
    const Index end = std::min(count, std::max(2 * begin, first_heat));
    Index done = candidates * count - std::ssize(running) * (count - begin);
    for (const Index candidate : running) {
      const std::vector<MoveMatching> more =
          score({candidate, std::span(sample).subspan(begin, end - begin), done});
      scores[candidate].insert(scores[candidate].end(), more.begin(), more.end());
      done += end - begin;
    }
    leader = std::ranges::max(running, {},
                              [&](Index candidate) { return total(scores[candidate]).log_likelihood; });
    std::erase_if(running, [&](Index candidate) {
      const auto [lead, standard_error] = Differences(scores[candidate], scores[leader]).log_likelihood();
      return lead > 3 * standard_error;
    });
    begin = end;
  }
  return {leader, total(scores[leader]).positions};
}

}  // namespace maniera
