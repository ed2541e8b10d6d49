// The training step of a style encoder.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "maniera/models/style.hpp"
#include "maniera/optim/gradient_sum.hpp"
#include "maniera/optim/muon.hpp"
#include "maniera/style/objective.hpp"
#include "maniera/train/prefetch.hpp"
#include "maniera/train/running_loss.hpp"

namespace maniera::style {

/// The state of a run, advanced a step at a time. The players must outlive it. A recipe's `muon` takes a Muon
/// as the Stepper.
template <Backend B, class Stepper = Optimizer<B>>
class Trainer {
 public:
  Trainer(B& device, const StyleConfig& config, const Recipe& recipe, const TrainingPlayers& players,
          std::uint64_t seed)
      : config_(config),
        recipe_(recipe),
        sampler_(players, recipe, config.window, seed),
        parameters_(device),
        network_({parameters_}, config),
        objective_({parameters_, loss_prefix}, recipe, config.embedding, players.count),
        optimizer_((parameters_.initialise(seed), make_optimizer())),
        gradient_sum_(parameters_),
        tape_(device),
        loss_tape_(device),
        loss_(device) {}

  /// Before the first step: these tensors replace the random ones of their names.
  void start_from(const Weights& some) {
    Weights all = parameters_.to_weights();
    all.source = some.source;
    for (const auto& [name, tensor] : some.tensors) all.tensors[name] = tensor;
    parameters_.load(all);
  }

  /// It does not wait for the device.
  void step() {
    const MemoryAdvice advice(advice_);
    const Index games = recipe_.players * recipe_.games;
    const Ranks::Part own = part_of(games);
    // In several passes a step is long enough for the host to keep up.
    if (tape_.device().is_asynchronous() && own.end - own.begin <= games_at_once(games)) {
      if (!ahead_) ahead_.emplace(Drawn{}, 1, 1);
      const Drawn& drawn = ahead_->take(optimizer_.steps_taken(), [&](Index number) {
        return [this, own, batch = sampler_.draw(number)](Drawn& item) {
          fill(item.input, item.batch = batch, own.begin, own.end);
        };
      });
      backward(drawn.batch, &drawn.input);
    } else {
      backward(sampler_.draw(optimizer_.steps_taken()));
    }
    parameters_.update_statistics(0.9);
    optimizer_.step();
    loss_.end_step();
  }

  /// The mean loss since the last call. It fails if training has diverged.
  double take_loss() { return loss_.take(optimizer_.steps_taken()); }

  /// Leaves the gradient of the whole batch's loss in the parameters', which must be zero.
  ///
  /// The loss couples all the games, so neither groups nor ranks can simply be accumulated. A first pass
  /// gathers all the vectors, the loss gives their gradients, and those go back through the network. To
  /// recompute, that is a second pass, group by group; batch norm never looks beyond a group, so both passes
  /// see the same values.
  void backward(const Batch& batch) { backward(batch, nullptr); }

  [[nodiscard]] const BatchSampler& sampler() const { return sampler_; }
  [[nodiscard]] const StyleNetwork<B>& network() const { return network_; }
  Parameters<B>& parameters() { return parameters_; }
  Stepper& optimizer() { return optimizer_; }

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

  /// Of one pass: its windows, and the moves at which batch norm's groups begin.
  struct Input {
    MoveWindows windows;
    std::vector<std::int32_t> groups;
  };
  struct Drawn {
    Batch batch;
    Input input;
  };

  Stepper make_optimizer() {
    if constexpr (std::same_as<Stepper, Muon<B>>) {
      return {parameters_, recipe_.optimizer(),
              [](const Parameter<B>& entry) { return !entry.name.starts_with(loss_prefix); }};
    } else {
      precondition(!recipe_.muon, "this recipe needs a Trainer<B, Muon<B>>");
      return {parameters_, recipe_.optimizer()};
    }
  }

  /// `ready` is the input of the only pass, if another thread has made it.
  void backward(const Batch& batch, const Input* ready) {
    B& device = tape_.device();
    const Index games = std::ssize(batch.windows);
    const Index width = config_.embedding;
    const Ranks::Part own = part_of(games);
    const Index begin = own.begin, end = own.end;
    const Index at_once = games_at_once(games);
    order_.clear();
    for (Index place = 0; place < games; ++place) order_.push_back(batch.windows[window_at(place)]);

    loss_tape_.reset();
    T* vectors = loss_tape_.allocate(2 * games * width);
    T* gradients = vectors + games * width;
    device.run(op::Fill<T>{2 * games * width, 0, vectors});
    const auto encode_from = [&](Index first, bool record_statistics) {
      if (ready == nullptr) fill(input_, batch, first, std::min(first + at_once, end));
      return encode(ready != nullptr ? *ready : input_, record_statistics);
    };
    Var<B> part;
    for (Index first = begin; first < end; first += at_once) {
      part = encode_from(first, true);
      device.run(op::Combine<T>{.size = part.size(), .a = part.data(), .y = vectors + first * width});
    }
    // Each rank has zeros for the others' vectors, so a sum gathers them.
    sum_over_ranks(device, vectors, games * width);
    differentiate_loss(batch, vectors, gradients, begin, end);
    for (Index first = begin; first < end; first += at_once) {
      if (end - begin > at_once) part = encode_from(first, false);
      tape_.backward(part, gradients + first * width,
                     first + at_once >= end ? gradient_sum_.overlap() : nullptr);
    }
    gradient_sum_.finish();
  }

  [[nodiscard]] Ranks::Part part_of(Index games) const {
    return ranks_of(tape_.device()).part_of(games, config_.channels > 0 ? group_games() : 1);
  }

  [[nodiscard]] Index group_games() const { return recipe_.norm_players * recipe_.games; }

  /// To recompute: one group, or on a GPU as many as its memory suits.
  [[nodiscard]] Index games_at_once(Index games) const {
    if (!recipe_.recompute || config_.channels == 0) return games;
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

  /// Puts vectors back in the batch's order.
  [[nodiscard]] Var<B> by_player(const Var<B>& vectors) const {
    if (!mixes()) return vectors;
    std::vector<std::int32_t> places(vectors.shape()[0]);
    for (std::int32_t place = 0; place < std::ssize(places); ++place) places[window_at(place)] = place;
    return gather(vectors, places, 0);
  }

  /// Fills the gradients of the vectors in the places [begin, end), and those of the loss's own parameters.
  void differentiate_loss(const Batch& batch, T* vectors, T* gradients, Index begin, Index end) {
    const Index width = config_.embedding;
    const auto rows = [&](Index first, Index last) {
      return loss_tape_.parameter({vectors + first * width, {last - first, width}},
                                  gradients + first * width);
    };
    const Var<B> coupled = objective_.of_players(by_player(rows(0, std::ssize(order_))), batch);
    const Var<B> openings =
        objective_.has_openings() && begin < end
            ? objective_.of_openings(rows(begin, end), std::span(order_).subspan(begin, end - begin))
            : Var<B>();
    loss_tape_.backward(coupled);
    // Every rank has computed the same, and it must count once.
    if (ranks_of(tape_.device()).is_first()) {
      loss_.add(coupled);
    } else {
      for (const Parameter<B>& entry : parameters_.entries()) {
        if (entry.name.starts_with(loss_prefix))
          tape_.device().run(op::Fill<T>{entry.tensor.size(), 0, entry.gradient});
      }
    }
    if (!openings) return;
    loss_tape_.backward(openings);
    loss_.add(openings);
  }

  /// With the games in the places [first, last), which are whole groups if there is a batch norm.
  void fill(Input& input, const Batch& batch, Index first, Index last) const {
    input.windows.clear();
    input.groups.clear();
    for (Index i = first; i < last; ++i) {
      if ((i - first) % group_games() == 0) input.groups.push_back(input.windows.offsets.back());
      const Batch::Window& window = batch.windows[window_at(i)];
      input.windows.add(*window.game, window.first, config_.window);
    }
    input.groups.push_back(input.windows.offsets.back());
  }

  Var<B> encode(const Input& input, bool record_statistics) {
    const double weight = 1 / static_cast<double>(ceil_div(recipe_.players, recipe_.norm_players));
    tape_.reset();
    return network_(tape_, input.windows,
                    {make_segments(tape_, input.groups), record_statistics ? weight : 0});
  }

  StyleConfig config_;
  Recipe recipe_;
  BatchSampler sampler_;
  Parameters<B> parameters_;
  StyleNetwork<B> network_;
  Objective<B> objective_;
  Stepper optimizer_;
  GradientSum<B> gradient_sum_;
  Tape<B> tape_, loss_tape_;
  RunningLoss<B> loss_;
  std::string advice_ = concat("lower the batch size (", Setting{"players"}, ", now ", recipe_.players,
                               ", or ", Setting{"games"}, ", now ", recipe_.games, ")");
  /// The batch's windows in the order in which they are encoded.
  std::vector<Batch::Window> order_;
  Input input_;
  /// Last, since its thread reads the rest.
  std::optional<Prefetch<Drawn>> ahead_;
};

}  // namespace maniera::style
