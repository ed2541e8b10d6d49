// What a Go network expects in positions.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "maniera/models/go.hpp"

namespace maniera::alphago {

struct MoveProbability {
  go::Point move;
  double log_probability;

  [[nodiscard]] double probability() const { return std::exp(log_probability); }
};

struct Prediction {
  /// Each point that the board allows, the likeliest first.
  std::vector<MoveProbability> policy;
  /// The chances of a win, a draw and a loss for the side to move, if the network has a value.
  std::optional<std::array<double, 3>> value{};
};

/// Gathers positions of one size with add(), and answers them with run(). The network must outlive it.
template <Backend B>
class Predictor {
 public:
  /// It averages the logits of the first so many symmetries.
  explicit Predictor(const GoNetwork<B>& network, int symmetries = 1)
      : network_(network), symmetries_(symmetries), tape_(network.device(), Gradients::off) {
    require(symmetries >= 1 && symmetries <= square_symmetries, "a board has no ", symmetries, " symmetries");
  }

  [[nodiscard]] bool is_full() const {
    return std::ssize(boards_) * symmetries_ >= network_.device().boards_at_once();
  }

  void add(const go::Position& position) {
    for (int symmetry = 0; symmetry < symmetries_; ++symmetry)
      go::append_planes(planes_, position, network_.config().features(), symmetry);
    boards_.push_back(position.board());
  }

  std::vector<Prediction> run() {
    std::vector<Prediction> predictions;
    if (boards_.empty()) return predictions;
    const std::vector<go::Board> boards = std::exchange(boards_, {});
    tape_.reset();
    const GoOutput<B> output = network_(tape_, std::exchange(planes_, {}));
    const auto policy = output.policy.to_vector();
    const auto value = output.value ? softmax(output.value).to_vector() : decltype(policy){};
    for (Index row = 0; const go::Board& board : boards) {
      Prediction& prediction = predictions.emplace_back(policy_of(board, &policy[row * board.cells()]));
      if (output.value) prediction.value = value_of(&value[row * 3]);
      row += symmetries_;
    }
    return predictions;
  }

 private:
  Prediction policy_of(const go::Board& board, const ScalarOf<B>* logits) const {
    std::vector<MoveProbability> moves;
    for (Index cell = 0; cell < board.cells(); ++cell) {
      if (!board.is_legal(board.point_of(cell))) continue;
      double sum = 0;
      for (int symmetry = 0; symmetry < symmetries_; ++symmetry)
        sum += logits[symmetry * board.cells() + transformed(cell, board.size(), symmetry)];
      require(std::isfinite(sum), "the network's output is not finite");
      moves.push_back({board.point_of(cell), sum / symmetries_});
    }
    if (moves.empty()) return {};
    std::ranges::stable_sort(moves, std::greater(), &MoveProbability::log_probability);
    const double top = moves[0].log_probability;
    double total = 0;
    for (MoveProbability& move : moves) total += std::exp(move.log_probability -= top);
    const double log_total = std::log(total);
    for (MoveProbability& move : moves) move.log_probability -= log_total;
    return {std::move(moves)};
  }

  std::array<double, 3> value_of(const ScalarOf<B>* chances) const {
    std::array<double, 3> mean{};
    for (int i = 0; i < 3 * symmetries_; ++i) mean[i % 3] += static_cast<double>(chances[i]) / symmetries_;
    require(std::isfinite(mean[0]), "the network's output is not finite");
    return mean;
  }

  const GoNetwork<B>& network_;
  int symmetries_;
  Tape<B> tape_;
  go::Planes planes_;
  std::vector<go::Board> boards_;
};

template <Backend B>
Prediction predict(const GoNetwork<B>& network, const go::Position& position, int symmetries = 1) {
  Predictor predictor(network, symmetries);
  predictor.add(position);
  return predictor.run()[0];
}

}  // namespace maniera::alphago
