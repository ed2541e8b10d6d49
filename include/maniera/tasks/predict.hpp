// Maia's answer for positions: a probability for each legal move, and for the result.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "maniera/chess/moves.hpp"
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

/// log(sum(exp(values))), without overflow.
inline double log_sum_exp(std::span<const double> values) {
  const double largest = values.empty() ? 0 : std::ranges::max(values);
  double sum = 0;
  for (const double value : values) sum += std::exp(value - largest);
  return largest + std::log(sum);
}

/// Gathers positions with add() and answers them all in one pass with run().
template <Backend B>
class Predictor {
 public:
  explicit Predictor(const Maia<B>& model) : model_(model), tape_(model.device(), Gradients::off) {}

  /// Whether there are enough to keep the kernels busy.
  [[nodiscard]] bool is_full() const { return pending() >= (model_.device().is_asynchronous() ? 1024 : 96); }

  void add(const chess::History& history) {
    chess::append_maia_planes(planes_, history);
    boards_.push_back(history.board());
  }

  [[nodiscard]] Index pending() const { return std::ssize(boards_); }

  std::vector<Prediction> run() {
    std::vector<Prediction> predictions(boards_.size());
    if (boards_.empty()) return predictions;
    tape_.reset();
    const auto output = model_(tape_, planes_);
    const auto policy = output.policy.to_vector();
    const auto value = output.value.to_vector();
    for (Index i = 0; i < pending(); ++i) {
      predictions[i].policy = over_legal_moves(boards_[i], &policy[i * chess::policy_size]);
      std::array<double, 3>& wdl = predictions[i].wdl;
      std::copy_n(&value[i * 3], 3, wdl.begin());
      const double log_sum = log_sum_exp(wdl);
      for (double& logit : wdl) logit = std::exp(logit - log_sum);
    }
    planes_.clear();
    boards_.clear();
    return predictions;
  }

 private:
  static std::vector<MoveProbability> over_legal_moves(const chess::Board& board,
                                                       const ScalarOf<B>* all_logits) {
    const chess::MoveList moves = chess::legal_moves(board);
    std::vector<double> logits;
    for (const chess::Move move : moves) logits.push_back(all_logits[chess::policy_index(board, move)]);
    const double log_sum = log_sum_exp(logits);
    require(moves.empty() || std::isfinite(log_sum),
            "the model's output is not finite: its weights are unusable, or training diverged and needs a "
            "lower rate");
    std::vector<MoveProbability> policy;
    policy.reserve(moves.size());
    for (int i = 0; i < moves.size(); ++i) policy.push_back({moves[i], logits[i] - log_sum});
    std::ranges::stable_sort(policy, std::greater(), &MoveProbability::log_probability);
    return policy;
  }

  const Maia<B>& model_;
  Tape<B> tape_;
  chess::Planes planes_;
  std::vector<chess::Board> boards_;
};

template <Backend B>
Prediction predict(const Maia<B>& model, const chess::History& history) {
  Predictor<B> predictor(model);
  predictor.add(history);
  return predictor.run()[0];
}

}  // namespace maniera
