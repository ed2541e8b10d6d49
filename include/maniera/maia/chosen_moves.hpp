// A policy's predictions for chosen moves of a player's games.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "maniera/core/progress.hpp"
#include "maniera/maia/predict.hpp"
#include "maniera/train/move_matching.hpp"

namespace maniera {

struct MovePlace {
  Index game;
  Index ply;
};

inline std::vector<MovePlace> own_move_places(std::span<const chess::PlayedGame> games, Index min_ply) {
  std::vector<MovePlace> places;
  for (Index game = 0; game < std::ssize(games); ++game) {
    for (Index ply = games[game].first_ply(games[game].side); ply < games[game].plies(); ply += 2) {
      if (ply >= min_ply) places.push_back({game, ply});
    }
  }
  return places;
}

/// What a model expected in one position.
struct Guess {
  MoveProbability likeliest;
  MoveProbability played;

  [[nodiscard]] bool is_right() const { return likeliest.move == played.move; }
  [[nodiscard]] MoveMatching matching() const { return {1, is_right() ? 1 : 0, played.log_probability}; }
};

/// Calls visit(place, board, prediction, the entry of the move played) for each of `places` in turn.
template <Policy Model, class Visit>
void for_each_prediction(const Model& model, std::span<const chess::PlayedGame> games,
                         std::span<const MovePlace> places, const OnProgress& progress, Visit visit) {
  Predictor predictor(model);
  predictor.ignore_habits();
  chess::History history;
  std::vector<chess::Board> boards;
  Index replayed = -1, done = 0;
  for (const MovePlace& place : places) {
    const chess::PlayedGame& current = games[place.game];
    if (std::exchange(replayed, place.game) != place.game || place.ply < history.plies())
      history.replay(current, 0);
    while (history.plies() < place.ply) history.play(current.moves[history.plies()]);
    predictor.add(history);
    boards.push_back(history.board());
    if (!predictor.is_full() && &place != &places.back()) continue;
    for (auto board = boards.begin(); const Prediction& prediction : predictor.answer()) {
      const MovePlace& asked = places[done++];
      const auto played =
          std::ranges::find(prediction.policy, games[asked.game].moves[asked.ply], &MoveProbability::move);
      require(played != prediction.policy.end(), "game ", asked.game + 1, " has an illegal move");
      visit(asked, *board++, prediction, *played);
    }
    boards.clear();
    report(progress, {"evaluating", done, std::ssize(places)});
  }
}

/// One for each of `places`.
template <class = void, Policy Model>
std::vector<Guess> guess_moves(const Model& model, std::span<const chess::PlayedGame> games,
                               std::span<const MovePlace> places, const OnProgress& progress = {}) {
  std::vector<Guess> guesses;
  for_each_prediction(
      model, games, places, progress,
      [&](MovePlace, const chess::Board&, const Prediction& prediction, const MoveProbability& played) {
        guesses.push_back({prediction.policy[0], played});
      });
  return guesses;
}

/// Summed game by game, which gives the same bits as evaluate_games.
template <class = void, Policy Model>
MoveMatching match_moves(const Model& model, std::span<const chess::PlayedGame> games,
                         std::span<const MovePlace> places) {
  const std::vector<Guess> guesses = guess_moves(model, games, places);
  std::vector<MoveMatching> scores(games.size());
  for (std::size_t i = 0; i < places.size(); ++i) scores[places[i].game] += guesses[i].matching();
  return total(scores);
}

}  // namespace maniera
