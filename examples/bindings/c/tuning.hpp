// What the jobs on files and those in memory share: games, a recipe and its report.
#pragma once

#include "boundary.hpp"
#include "maniera/io/player_games.hpp"
#include "maniera/maia/tune_report.hpp"

namespace maniera::c {

struct Games : chess::Player {
  using Handle = maniera_games;
  static constexpr const char* noun = "set of games";
};

template <class Inputs>
std::shared_ptr<Games> read_games(const Inputs& inputs, const char* player, const maniera_listeners* given) {
  precondition(!inputs.empty(), "there are no files of games to read");
  const Listeners listeners = listeners_of(given);
  std::vector<std::string> aliases;
  if (player != nullptr) aliases.emplace_back(player);
  return std::make_shared<Games>(
      Games{io::read_player_aloud(inputs, aliases, {.progress = listeners.progress}, listeners.note)});
}

inline TuneOptions tuning_of(const maniera_recipe& recipe) {
  require(recipe.steps >= 0 && recipe.batch_size >= 0 && recipe.rate >= 0 && std::isfinite(recipe.rate),
          "the steps, the batch size and the rate must be positive");
  TuneOptions options;
  options.selection.seed = recipe.seed;
  options.selection.future = recipe.tests_on_latest != 0;
  if (recipe.steps > 0) options.overrides.steps = recipe.steps;
  if (recipe.batch_size > 0) options.overrides.batch_size = recipe.batch_size;
  if (recipe.rate > 0) options.overrides.rate = recipe.rate;
  return options;
}

inline maniera_report report_of(const TuneReport& report) {
  const Gain gain = report.gain();
  const auto size = [](Index count) { return static_cast<std::size_t>(count); };
  return {.base = {gain.before.accuracy(), gain.before.nll()},
          .personal = {gain.after.accuracy(), gain.after.nll()},
          .gain_low = gain.accuracy.low,
          .gain_high = gain.accuracy.high,
          .train_games = size(report.train_games),
          .validation_games = size(report.validation_games),
          .test_games = size(report.test_games),
          .test_positions = size(gain.before.positions),
          .steps = size(report.steps)};
}

}  // namespace maniera::c
