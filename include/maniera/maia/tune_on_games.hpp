// The short way from a player's games and a base in memory to their personal model.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "maniera/maia/tune.hpp"

namespace maniera {

struct TunedModel {
  Weights weights;
  /// On the test games, from ply 10 on.
  MoveMatching base, personal;
};

/// As tune(), from games that are not yet split. The model records its base by `base.source`, if that is a
/// file's name.
template <Backend B, TunableChoice Model = Maia<B>>
Tuned tune_in_memory(B& device, const Weights& base, std::vector<chess::PlayedGame> games,
                     const TuneOptions& options, const Listeners& listeners = {}) {
  const io::Path file = io::Path(base.source).filename();
  const Split split = options.split(std::move(games));
  return visit_network_type<Model>(base, [&]<class Network>(std::type_identity<Network>) {
    return tune<B, Network>(device, base, file.has_extension() ? file.string() : "", split, options,
                            {.progress = listeners.progress, .note = listeners.note});
  });
}

/// By the default recipe, and without training again on the held-out games. The weights record the split, so
/// the test games can be found again.
template <Backend B, TunablePolicy Model = Maia<B>>
TunedModel tune_on_games(B& device, const Weights& base, std::vector<chess::PlayedGame> games,
                         std::uint64_t seed = 0, const OnProgress& progress = {}) {
  const TuneOptions options{.learn_from = TuneOptions::train, .selection = {.seed = seed}};
  auto [weights, report] = tune_in_memory<B, Model>(device, base, std::move(games), options, {progress});
  return {std::move(weights), total(report.before.from_min_ply), total(report.after.from_min_ply)};
}

}  // namespace maniera
