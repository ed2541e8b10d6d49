// Steps to profile and to time, on random weights and simulated games.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "maniera/alphago/train.hpp"
#include "maniera/chess/simulate.hpp"
#include "maniera/go/simulate.hpp"
#include "maniera/maia/finetune.hpp"
#include "maniera/maia/predict.hpp"
#include "maniera/models/maia3.hpp"
#include "maniera/profile/workload.hpp"
#include "maniera/style/trainer.hpp"

namespace maniera::profile {

inline constexpr std::array workload_names{"maia-train",    "maia-finetune", "maia-predict", "maia3-finetune",
                                           "maia3-predict", "style-small",   "style-paper",  "go-train"};

namespace detail {

template <class Model, class Config, Backend B>
Workload maia_training(B& device, bool paper, Index batch) {
  struct State {
    std::vector<chess::PlayedGame> games;
    Model model;
    FinetuneRecipe recipe;
    Finetuner<B, Model> run{model, games, recipe, 0};
  };
  const RecipeOverrides overrides{.steps = 1'000'000, .batch_size = batch};
  const std::shared_ptr<State> state(
      new State{chess::simulated_games(200, 80, 0),
                {device, Config{}, 0},
                paper ? FinetuneRecipe::paper(overrides) : FinetuneRecipe::one_pass({}, overrides)});
  return {[state] { state->run.step(); }, batch};
}

/// From histories to probabilities of the legal moves.
template <class Model, class Config, Backend B>
Workload maia_prediction(B& device, Index batch) {
  struct State {
    Model model;
    Predictor<B, Model> predictor{model};
    std::vector<chess::History> positions{};
  };
  const std::shared_ptr<State> state(new State{{device, Config{}, 0}});
  for (const chess::PlayedGame& game : chess::simulated_games(batch, 40, 0))
    state->positions.emplace_back().replay(game, game.plies());
  return {[state] {
            for (const chess::History& position : state->positions) state->predictor.add(position);
            state->predictor.run();
          },
          batch};
}

template <Backend B>
Workload style_training(B& device, const StyleConfig& config, style::Recipe recipe, Index batch) {
  recipe.players = recipe.norm_players = std::max<Index>(2, batch / recipe.games);
  struct State {
    std::vector<chess::Player> players;
    std::optional<style::Trainer<B>> run{};
  };
  const std::shared_ptr<State> state(
      new State{chess::simulated_players(std::max<Index>(120, recipe.players), recipe.games, 80)});
  state->run.emplace(device, config, recipe, state->players, 0);
  return {[state] { state->run->step(); }, recipe.players * recipe.games};
}

template <Backend B>
Workload go_training(B& device, Index batch) {
  struct State {
    GoNetwork<B> network;
    PolicyRecipe recipe;
    alphago::Corpus corpus{std::filesystem::temp_directory_path()};
    alphago::Trainer<B> run{network, corpus, recipe, 0};
  };
  const std::shared_ptr<State> state(
      new State{{device, GoConfig{}, 0}, alphago::from_scratch(GoPreset::residual, 0, {1'000'000, batch})});
  for (std::uint64_t seed = 0; seed < 100; ++seed) state->corpus.add({go::simulated_game(19, 220, seed)});
  return {[state] { state->run.step(); }, batch};
}

}  // namespace detail

/// The device must outlive it. `style-paper` is the paper's network on a batch that needs no recomputing.
template <Backend B>
Workload make_workload(B& device, std::string_view name, std::optional<Index> batch = {}) {
  if (name == "maia-train")
    return detail::maia_training<Maia<B>, MaiaConfig>(device, true, batch.value_or(256));
  if (name == "maia-finetune")
    return detail::maia_training<Maia<B>, MaiaConfig>(device, false, batch.value_or(128));
  if (name == "maia-predict")
    return detail::maia_prediction<Maia<B>, MaiaConfig>(device, batch.value_or(256));
  if (name == "maia3-finetune")
    return detail::maia_training<Maia3<B>, Maia3Config>(device, false, batch.value_or(64));
  if (name == "maia3-predict")
    return detail::maia_prediction<Maia3<B>, Maia3Config>(device, batch.value_or(64));
  if (name == "go-train") return detail::go_training(device, batch.value_or(128));
  if (name == "style-small")
    return detail::style_training(device, StyleConfig::small(), style::Recipe::small(), batch.value_or(256));
  require(name == "style-paper", "there is no workload ", in_quotes(name));
  return detail::style_training(device, StyleConfig::paper(), {.games = 5, .recompute = false},
                                batch.value_or(20));
}

}  // namespace maniera::profile
