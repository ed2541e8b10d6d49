// From files of games to a saved Go network, or to a network's scores. Each job is one call.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "maniera/alphago/game_files.hpp"
#include "maniera/alphago/train.hpp"
#include "maniera/train/run_files.hpp"

namespace maniera::alphago {

struct Evaluation {
  Index games = 0;
  Score score;
};

/// With a `part`, only the games that fall into it. It holds one game at a time.
template <Backend B>
Evaluation evaluate_files(const GoNetwork<B>& network, const GameFiles& files, std::optional<Part> part = {},
                          int symmetries = 1, const OnNote& note = {}) {
  Evaluation result;
  Predictor predictor(network, symmetries);
  Index used = 0, others = 0;
  files.read(note, [&](const SeatedGame& seated) {
    const bool fits = network.config().takes_size(seated.game.size);
    ++(fits ? used : others);
    if (!fits || (part && part_of(seated.game) != *part)) return;
    ++result.games;
    result.score += score_game(predictor, seated);
  });
  tell_other_sizes(note, network.config().size, used, others);
  require(result.score.moves.positions > 0, "there are no moves to score",
          part ? " among the " + name(*part) + " games" : "");
  return result;
}

struct TrainOptions {
  /// A network to fine-tune. Without one, `config` is trained from random weights.
  io::Path base{};
  GoConfig config{};
  /// Of the boards to learn from. By default it is the commonest, unless the base takes only one.
  std::optional<Index> size{};
  RecipeOverrides overrides{};
  std::uint64_t seed = 0;
  io::Precision storage = io::Precision::single;
  RunSettings run{};
};

struct TrainReport {
  /// Of the training part.
  Index games = 0, positions = 0;
  Index steps = 0, resumed_steps = 0;
  Metrics last{};
  /// After fine-tuning: on the test games, beside the base.
  std::optional<Gain> gain{};
};

namespace detail {

/// Of the held-out games it keeps only as many as are worth scoring.
struct SplitGames {
  Corpus train;
  std::vector<SeatedGame> validation, test;
  Index count = 0;

  explicit SplitGames(const io::Path& folder) : train(folder) {}

  void add(SeatedGame&& seated) {
    ++count;
    const Part part = part_of(seated.game);
    if (part == Part::train) train.add(seated);
    if (part == Part::validation && validation.size() < 100)
      validation.push_back(std::move(seated));
    else if (part == Part::test && test.size() < 500)
      test.push_back(std::move(seated));
  }
};

inline Metadata identity_of(const TrainOptions& options, const Weights& start, const Corpus& corpus) {
  const auto& [steps, batch_size, rate] = options.overrides;
  Metadata identity = options.run.described_as.value_or(Metadata{
      {"the recipe", concat(steps.value_or(0), ' ', batch_size.value_or(0), ' ', rate.value_or(0))}});
  identity["the data"] = concat(count_of(corpus.games(), "game"), ' ', short_digest(corpus.digest()));
  std::uint64_t digest = hash(options.seed);
  for (const auto& [name, tensor] : start.tensors) {
    for (const float value : tensor.values) digest = hash(digest, std::bit_cast<std::uint32_t>(value));
  }
  identity["the starting weights"] = short_digest(digest);
  return identity;
}

}  // namespace detail

/// Learns from the training part of the games, with checkpoints beside `out`, and saves the network there.
template <Backend B>
TrainReport train_on_files(B& device, const GameFiles& files, const io::Path& out,
                           const TrainOptions& options, Supervision supervision = {}) {
  Ranks& ranks = ranks_of(device);
  const bool tunes = !options.base.empty();
  std::vector<io::Path> inputs = io::game_files(files.paths, io::go_files);
  if (tunes) inputs.push_back(options.base);
  check_run_files(out, options.run, inputs, ranks, io::check_output_spares_games);
  const io::OutputLock lock(out, ranks);
  const Weights base = tunes ? io::load_safetensors(options.base) : Weights{};
  GoConfig config = tunes ? GoConfig::of(base) : options.config;

  std::map<Index, detail::SplitGames> by_size;
  Index count = 0;
  const auto of_size = [&](Index size) -> detail::SplitGames& {
    return by_size.try_emplace(size, absolute(out).parent_path()).first->second;
  };
  files.read(supervision.note, [&](SeatedGame&& seated) {
    ++count;
    of_size(seated.game.size).add(std::move(seated));
  });
  const Index commonest =
      std::ranges::max_element(by_size, {}, [](const auto& each) { return each.second.count; })->first;
  const Index size = options.size.value_or(!tunes || config.takes_size(commonest) ? commonest : config.size);
  detail::SplitGames& games = of_size(config.size = size);
  tell_other_sizes(supervision.note, size, games.count, count - games.count);
  const Index positions = games.train.positions();
  require(positions > 0, "there are no moves to train on: the few games are all held out, or have none");
  const PolicyRecipe recipe = tunes ? personal(positions, options.overrides)
                                    : from_scratch(config.preset, positions, options.overrides);
  // Measuring a short run should not take longer than the run.
  games.validation.resize(
      std::min<Index>(std::ssize(games.validation), 5 + recipe.steps * recipe.batch_size / 20'000));

  GoNetwork<B> network = tunes ? GoNetwork<B>(device, base) : GoNetwork<B>(device, config, options.seed);
  Checkpoints checkpoints =
      open_checkpoints(device, out, detail::identity_of(options, network.to_weights(), games.train),
                       options.run, supervision.note);
  TrainReport report{games.train.games(), positions, recipe.steps, checkpoints.resumed_steps()};
  tell(supervision.note, "training on ", count_of(positions, "position"), " of ",
       count_of(report.games, "game"), ": ", count_of(recipe.steps, "step"), " of ", recipe.batch_size);
  const std::vector<MoveMatching> before =
      tunes ? evaluate_games(network, games.test) : std::vector<MoveMatching>();
  std::string curve;
  supervision.checkpoints = &checkpoints;
  supervision.measured = [&, listener = supervision.measured](const Metrics& now) {
    append_to_curve(curve, report.last = now);
    if (listener) listener(now);
  };
  train(network, games.train, games.validation, recipe, options.seed, supervision);
  if (total(before).positions > 0) report.gain = gain_over_games(before, evaluate_games(network, games.test));

  Weights weights = network.to_weights();
  weights.metadata.insert({{"steps", format_number(recipe.steps)},
                           {"batch_size", format_number(recipe.batch_size)},
                           {"curve", curve}});
  if (const int until = files.selection.until; until > 0 && !tunes)
    weights.metadata["until"] = format_number(until);
  if (ranks.is_first()) io::save_safetensors(out, weights, options.storage);
  checkpoints.remove();
  return report;
}

}  // namespace maniera::alphago
