// Runs a policy on positions, with all that its persona adds.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "maniera/chess/encoding.hpp"
#include "maniera/chess/moves.hpp"
#include "maniera/maia/adjust.hpp"
#include "maniera/maia/policy.hpp"
#include "maniera/models/maia.hpp"

namespace maniera {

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

  /// A persona's habits are taken from the held-out games too, so a score must not rest on them.
  void ignore_habits() { follows_habits_ = false; }

  /// Whether there are enough to keep the kernels busy.
  [[nodiscard]] bool is_full() const {
    if constexpr (requires { model_.boards_at_once(); }) {
      if (pending() >= model_.boards_at_once()) return true;
    }
    return pending() >= (tape_.device().is_asynchronous() ? 1024 : 96);
  }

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
    while (answers_.size() < asked_.size()) answers_.emplace_back().policy.reserve(most_legal_moves);
    const op::Wanted legal = list_legal_moves();
    const ScalarOf<B>* value = on_host(add_logits(model_, 1, legal));
    for (std::size_t i = 0; i < asked_.size(); ++i) {
      std::array<double, 3>& wdl = answers_[i].wdl;
      std::copy_n(value + i * 3, 3, wdl.begin());
      const double log_sum = log_sum_exp(wdl);
      for (double& logit : wdl) logit = std::exp(logit - log_sum);
      // No network has been taught a position without moves.
      if (answers_[i].policy.empty())
        wdl = asked_[i].in_check(asked_[i].turn) ? std::array{0.0, 0.0, 1.0} : std::array{0.0, 1.0, 0.0};
    }
    if constexpr (HasPersona<Model>) {
      for (const auto& [network, exponent] : model_.persona().teachers) add_logits(*network, exponent, legal);
    }
    for (std::size_t i = 0; i < asked_.size(); ++i) finish(answers_[i].policy, asked_[i]);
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

  template <class Network>
  auto forward(const Network& network, [[maybe_unused]] const op::Wanted& legal) {
    if constexpr (TakesLegalMoves<Network>) {
      return network(tape_, asked_inputs_, NormMode{}, legal);
    } else {
      return network(tape_, asked_inputs_);
    }
  }

  /// Adds a multiple of a network's logits to the answers', and gives those of its value.
  template <class Network>
  Var<B> add_logits(const Network& network, double factor, const op::Wanted& legal) {
    const Index count = std::ssize(asked_);
    tape_.reset();
    const auto output = forward(network, legal);
    precondition(output.policy.size() == count * Encoding::moves && output.value.size() == count * 3, "for ",
                 count, " positions and ", Index{Encoding::moves}, " moves, the model gave the policy ",
                 output.policy.shape(), " and the value ", output.value.shape());
    const ScalarOf<B>* logits = on_host(output.policy);
    for (Index i = 0; i < count; ++i) {
      for (auto entry = answers_[i].policy.begin(); const std::int32_t index : legal.of(i))
        entry++->log_probability += factor * logits[i * Encoding::moves + index];
    }
    return output.value;
  }

  void finish(std::span<MoveProbability> policy, [[maybe_unused]] const chess::Board& board) const {
    rank_moves(policy);
    if constexpr (HasPersona<Model>) {
      const auto& persona = model_.persona();
      tilt_by_search(policy, board, persona.tilt);
      mix_with_book(policy, persona.book.at(board));
      if (follows_habits_) put_habit_first(policy, persona.habits.at(board));
    }
  }

  const Model& model_;
  Tape<B> tape_;
  typename Encoding::Input inputs_, asked_inputs_;
  std::vector<chess::Board> boards_, asked_;
  std::vector<Prediction> answers_;
  std::vector<std::int32_t> starts_, indices_;
  bool follows_habits_ = true;
};

template <Policy Model>
Predictor(const Model&) -> Predictor<BackendOf<Model>, Model>;

/// For a single question; a Predictor keeps its memory between them.
template <class = void, Policy Model>
Prediction predict(const Model& model, const chess::History& history) {
  return Predictor(model)(history);
}

}  // namespace maniera
