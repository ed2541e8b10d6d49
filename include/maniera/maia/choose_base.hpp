// Picks the model to start fine-tuning from.
#pragma once

#include <span>
#include <vector>

#include "maniera/io/model_file.hpp"
#include "maniera/maia/dataset.hpp"
#include "maniera/maia/evaluate.hpp"
#include "maniera/maia/race.hpp"

namespace maniera {

/// The validation games, and if they are few, training games too: a general model has seen neither.
inline std::vector<chess::PlayedGame> games_for_base(const Split& split) {
  std::vector<chess::PlayedGame> games = split.validation;
  const Index more = std::clamp<Index>(150 - std::ssize(games), 0, std::ssize(split.train));
  games.insert(games.end(), split.train.end() - more, split.train.end());
  return games;
}

/// The candidate with the lowest NLL on `games`, which tells neighbouring levels apart with far fewer
/// positions than accuracy does. Each is scored until it is clearly behind, on at most 400 games.
template <Backend B, LoadablePolicy Model = Maia<B>>
io::Path choose_base(B& device, std::span<const io::Path> candidates,
                     std::span<const chess::PlayedGame> games, const OnProgress& progress = {}) {
  if (candidates.size() == 1) return candidates[0];
  constexpr Index most = 400;
  const Index work = std::ssize(candidates) * std::min(std::ssize(games), most);
  Index done = 0;
  const RaceResult result = race(std::ssize(candidates), games, most, [&](const Heat& heat) {
    const Model model(device, io::load_weights(candidates[heat.candidate]));
    return evaluate_games(model, heat.games, default_min_ply, [&](const Progress& part) {
      done = heat.done + part.done * std::ssize(heat.games) / part.total;
      report(progress, {"choosing the base", done, work});
    });
  });
  require(result.positions > 0, "no validation game reaches ply ", default_min_ply,
          ", so there is nothing to choose a base on; name one model as the base");
  // A rank must not be cancelled alone.
  if (done < work && ranks_of(device).size() == 1) report(progress, {"choosing the base", work, work});
  return candidates[result.winner];
}

}  // namespace maniera
