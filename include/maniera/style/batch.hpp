// Which players, games and windows a step of style training takes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "maniera/chess/game.hpp"
#include "maniera/core/text.hpp"
#include "maniera/style/recipe.hpp"

namespace maniera::style {

/// The players to train on, whose games may be fetched only when a batch needs them.
struct TrainingPlayers {
  struct Entry {
    /// What game() takes.
    Index number;
    Index own_moves;
  };

  Index count = 0;
  std::function<std::string(Index player)> name;
  /// The player's games that have a move of theirs, longest first.
  std::function<std::vector<Entry>(Index player)> entries;
  std::function<std::shared_ptr<const chess::PlayedGame>(Index player, Index number)> game;

  TrainingPlayers() = default;

  /// Of players in memory, who must outlive it.
  TrainingPlayers(const std::vector<chess::Player>& players) : count(std::ssize(players)) {
    const auto lists = std::make_shared<std::vector<std::vector<Entry>>>();
    for (const chess::Player& player : players) {
      std::vector<Entry>& list = lists->emplace_back();
      for (const chess::PlayedGame& each : player.games) list.push_back({std::ssize(list), each.own_moves()});
      put_in_order(list);
    }
    name = [&players](Index player) { return players[player].name; };
    entries = [lists](Index player) { return (*lists)[player]; };
    game = [&players, lists](Index player, Index number) {
      return std::shared_ptr<const chess::PlayedGame>(lists, &players[player].games[number]);
    };
  }

  static void put_in_order(std::vector<Entry>& list) {
    std::erase_if(list, [](const Entry& entry) { return entry.own_moves == 0; });
    std::ranges::stable_sort(list, std::greater(), &Entry::own_moves);
  }
};

/// What a batch asks for. It is a pure function of the seed and the step.
struct Batch {
  struct Window {
    std::shared_ptr<const chess::PlayedGame> game;
    Index first;
  };
  /// Indices into the training set.
  std::vector<std::int32_t> players;
  /// Player by player.
  std::vector<Window> windows;
};

class BatchSampler {
 public:
  BatchSampler(TrainingPlayers players, const Recipe& recipe, Index window, std::uint64_t seed)
      : players_(std::move(players)), recipe_(recipe), window_(window), seed_(seed) {
    require(recipe.players >= 2 && recipe.games >= 2 && recipe.norm_players >= 1,
            "a batch needs at least 2 players with 2 games each");
    require(players_.count >= recipe.players, "a batch of ", recipe.players,
            " players needs as many to train on, and there are ", players_.count);
  }

  [[nodiscard]] Batch draw(Index step) const {
    Random random(seed_, step);
    Batch batch;
    for (const Index player : random.choose(recipe_.players, players_.count)) {
      batch.players.push_back(static_cast<std::int32_t>(player));
      const std::vector<TrainingPlayers::Entry> games = players_.entries(player);
      if (std::ssize(games) < recipe_.games) {
        fail("too few games: ", in_quotes(players_.name(player)), " has ", games.size(),
             " to train on, and a batch takes ", recipe_.games);
      }
      const std::vector<Index>& starts = recipe_.window_starts;
      // No later than enough of this player's games last.
      const Index start = starts.empty() ? 0
                                         : std::min(starts[random.below(std::ssize(starts))],
                                                    games[recipe_.games - 1].own_moves - 1);
      const auto end =
          std::ranges::partition_point(games, [=](const auto& game) { return game.own_moves > start; });
      for (const Index number : random.choose(recipe_.games, end - games.begin())) {
        const Index slack = std::max<Index>(0, games[number].own_moves - window_);
        batch.windows.push_back(
            {players_.game(player, games[number].number), starts.empty() ? random.below(slack + 1) : start});
      }
    }
    return batch;
  }

 private:
  TrainingPlayers players_;
  Recipe recipe_;
  Index window_;
  std::uint64_t seed_;
};

}  // namespace maniera::style
