// Trains adapters: a newcomer's against a fixed base, from those of the players who are most like them.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "maniera/maia/adapter.hpp"
#include "maniera/maia/finetune.hpp"
#include "maniera/optim/indirect.hpp"

namespace maniera {

template <Backend B, TrainablePolicy Model>
using AdapterTrainer = PolicyTrainer<B, Model, PolicyBatch<typename Model::Encoding>, IndirectOptimizer<B>>;

/// A list of lower rank, as one of the highest.
template <Backend B>
Var<B> padded(const AdapterLayout& layout, const Var<B>& numbers) {
  const Index missing = layout.numbers(adapter::highest_rank) - numbers.size();
  if (missing == 0) return numbers;
  return concat({numbers, numbers.tape().input({1, missing}, std::vector<ScalarOf<B>>(missing))}, 1);
}

/// apply_adapter() on a tape: from the list [1, layout.numbers(highest_rank)] to each tensor's change.
template <Backend B>
std::map<std::string, Var<B>> adapter_changes(const AdapterLayout& layout, const Var<B>& numbers,
                                              const std::map<std::string, Var<B>>& factors) {
  std::map<std::string, Var<B>> changes;
  for (const auto& [name, start, size] : layout.biases)
    changes[name] = slice(numbers, 1, start, start + size);
  const Var<B> rows =
      slice(numbers, 1, layout.bias_size, numbers.size()).reshaped({adapter::highest_rank, layout.row_size});
  for (const auto& [name, start, size] : layout.matrices)
    changes[name] = matmul(factors.at(adapter::factor + name), slice(rows, 1, start, start + size));
  return changes;
}

/// Of the adapter's tensors in `start`, whose network holds their change already.
template <Backend B>
typename IndirectOptimizer<B>::Plan adapter_plan(const Weights& start) {
  using Values = typename IndirectOptimizer<B>::Values;
  const AdapterLayout layout(start);
  typename IndirectOptimizer<B>::Plan plan;
  plan.start.add(start.part(adapter::all), adapter::all);
  for (const auto& matrix : layout.matrices)
    plan.start.tensors[adapter::factor + matrix.name] = factor_of(start, matrix.name);
  if (start.tensors.contains(adapter::own)) plan.rates[adapter::own] = 15;
  if (start.tensors.contains(adapter::vector)) {
    plan.rates[adapter::vector] = 200;
    plan.start.tensors[adapter::directions] = start.tensors.at(adapter::directions);
  }
  plan.changes = [layout](const Values& values, Index) {
    Var<B> numbers;
    if (values.contains(adapter::own)) numbers = padded(layout, values.at(adapter::own));
    if (const auto vector = values.find(adapter::vector); vector != values.end()) {
      const Var<B> mixed = padded(layout, matmul(vector->second, values.at(adapter::directions)));
      numbers = numbers ? numbers + mixed : mixed;
    }
    return adapter_changes(layout, numbers, values);
  };
  return plan;
}

/// Half the mean vector of the five players of a shared base who lie most nearly in the direction that a
/// short fit to the games takes. Scoring the games with every player's vector would cost a pass for each.
template <Backend B, TunablePolicy Model = Maia<B>>
HostTensor neighbours_vector(B& device, const Weights& base, std::span<const chess::PlayedGame> games,
                             std::uint64_t seed) {
  constexpr Index neighbours = 5;
  const Index directions = directions_of(base);
  HostTensor mean{{1, directions}, std::vector<float>(directions)};
  if (games.empty()) return mean;
  Weights start = base;
  start.tensors[adapter::vector] = mean;
  games = games.last(std::min<std::size_t>(games.size(), 40));
  const FinetuneRecipe recipe = FinetuneRecipe::one_pass(games);
  Model model(device, start);
  AdapterTrainer<B, Model> trainer(model, PositionSampler(games, seed), recipe, adapter_plan<B>(start));
  run_training(trainer, {recipe.steps});
  const std::vector<float> rough = trainer.optimizer().numbers().tensors.at(adapter::vector).values;

  const std::vector<float>& players = base.tensors.at(adapter::players).values;
  std::vector<std::pair<double, const float*>> likeness;
  for (const float* vector = players.data(); vector != players.data() + players.size();
       vector += directions) {
    const double length = std::sqrt(std::inner_product(vector, vector + directions, vector, 1e-12));
    likeness.emplace_back(std::inner_product(vector, vector + directions, rough.begin(), 0.0) / length,
                          vector);
  }
  std::ranges::sort(likeness, std::greater());
  for (const auto& [cosine, vector] : std::span(likeness).first(std::min(neighbours, std::ssize(likeness)))) {
    for (Index i = 0; i < directions && cosine > 0; ++i) mean.values[i] += vector[i] / (2 * neighbours);
  }
  return mean;
}

}  // namespace maniera
