// Picks the model to start fine-tuning from.
#pragma once

#include <span>
#include <vector>

#include "maniera/io/model_file.hpp"
#include "maniera/maia/dataset.hpp"
#include "maniera/maia/evaluate.hpp"

namespace maniera {

/// The validation games, and if they are few, training games too: a general model has seen neither.
inline std::vector<chess::PlayedGame> games_for_base(const Split& split) {
  std::vector<chess::PlayedGame> games = split.validation;
  const Index more = std::clamp<Index>(150 - std::ssize(games), 0, std::ssize(split.train));
  games.insert(games.end(), split.train.end() - more, split.train.end());
  return games;
}

/// The candidate with the lowest NLL on `games`, which tells neighbouring levels apart with far fewer
/// positions than accuracy does. Beyond 400 games, an even sample of them is used.
template <Backend B, LoadablePolicy Model = Maia<B>>
io::Path choose_base(B& device, std::span<const io::Path> candidates,
                     std::span<const chess::PlayedGame> games, const OnProgress& progress = {}) {
  if (candidates.size() == 1) return candidates[0];
  std::vector<chess::PlayedGame> sample;
  const Index count = std::min<Index>(std::ssize(games), 400);
  sample.reserve(count);
  for (Index i = 0; i < count; ++i) sample.push_back(games[i * std::ssize(games) / count]);

  std::vector<double> losses;
  for (const io::Path& candidate : candidates) {
    const Model model(device, io::load_weights(candidate));
    const MoveMatching score =
        total(evaluate_games(model, sample, default_min_ply, [&](const Progress& part) {
          report(progress, {"choosing the base", std::ssize(losses) * count + part.done * count / part.total,
                            std::ssize(candidates) * count});
        }));
    require(score.positions > 0, "no validation game reaches ply ", default_min_ply,
            ", so there is nothing to choose a base on; name one model as the base");
    losses.push_back(score.nll());
  }
  return candidates[std::ranges::min_element(losses) - losses.begin()];
}

}  // namespace maniera
