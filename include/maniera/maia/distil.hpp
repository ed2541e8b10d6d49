// Teaches a personal model's network what it would answer together with its teacher, so that it can do
// without.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "maniera/io/safetensors.hpp"
#include "maniera/maia/game_session.hpp"
#include "maniera/maia/personalise.hpp"
#include "maniera/maia/provenance.hpp"

namespace maniera {

struct DistilOptions {
  /// Games that the base plays against itself, for positions beyond the player's.
  Index other_games = 500;
  /// Where the teacher's answers in those are kept, since they are the same for every player. Empty for
  /// nowhere.
  io::Path cache{};
};

namespace detail {

/// Positions with a probability for every move as their target.
template <class Encoding>
struct SoftBatch : PolicyBatch<Encoding> {
  std::vector<float> targets{};

  template <Backend B>
  [[nodiscard]] Var<B> policy_loss(const Var<B>& logits) const {
    std::vector<ScalarOf<B>> illegal(this->legal.size());
    std::ranges::transform(this->legal, illegal.begin(),
                           [](std::uint8_t is_legal) { return is_legal != 0 ? 0.0F : -1e4F; });
    Tape<B>& tape = logits.tape();
    return cross_entropy(logits + tape.input(logits.shape(), illegal),
                         tape.input(logits.shape(), {targets.begin(), targets.end()}));
  }
};

inline std::vector<MovePlace> all_move_places(std::span<const chess::PlayedGame> games) {
  std::vector<MovePlace> places;
  for (Index game = 0; game < std::ssize(games); ++game) {
    for (Index ply = 0; ply < games[game].plies(); ++ply) places.push_back({game, ply});
  }
  return places;
}

/// For both sides' positions in turn, each legal move's in the order of chess::legal_moves().
template <Policy Model>
std::vector<float> log_probabilities(const Model& model, std::span<const chess::PlayedGame> games,
                                     const OnProgress& progress) {
  std::vector<float> all;
  for_each_prediction(
      model, games, all_move_places(games), progress,
      [&](MovePlace, const chess::Board& board, const Prediction& prediction, const MoveProbability&) {
        for (const chess::Move move : chess::legal_moves(board))
          all.push_back(static_cast<float>(
              std::ranges::find(prediction.policy, move, &MoveProbability::move)->log_probability));
      });
  return all;
}

template <Policy Model>
std::vector<chess::PlayedGame> self_played(const Model& model, Index count) {
  constexpr Index longest = 80;
  std::vector<chess::PlayedGame> games(count);
  for (std::uint64_t seed = 0; chess::PlayedGame & game : games) {
    GameSession session(model, {.seed = seed++});
    while (session.ending() == chess::Ending::none && session.history().plies() < longest)
      session.play(session.choose());
    game.moves.assign(session.moves().begin(), session.moves().end());
  }
  return games;
}

/// Rounded as the cache holds them. A file that cannot be read is made again.
template <Backend B, LoadablePolicy Model>
std::vector<float> cached_answers(B& device, const Weights& network, std::span<const chess::PlayedGame> games,
                                  const io::Path& cache, const Listeners& listeners) {
  const io::Path file = cache / concat(checksum_of_values(network), '-', std::hex, digest(games), ".answers");
  Weights answers;
  if (!cache.empty() && !catch_error([&] { answers = io::load_safetensors(file); }) &&
      answers.tensors.contains("answers"))
    return answers.tensors.at("answers").values;
  const std::vector<float> exact = log_probabilities(Model(device, network), games, listeners.progress);
  answers.metadata = {{"kind", "teacher's answers"}};
  answers.tensors["answers"] =
      io::decode(io::encode({{1, std::ssize(exact)}, exact}, io::Precision::half), network.source);
  const std::optional<Error> error = catch_error([&] {
    if (cache.empty() || !ranks_of(device).is_first()) return;
    io::make_folder(cache);
    io::save_safetensors(file, answers, io::Precision::half);
  });
  if (error) tell(listeners.note, "not cached: ", error->what());
  return answers.tensors.at("answers").values;
}

}  // namespace detail

/// The network of `personal`, trained toward its answers with its teacher, on both sides' positions in up to
/// 600 of `games` and on others. The first of a teacher's networks is the base.
template <Backend B, TunablePolicy Model = Maia<B>>
Weights distil(B& device, const Weights& personal, std::span<const chess::PlayedGame> games,
               const DistilOptions& options, std::uint64_t seed, const Supervision& supervision = {}) {
  using Encoding = typename Model::Encoding;
  const std::vector<std::string> teachers = persona::teachers_in(personal);
  precondition(!teachers.empty(), personal.source, " has no teacher to distil");
  const OnProgress progress = ranks_of(device).size() == 1 ? supervision.progress : nullptr;
  Model model(device, personal.without(persona::all));
  games = games.last(std::min<std::size_t>(games.size(), 600));
  std::vector<chess::PlayedGame> all =
      detail::self_played(Model(device, personal.part(teachers[0])), options.other_games);
  std::vector<float> logits = detail::log_probabilities(model, all, progress);
  for (const std::string& prefix : teachers) {
    const std::vector<float> answers = detail::cached_answers<B, Model>(
        device, personal.part(prefix), all, options.cache, {progress, supervision.note});
    require(answers.size() == logits.size(), "the answers in ", io::display(options.cache),
            " are damaged; delete them");
    const auto exponent = personal.number(prefix + "exponent", -1.0F, 1.0F);
    for (std::size_t i = 0; i < logits.size(); ++i) logits[i] += exponent * answers[i];
  }
  const std::vector<float> own =
      detail::log_probabilities(Model(device, personal.without(persona::book)), games, progress);
  logits.insert(logits.end(), own.begin(), own.end());
  all.insert(all.end(), games.begin(), games.end());

  const std::vector<MovePlace> places = detail::all_move_places(all);
  std::vector<Index> starts{0};
  chess::History history;
  for (const auto [game, ply] : places) {
    history.replay(all[game], ply);
    starts.push_back(starts.back() + chess::legal_moves(history.board()).size());
  }
  const auto sample = [&](detail::SoftBatch<Encoding>& batch, Index first, Index count) {
    batch.clear();
    batch.targets.assign(count * Encoding::moves, 0);
    for (Index row = 0; row < count; ++row) {
      const Index number = shuffled_index((first + row) % std::ssize(places), std::ssize(places), seed);
      const auto [game, ply] = places[number];
      history.replay(all[game], ply);
      batch.add(history, all[game].moves[ply], chess::Result::unknown);
      const std::vector<double> wanted(logits.begin() + starts[number], logits.begin() + starts[number + 1]);
      const double log_sum = log_sum_exp(wanted);
      for (auto logit = wanted.begin(); const chess::Move move : chess::legal_moves(history.board()))
        batch.targets[row * Encoding::moves + Encoding::index(history.board(), move)] =
            static_cast<float>(std::exp(*logit++ - log_sum));
    }
  };
  const Index steps = ceil_div(std::ssize(places), 128);
  const PolicyRecipe recipe{.steps = steps,
                            .batch_size = 128,
                            .optimizer = {.rate = warmup_then_linear(1e-4, steps)},
                            .mask_illegal_moves = true};
  PolicyTrainer<B, Model, detail::SoftBatch<Encoding>> trainer(model, sample, recipe);
  run_training(trainer, {steps}, supervision);
  // Most of the change only fits the positions that it was shown.
  return blend_weights(personal, model.to_weights(), 0.35);
}

}  // namespace maniera
