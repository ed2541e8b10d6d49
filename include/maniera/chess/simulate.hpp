// Made-up games, for tests, checks and benchmarks.
#pragma once

#include <cstdint>
#include <vector>

#include "maniera/chess/game.hpp"
#include "maniera/chess/moves.hpp"

namespace maniera::chess {

/// Random legal moves, except that the player follows a fixed ranking of the squares unless `habit` is 0.
inline PlayedGame simulated_game(std::uint64_t seed, Index plies, std::uint64_t habit = 0) {
  Random random(seed, habit);
  PlayedGame game;
  game.side = seed % 2 == 0 ? white : black;
  game.result = static_cast<Result>(random.below(4));
  Board board;
  for (MoveList moves = legal_moves(board); game.plies() < plies && !moves.empty();
       moves = legal_moves(board)) {
    Move chosen = moves[random.below(moves.size())];
    const auto liking = [&](Move move) { return hash(habit, square_seen_by(board.turn, move.to())); };
    for (const Move move : moves) {
      if (habit != 0 && board.turn == game.side && liking(move) > liking(chosen)) chosen = move;
    }
    game.moves.push_back(chosen);
    board.play(chosen);
  }
  return game;
}

inline std::vector<PlayedGame> simulated_games(Index count, Index plies, std::uint64_t habit,
                                               Index first = 0) {
  std::vector<PlayedGame> games;
  games.reserve(count);
  for (Index i = first; i < first + count; ++i) games.push_back(simulated_game(i, plies, habit));
  return games;
}

inline std::vector<Player> simulated_players(Index count, Index games, Index plies) {
  std::vector<Player> players;
  players.reserve(count);
  for (Index i = 1; i <= count; ++i) players.push_back({concat("sim-", i), simulated_games(games, plies, i)});
  return players;
}

}  // namespace maniera::chess
