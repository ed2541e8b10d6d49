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
    int date = 0;
    chess::Color side = chess::white;
  };

  Index count = 0;
  std::function<std::string(Index player)> name;
  /// The player's games that have a move of theirs, longest first.
  std::function<std::vector<Entry>(Index player)> entries;
  std::function<std::shared_ptr<const chess::PlayedGame>(Index player, Index number)> game;
  /// The last so many players are a crowd, who fill only a share of each batch.
  Index crowd = 0;

  TrainingPlayers() = default;

  /// Of players in memory, who must outlive it.
  TrainingPlayers(const std::vector<chess::Player>& players) : count(std::ssize(players)) {
    const auto lists = std::make_shared<std::vector<std::vector<Entry>>>();
    for (const chess::Player& player : players) {
      std::vector<Entry>& list = lists->emplace_back();
      for (const chess::PlayedGame& each : player.games)
        list.push_back({std::ssize(list), each.own_moves(), each.date, each.side});
      put_in_order(list);
    }
    name = [&players](Index player) { return players[player].name; };
    entries = [lists](Index player) { return (*lists)[player]; };
    game = [&players, lists](Index player, Index number) {
      return std::shared_ptr<const chess::PlayedGame>(lists, &players[player].games[number]);
    };
  }

  [[nodiscard]] TrainingPlayers with_crowd(const TrainingPlayers& others) const {
    TrainingPlayers all;
    all.count = count + (all.crowd = others.count);
    const auto either = [first = count](const auto& own, const auto& theirs) {
      return [=](Index player, auto... rest) {
        return player < first ? own(player, rest...) : theirs(player - first, rest...);
      };
    };
    all.name = either(name, others.name);
    all.entries = either(entries, others.entries);
    all.game = either(game, others.game);
    return all;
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
    for (const Index player : draw_players(random)) {
      batch.players.push_back(static_cast<std::int32_t>(player));
      std::vector<Entry> games = players_.entries(player);
      if (std::ssize(games) < recipe_.games) {
        fail("too few games: ", in_quotes(players_.name(player)), " has ", games.size(),
             " to train on, and a batch takes ", recipe_.games);
      }
      recipe_.spreads_games ? add_spread(batch, player, games, random)
                            : add_any(batch, player, games, random);
    }
    return batch;
  }

 private:
  using Entry = TrainingPlayers::Entry;

  [[nodiscard]] std::vector<Index> draw_players(Random& random) const {
    const Index others = players_.count - players_.crowd;
    const Index from_crowd =
        std::clamp<Index>(std::lround(recipe_.crowd_share * static_cast<double>(recipe_.players)),
                          recipe_.players - others, players_.crowd);
    std::vector<Index> drawn = random.choose(recipe_.players - from_crowd, others);
    for (const Index number : random.choose(from_crowd, players_.crowd)) drawn.push_back(others + number);
    return drawn;
  }

  [[nodiscard]] Index draw_start(const Entry& game, Random& random) const {
    const std::vector<Index>& starts = recipe_.window_starts;
    return starts.empty() ? random.below(std::max<Index>(0, game.own_moves - window_) + 1)
                          : starts[random.below(std::ssize(starts))];
  }

  /// Any of the games, with one start for all if the recipe lists starts.
  void add_any(Batch& batch, Index player, const std::vector<Entry>& games, Random& random) const {
    const bool is_listed = !recipe_.window_starts.empty();
    // No later than enough of this player's games last.
    const Entry& shortest = games[recipe_.games - 1];
    const Index start = is_listed ? std::min(draw_start(shortest, random), shortest.own_moves - 1) : 0;
    const auto end =
        std::ranges::partition_point(games, [=](const Entry& game) { return game.own_moves > start; });
    for (const Index number : random.choose(recipe_.games, end - games.begin())) {
      batch.windows.push_back({players_.game(player, games[number].number),
                               is_listed ? start : draw_start(games[number], random)});
    }
  }

  /// One game from each of as many periods, of the colour whose turn it is if the period has that.
  void add_spread(Batch& batch, Index player, std::vector<Entry>& games, Random& random) const {
    std::ranges::sort(games, {}, [](const Entry& game) { return std::pair(game.date, game.number); });
    const Index first_side = random.below(2);
    for (Index period = 0; period < recipe_.games; ++period) {
      const auto begin = games.begin() + period * std::ssize(games) / recipe_.games;
      const auto end = games.begin() + (period + 1) * std::ssize(games) / recipe_.games;
      const auto other_side = std::stable_partition(
          begin, end, [&](const Entry& game) { return game.side == (first_side + period) % 2; });
      const Entry& game = begin[random.below((other_side > begin ? other_side : end) - begin)];
      // A short game still fills half a window.
      const Index latest = std::max<Index>(0, game.own_moves - ceil_div(window_, 2));
      batch.windows.push_back(
          {players_.game(player, game.number), std::min(draw_start(game, random), latest)});
    }
  }

  TrainingPlayers players_;
  Recipe recipe_;
  Index window_;
  std::uint64_t seed_;
};

}  // namespace maniera::style
