// A player's openings with one colour, as a tree.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "maniera/chess/openings.hpp"

namespace maniera::habits {

struct Record {
  Index games = 0, wins = 0, draws = 0, losses = 0;

  void add(const chess::PlayedGame& game) {
    const bool has_won = (game.result == chess::Result::white_wins) == (game.side == chess::white);
    ++games;
    if (game.result != chess::Result::unknown)
      ++(game.result == chess::Result::draw ? draws : has_won ? wins : losses);
  }

  /// The player's share of the points; NaN if no game has a result.
  [[nodiscard]] double score() const {
    return static_cast<double>(2 * wins + draws) / static_cast<double>(2 * (wins + draws + losses));
  }
};

struct Branch : Record {
  /// None at the root.
  chess::Move move{};
  /// Of the position after it; often empty.
  std::string name{};
  /// The commonest first.
  std::vector<Branch> next{};
};

struct TreeLimits {
  Index plies, least_games;
};

namespace detail {

inline Branch grow(const std::vector<const chess::PlayedGame*>& games, const chess::Board& board, Index ply,
                   const TreeLimits& limits, const chess::OpeningNames& names) {
  Branch branch{{}, {}, names.of(board)};
  std::map<std::uint16_t, std::vector<const chess::PlayedGame*>> by_move;
  for (const chess::PlayedGame* game : games) {
    branch.add(*game);
    if (ply < std::min(game->plies(), limits.plies)) by_move[game->moves[ply].code()].push_back(game);
  }
  for (const auto& [code, same] : by_move) {
    if (std::ssize(same) < limits.least_games) continue;
    chess::Board after = board;
    after.play(same[0]->moves[ply]);
    branch.next.emplace_back(grow(same, after, ply + 1, limits, names)).move = same[0]->moves[ply];
  }
  std::ranges::stable_sort(branch.next, std::greater(), &Branch::games);
  return branch;
}

}  // namespace detail

/// Of the games from the standard start.
inline Branch repertoire(std::span<const chess::PlayedGame> games, chess::Color side,
                         const TreeLimits& limits, const chess::OpeningNames& names) {
  std::vector<const chess::PlayedGame*> theirs;
  for (const chess::PlayedGame& game : games) {
    if (game.side == side && game.start().same_position({})) theirs.push_back(&game);
  }
  return detail::grow(theirs, {}, 0, limits, names);
}

}  // namespace maniera::habits
