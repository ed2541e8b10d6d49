// A Maia, or any other Policy, as an Evaluator.
#pragma once

#include <cmath>
#include <vector>

#include "maniera/chess/searched_game.hpp"
#include "maniera/maia/predict.hpp"

namespace maniera::search {

template <Backend B, Policy Model = Maia<B>>
class MaiaEvaluator {
 public:
  explicit MaiaEvaluator(const Model& model) : predictor_(model) {}

  void add(const Chess& game) { predictor_.add(game.history); }

  std::vector<Evaluation<chess::Move>> run() {
    std::vector<Evaluation<chess::Move>> evaluations;
    for (const Prediction& prediction : predictor_.answer()) {
      const auto [win, draw, loss] = prediction.wdl;
      require(std::isfinite(win), "the model's value is not finite: its weights are unusable");
      Evaluation<chess::Move>& evaluation = evaluations.emplace_back();
      evaluation.value = {static_cast<float>(win - loss), static_cast<float>(draw)};
      evaluation.policy.reserve(prediction.policy.size());
      for (const MoveProbability& entry : prediction.policy)
        evaluation.policy.push_back({entry.move, static_cast<float>(entry.probability())});
    }
    return evaluations;
  }

 private:
  Predictor<B, Model> predictor_;
};

template <Policy Model>
MaiaEvaluator(const Model&) -> MaiaEvaluator<BackendOf<Model>, Model>;

}  // namespace maniera::search
