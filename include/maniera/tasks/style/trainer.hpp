// The training step of a style encoder.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <vector>

#include "maniera/models/style.hpp"
#include "maniera/nn/ge2e.hpp"
#include "maniera/tasks/running_loss.hpp"
#include "maniera/tasks/style/recipe.hpp"

namespace maniera::style {

/// What a batch asks for. It is a pure function of the seed and the step.
struct Batch {
  struct Window {
    const chess::PlayedGame* game;
    Index first;
  };
  /// Indices into the training set.
  std::vector<std::int32_t> players;
  /// Player by player.
  std::vector<Window> windows;
};

class BatchSampler {
 public:
  BatchSampler(std::span<const chess::Player> players, const Recipe& recipe, Index window, std::uint64_t seed)
      : recipe_(recipe), window_(window), seed_(seed) {
    require(recipe.players >= 2 && recipe.games >= 2 && recipe.norm_players >= 1,
            "a batch needs at least 2 players with 2 games each");
    require(std::ssize(players) >= recipe.players, "a batch of ", recipe.players,
            " players needs as many to train on, and there are ", players.size());
    for (const chess::Player& player : players) {
      std::vector<const chess::PlayedGame*>& games = longest_first_.emplace_back();
      for (const chess::PlayedGame& game : player.games) {
        if (game.own_moves() > 0) games.push_back(&game);
      }
      require(std::ssize(games) >= recipe.games, "too few games: ", in_quotes(player.name), " has ",
              games.size(), " to train on, and a batch takes ", recipe.games);
      std::ranges::stable_sort(games, std::greater(), &chess::PlayedGame::own_moves);
    }
  }

  [[nodiscard]] Batch draw(Index step) const {
    Random random(seed_, step);
    Batch batch;
    for (const Index player : random.choose(recipe_.players, std::ssize(longest_first_))) {
      batch.players.push_back(static_cast<std::int32_t>(player));
      const std::vector<const chess::PlayedGame*>& games = longest_first_[player];
      const std::vector<Index>& starts = recipe_.window_starts;
      // No later than enough of this player's games last.
      const Index start = starts.empty() ? 0
                                         : std::min(starts[random.below(std::ssize(starts))],
                                                    games[recipe_.games - 1]->own_moves() - 1);
      const auto end =
          std::ranges::partition_point(games, [=](const auto* game) { return game->own_moves() > start; });
      for (const Index number : random.choose(recipe_.games, end - games.begin())) {
        const Index slack = std::max<Index>(0, games[number]->own_moves() - window_);
        batch.windows.push_back({games[number], starts.empty() ? random.below(slack + 1) : start});
      }
    }
    return batch;
  }

 private:
  Recipe recipe_;
  Index window_;
  std::uint64_t seed_;
  std::vector<std::vector<const chess::PlayedGame*>> longest_first_;
};

/// From a batch's vectors to its loss. Its parameters are not saved with the encoder.
template <Backend B>
class Objective {
 public:
  Objective(const Scope<B>& scope, const Recipe& recipe, Index embedding, Index players) : recipe_(recipe) {
    if (recipe.loss == Recipe::ge2e) {
      ge2e_.emplace(scope);
    } else {
      player_vectors_.emplace(scope / "players", embedding, players, Bias::no);
    }
    if (recipe.opening_weight > 0)
      openings_.emplace(scope / "openings", embedding, std::ssize(opening_moves) * opening_classes);
  }

  /// vectors: [players * games, embedding].
  Var<B> operator()(const Var<B>& vectors, const Batch& batch) {
    const Index games = vectors.shape()[0];
    const Index width = vectors.shape()[1];
    Var<B> loss;
    if (ge2e_) loss = (*ge2e_)(vectors.reshaped({recipe_.players, recipe_.games, width}));
    if (player_vectors_) {
      const Var<B> means = unit_rows(segment_mean(vectors, Segments::uniform(games, recipe_.games)));
      loss = cross_entropy((*player_vectors_)(10 * means), batch.players);
    }
    if (!openings_) return loss;
    const Var<B> logits = (*openings_)(std::sqrt(width) * vectors);
    return loss + recipe_.opening_weight *
                      cross_entropy(logits.reshaped({games * std::ssize(opening_moves), opening_classes}),
                                    opening_labels(batch));
  }

 private:
  /// A game's opening is the positions after these own moves, each hashed to one of so many classes.
  static constexpr std::array<Index, 4> opening_moves{1, 3, 5, 8};
  static constexpr Index opening_classes = 1024;

  static std::vector<std::int32_t> opening_labels(const Batch& batch) {
    std::vector<std::int32_t> labels;
    for (const auto& [game, first] : batch.windows) {
      chess::Board board = game->start();
      for (Index ply = 0; const Index move : opening_moves) {
        for (; ply <= game->ply_of_own_move(move) && ply < game->plies(); ++ply) board.play(game->moves[ply]);
        labels.push_back(static_cast<std::int32_t>(board.key() % opening_classes));
      }
    }
    return labels;
  }

  Recipe recipe_;
  std::optional<Ge2eLoss<B>> ge2e_;
  std::optional<Linear<B>> player_vectors_, openings_;
};

/// The state of a run, advanced a step at a time. The players must outlive it.
template <Backend B>
class Trainer {
 public:
  Trainer(B& device, const StyleConfig& config, const Recipe& recipe, std::span<const chess::Player> players,
          std::uint64_t seed)
      : config_(config),
        recipe_(recipe),
        sampler_(players, recipe, config.window, seed),
        parameters_(device),
        network_({parameters_}, config),
        objective_({parameters_, loss_prefix}, recipe, config.embedding, std::ssize(players)),
        optimizer_((parameters_.initialise(seed), parameters_), recipe.optimizer()),
        tape_(device),
        loss_tape_(device),
        loss_(device) {}

  /// It does not wait for the device.
  void step() {
    const MemoryAdvice advice(advice_);
    backward(sampler_.draw(optimizer_.steps_taken()));
    optimizer_.step();
    parameters_.update_statistics(0.9);
  }

  /// The mean loss since the last call. It fails if training has diverged.
  double take_loss() { return loss_.take(optimizer_.steps_taken()); }

  /// Adds the gradient of the whole batch's loss to the parameters'.
  ///
  /// The loss couples all the games, so groups cannot simply be accumulated. To recompute, a first pass keeps
  /// only each group's vectors, the loss gives their gradients, and a second pass carries those through the
  /// network group by group. Batch norm never looks beyond a group, so both passes see the same values.
  void backward(const Batch& batch) {
    const Index games = std::ssize(batch.windows);
    const Index at_once = games_at_once();
    if (!recipe_.recompute || at_once >= games) {
      const Var<B> loss = objective_(by_player(encode(batch, 0, games, true)), batch);
      tape_.backward(loss);
      return loss_.add(loss);
    }
    const Index width = config_.embedding;
    B& device = tape_.device();
    loss_tape_.reset();
    T* vectors = loss_tape_.allocate(games * width);
    T* gradients = loss_tape_.allocate(games * width);
    device.run(op::Fill<T>{games * width, 0, gradients});
    for (Index first = 0; first < games; first += at_once) {
      const Var<B> part = encode(batch, first, std::min(first + at_once, games), true);
      device.run(op::Combine<T>{.size = part.size(), .a = part.data(), .y = vectors + first * width});
    }
    const Var<B> loss =
        objective_(by_player(loss_tape_.parameter({vectors, {games, width}}, gradients)), batch);
    loss_tape_.backward(loss);
    for (Index first = 0; first < games; first += at_once) {
      tape_.backward(encode(batch, first, std::min(first + at_once, games), false),
                     gradients + first * width);
    }
    loss_.add(loss);
  }

  [[nodiscard]] const BatchSampler& sampler() const { return sampler_; }
  [[nodiscard]] const StyleNetwork<B>& network() const { return network_; }
  Parameters<B>& parameters() { return parameters_; }

  /// The encoder alone: nothing that stands for a particular player leaves the run.
  [[nodiscard]] Weights encoder_weights() const {
    Weights weights = parameters_.to_weights();
    std::erase_if(weights.tensors, [](const auto& entry) { return entry.first.starts_with(loss_prefix); });
    config_.write_to(weights.metadata);
    return weights;
  }

 private:
  using T = ScalarOf<B>;
  static constexpr const char* loss_prefix = "loss.";

  [[nodiscard]] Index group_games() const { return recipe_.norm_players * recipe_.games; }

  /// One group, or on a GPU as many as its memory suits.
  [[nodiscard]] Index games_at_once() const {
    B& device = tape_.device();
    const Index groups =
        device.is_asynchronous() ? device.boards_at_once() / (group_games() * config_.window) : 1;
    return std::max<Index>(groups, 1) * group_games();
  }

  [[nodiscard]] bool mixes() const { return recipe_.mixed_groups && recipe_.norm_players < recipe_.players; }

  /// The batch's window that is encoded in this place.
  [[nodiscard]] Index window_at(Index place) const {
    return mixes() ? place % recipe_.players * recipe_.games + place / recipe_.players : place;
  }

  /// Puts vectors back in the batch's order, by a permutation matrix.
  [[nodiscard]] Var<B> by_player(const Var<B>& vectors) const {
    if (!mixes()) return vectors;
    const Index games = vectors.shape()[0];
    std::vector<T> permutation(games * games);
    for (Index place = 0; place < games; ++place) permutation[window_at(place) * games + place] = 1;
    return linear(vectors.tape().input({games, games}, permutation), vectors);
  }

  /// The vectors of the batch's games [first, last), which are whole groups.
  Var<B> encode(const Batch& batch, Index first, Index last, bool record_statistics) {
    windows_.clear();
    std::vector<std::int32_t> groups;
    for (Index i = first; i < last; ++i) {
      if (i % group_games() == 0) groups.push_back(windows_.offsets.back());
      const Batch::Window& window = batch.windows[window_at(i)];
      windows_.add(*window.game, window.first, config_.window);
    }
    groups.push_back(windows_.offsets.back());
    const double weight = 1 / static_cast<double>(ceil_div(recipe_.players, recipe_.norm_players));
    tape_.reset();
    return network_(tape_, windows_, {make_segments(tape_, groups), record_statistics ? weight : 0});
  }

  StyleConfig config_;
  Recipe recipe_;
  BatchSampler sampler_;
  Parameters<B> parameters_;
  StyleNetwork<B> network_;
  Objective<B> objective_;
  Optimizer<B> optimizer_;
  Tape<B> tape_, loss_tape_;
  RunningLoss<B> loss_;
  std::string advice_ = concat("lower the batch size (--players, now ", recipe_.players, ", or --games, now ",
                               recipe_.games, ")");
  MoveWindows windows_;
};

}  // namespace maniera::style
