// What an engine makes of a player's games: evaluations for them, and its own move matching.
#pragma once

#include <cmath>
#include <map>
#include <span>

#include "maniera/io/engine_client.hpp"
#include "maniera/maia/evaluate.hpp"

namespace maniera::quality {

/// Fills in the evaluations that the player's moves from `min_ply` on lack. Those from comments stay.
inline void add_evaluations(io::EngineClient& engine, std::span<chess::PlayedGame> games, Index min_ply,
                            const OnProgress& progress = {}) {
  chess::History history;
  for (Index done = 0; chess::PlayedGame & game : games) {
    game.evaluations.resize(game.moves.size(), NAN);
    engine.new_game();
    for (Index ply = game.first_ply(game.side); ply < game.plies(); ply += 2) {
      if (ply == 0 || ply < min_ply) continue;
      for (const Index at : {ply - 1, ply}) {
        if (!std::isnan(game.evaluations[at])) continue;
        history.replay(game, at + 1);
        game.evaluations[at] = engine.evaluation(history);
      }
    }
    report(progress, {"analysing", ++done, std::ssize(games)});
  }
}

/// To the same games, which may have been cut short.
inline void copy_evaluations(std::span<const chess::PlayedGame> from, std::span<chess::PlayedGame> to) {
  std::map<std::uint64_t, const std::vector<float>*> known;
  for (const chess::PlayedGame& game : from) known[hash(game.identity(), game.side)] = &game.evaluations;
  for (chess::PlayedGame& game : to) {
    const std::vector<float>& all = *known.at(hash(game.identity(), game.side));
    game.evaluations.assign(all.begin(), all.begin() + std::min(std::ssize(all), game.plies()));
  }
}

/// How often the player chose the engine's best move, in each game. An engine gives no likelihoods.
inline std::vector<MoveMatching> match_engine(io::EngineClient& engine,
                                              std::span<const chess::PlayedGame> games, Index min_ply,
                                              const OnProgress& progress = {}) {
  std::vector<MoveMatching> scores;
  chess::History history;
  for (const chess::PlayedGame& game : games) {
    MoveMatching& score = scores.emplace_back();
    engine.new_game();
    history.replay(game, 0);
    for (const chess::Move move : game.moves) {
      if (history.plies() >= min_ply && history.board().turn == game.side)
        score += {1, engine.best_move(history) == move ? 1 : 0, NAN};
      history.play(move);
    }
    report(progress, {"searching", std::ssize(scores), std::ssize(games)});
  }
  return scores;
}

}  // namespace maniera::quality
