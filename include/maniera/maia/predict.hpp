// A policy's answer for positions: a probability for each legal move, and for the result.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "maniera/chess/encoding.hpp"
#include "maniera/chess/moves.hpp"
#include "maniera/maia/policy.hpp"
#include "maniera/models/maia.hpp"

namespace maniera {

struct MoveProbability {
  chess::Move move;
  double log_probability;

  [[nodiscard]] double probability() const { return std::exp(log_probability); }
};

struct Prediction {
  /// Likeliest first; empty at mate and stalemate.
  std::vector<MoveProbability> policy;
  /// Win, draw and loss for the side to move.
  std::array<double, 3> wdl{};
};

/// The place of a move drawn in proportion to probability^(1 / temperature); 0 takes the likeliest. `policy`
/// has the likeliest first.
inline Index draw_move(std::span<const MoveProbability> policy, double temperature, Random& random) {
  require(!policy.empty(), "there is no legal move to choose");
  require(temperature >= 0, "the temperature must be 0 or more, not ", temperature);
  if (temperature == 0) return 0;
  const auto weight = [&](Index place) {
    return std::exp((policy[place].log_probability - policy[0].log_probability) / temperature);
  };
  double total = 0;
  for (Index place = 0; place < std::ssize(policy); ++place) total += weight(place);
  const double target = random.uniform() * total;
  Index place = 0;
  for (double sum = weight(0); sum < target && place + 1 < std::ssize(policy);) sum += weight(++place);
  return place;
}

/// log(sum(exp(values))), without overflow.
inline double log_sum_exp(std::span<const double> values) {
  const double largest = values.empty() ? 0 : std::ranges::max(values);
  double sum = 0;
  for (const double value : values) sum += std::exp(value - largest);
  return largest + std::log(sum);
}

/// Answers positions: one by calling it, or many in one pass with add() and then answer(). After a pass of
/// the largest size, neither allocates. A predictor is for one thread at a time; a model can have any number.
template <Backend B, Policy Model = Maia<B>>
class Predictor {
 public:
  /// Predictors on one Cpu take turns at it.
  explicit Predictor(const Model& model) : Predictor(model, model.device()) {}
  /// With a Cpu for each thread, they run side by side. `device` must be able to read the model's memory.
  Predictor(const Model& model, B& device) : model_(model), tape_(device, Gradients::off) {
    precondition(device.memory().allocate == model.device().memory().allocate,
                 "a predictor's device must be of the same kind as its model's");
  }

  /// Whether there are enough to keep the kernels busy.
  [[nodiscard]] bool is_full() const { return pending() >= (tape_.device().is_asynchronous() ? 1024 : 96); }

  void add(const chess::History& history) {
    Encoding::append(inputs_, history);
    boards_.push_back(history.board());
  }

  [[nodiscard]] Index pending() const { return std::ssize(boards_); }

  /// Answers the pending positions, in their order. The answers are valid until the next pass.
  std::span<const Prediction> answer() {
    if (boards_.empty()) return {};
    // Moved aside first, so that a pass that fails leaves nothing pending.
    asked_ = boards_;
    asked_inputs_ = inputs_;
    boards_.clear();
    inputs_.clear();
    tape_.reset();
    const Index count = std::ssize(asked_);
    while (answers_.size() < asked_.size()) answers_.emplace_back().policy.reserve(most_legal_moves);
    const op::Wanted legal = list_legal_moves();
    const auto output = forward(legal);
    precondition(output.policy.size() == count * Encoding::moves && output.value.size() == count * 3, "for ",
                 count, " positions and ", Index{Encoding::moves}, " moves, the model gave the policy ",
                 output.policy.shape(), " and the value ", output.value.shape());
    const ScalarOf<B>* policy = on_host(output.policy);
    const ScalarOf<B>* value = on_host(output.value);
    for (Index i = 0; i < count; ++i) {
      rank_moves(legal.of(i), policy + i * Encoding::moves, answers_[i].policy);
      std::array<double, 3>& wdl = answers_[i].wdl;
      std::copy_n(value + i * 3, 3, wdl.begin());
      const double log_sum = log_sum_exp(wdl);
      for (double& logit : wdl) logit = std::exp(logit - log_sum);
    }
    return {answers_.data(), asked_.size()};
  }

  /// The same, as copies to keep.
  std::vector<Prediction> run() {
    const std::span<const Prediction> answers = answer();
    return {answers.begin(), answers.end()};
  }

  /// Valid until the next pass.
  const Prediction& operator()(const chess::History& history) {
    add(history);
    return answer().back();
  }

 private:
  using Encoding = typename Model::Encoding;

  /// In any position that a game can reach.
  static constexpr std::size_t most_legal_moves = 218;

  const ScalarOf<B>* on_host(const Var<B>& values) {
    auto* copy = tape_.template allocate_on_host<ScalarOf<B>>(values.size());
    tape_.device().download(copy, values.data(), values.size());
    return copy;
  }

  /// Puts them in the answers, and gives their indices.
  op::Wanted list_legal_moves() {
    starts_.assign(1, 0);
    indices_.clear();
    indices_.reserve(asked_.size() * most_legal_moves);
    for (std::size_t i = 0; i < asked_.size(); ++i) {
      answers_[i].policy.clear();
      for (const chess::Move move : chess::legal_moves(asked_[i])) {
        answers_[i].policy.push_back({move, 0});
        indices_.push_back(static_cast<std::int32_t>(chess::checked_index<Encoding>(asked_[i], move)));
      }
      starts_.push_back(static_cast<std::int32_t>(indices_.size()));
    }
    return {starts_.data(), indices_.data()};
  }

  auto forward([[maybe_unused]] const op::Wanted& legal) {
    if constexpr (TakesLegalMoves<Model>) {
      return model_(tape_, asked_inputs_, NormMode{}, legal);
    } else {
      return model_(tape_, asked_inputs_);
    }
  }

  /// By insertion, since stable_sort allocates.
  static void rank_moves(std::span<const std::int32_t> indices, const ScalarOf<B>* logits,
                         std::vector<MoveProbability>& policy) {
    for (auto next = policy.begin(); const std::int32_t index : indices) {
      const double logit = next->log_probability = logits[index];
      require(std::isfinite(logit),
              "the model's output is not finite: its weights are unusable, or training diverged and needs a "
              "lower rate");
      std::rotate(std::ranges::upper_bound(policy.begin(), next, logit, std::greater(),
                                           &MoveProbability::log_probability),
                  next, next + 1);
      ++next;
    }
    if (policy.empty()) return;
    double sum = 0;
    for (const MoveProbability& entry : policy)
      sum += std::exp(entry.log_probability - policy[0].log_probability);
    const double log_sum = policy[0].log_probability + std::log(sum);
    for (MoveProbability& entry : policy) entry.log_probability -= log_sum;
  }

  const Model& model_;
  Tape<B> tape_;
  typename Encoding::Input inputs_, asked_inputs_;
  std::vector<chess::Board> boards_, asked_;
  std::vector<Prediction> answers_;
  std::vector<std::int32_t> starts_, indices_;
};

template <Policy Model>
Predictor(const Model&) -> Predictor<BackendOf<Model>, Model>;

/// For a single question; a Predictor keeps its memory between them.
template <class = void, Policy Model>
Prediction predict(const Model& model, const chess::History& history) {
  return Predictor(model)(history);
}

}  // namespace maniera
