#include "maniera/maia/race.hpp"

#include <set>

#include "support/helpers.hpp"

TEST_CASE("a race finds the best, and spends its games on those who are near") {
  std::vector<chess::PlayedGame> games(1000);
  for (int i = 0; chess::PlayedGame & game : games) game.date = i++;
  const std::array handicaps{9.0, 0.6, 0.0, 3.0, 0.3, 12.0};
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    std::array<std::set<Index>, handicaps.size()> seen;
    const RaceResult result = race(std::ssize(handicaps), games, 400, [&](const Heat& heat) {
      std::vector<MoveMatching> scores;
      for (const chess::PlayedGame& game : heat.games) {
        // The games differ far more than the candidates do.
        const double loss = 100 * Random(seed, game.date).uniform() + handicaps[heat.candidate] +
                            Random(hash(seed, heat.candidate + 1), game.date).normal();
        scores.push_back({30, 0, -loss});
        REQUIRE(seen[heat.candidate].insert(game.date).second);
      }
      return scores;
    });
    CHECK(result.winner == 2);
    CHECK((seen[0].size() == 25 && seen[3].size() == 25));
    CHECK(std::max(seen[1].size(), seen[4].size()) == seen[2].size());
    CHECK((*seen[0].begin() < 300 && *seen[0].rbegin() > 700));
    CHECK(result.positions == 30 * std::ssize(seen[2]));
  }
}

TEST_CASE("a race between equals uses every game and goes to the first") {
  const std::vector<chess::PlayedGame> games(70);
  const RaceResult result = race(3, games, 400, [](const Heat& heat) {
    return std::vector<MoveMatching>(heat.games.size(), {1, 0, -2});
  });
  CHECK((result.winner == 0 && result.positions == 70));
}
