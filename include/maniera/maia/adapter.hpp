// A small change to a base that stands for one player.
//
// It adds to each bias, and to each large matrix W[rows, columns] the product of the base's A[rows, rank] and
// the player's C[rank, columns]. All of a player's numbers are one list: the biases', then the first row of
// every C, then the second, so a shorter list is an adapter of lower rank. A shared base also has directions
// in which its players' lists differ, and the list is the player's own plus their vector's mix of those.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "maniera/chess/maia3_config.hpp"
#include "maniera/core/random.hpp"
#include "maniera/core/weights.hpp"

namespace maniera {

/// The names of the tensors.
namespace adapter {

inline constexpr const char* all = "adapter.";
/// [1, numbers]
inline constexpr const char* own = "adapter.own";
/// [1, directions]
inline constexpr const char* vector = "adapter.vector";

inline constexpr const char* pool = "pool.";
/// Before a matrix's name, its A[rows, highest_rank].
inline constexpr const char* factor = "pool.factor.";
/// [directions, numbers]
inline constexpr const char* directions = "pool.directions";
/// [players, directions]
inline constexpr const char* players = "pool.players";

inline constexpr Index highest_rank = 16;

}  // namespace adapter

/// Where each of a network's tensors has its share of the list. The value head is left as it is.
struct AdapterLayout {
  struct Share {
    std::string name;
    /// Among the biases, or within a row of all the matrices.
    Index start, size;
  };

  std::vector<Share> biases, matrices;
  Index bias_size = 0, row_size = 0;

  explicit AdapterLayout(const Weights& base) {
    const Index least_rows = is_maia3(base) ? std::min<Index>(128, Maia3Config::of(base).channels) : 128;
    for (const auto& [name, tensor] : base.tensors) {
      const auto is_in = [&key = name](const char* part) { return key.starts_with(part); };
      if (std::ranges::any_of(std::array{"value.", "persona.", adapter::all, adapter::pool}, is_in) ||
          name.ends_with(".mean") || name.ends_with(".variance"))
        continue;
      const Index size = tensor.shape.channels();
      if (tensor.shape.rank() == 1) {
        biases.push_back({name, std::exchange(bias_size, bias_size + size), size});
      } else if (tensor.shape.rank() == 4 || tensor.shape.rows() >= least_rows) {
        matrices.push_back({name, std::exchange(row_size, row_size + size), size});
      }
    }
    require(bias_size > 0 && row_size > 0, base.source, " has no layers that an adapter could change");
  }

  [[nodiscard]] Index numbers(Index rank) const { return bias_size + rank * row_size; }
};

/// A shared base has learnt its factors. Any other has random signs, in columns of length 1.
inline HostTensor factor_of(const Weights& base, const std::string& matrix) {
  const Shape shape{base.tensors.at(matrix).shape.rows(), adapter::highest_rank};
  if (base.has_part(adapter::pool)) return base.tensor(adapter::factor + matrix, shape);
  HostTensor factor{shape, std::vector<float>(shape.size())};
  const float entry = 1 / std::sqrt(static_cast<float>(shape[0]));
  for (Random random(hash_text(matrix)); float& value : factor.values)
    value = random.below(2) == 0 ? entry : -entry;
  return factor;
}

/// The length of a shared base's vectors; 0 for any other base.
inline Index directions_of(const Weights& base) {
  const auto found = base.tensors.find(adapter::players);
  return found == base.tensors.end() ? 0 : found->second.shape.channels();
}

/// The whole list of a player whose tensors are in `player`.
inline std::vector<float> adapter_numbers(const Weights& base, const AdapterLayout& layout,
                                          const Weights& player) {
  std::vector<float> numbers(layout.numbers(adapter::highest_rank));
  // Adds a mix of the lists that are a tensor's rows.
  const auto add = [&](const Weights& model, const char* name, std::span<const float> shares) {
    const Index size = model.tensors.contains(name) ? model.tensors.at(name).shape.channels() : 0;
    const std::vector<float>& lists = model.tensor(name, {std::ssize(shares), size}).values;
    require(size >= layout.bias_size && (size - layout.bias_size) % layout.row_size == 0 &&
                size <= std::ssize(numbers),
            model.source, " has ", size, " numbers as '", name, "', which do not fit the network");
    for (Index i = 0; i < std::ssize(lists); ++i) numbers[i % size] += shares[i / size] * lists[i];
  };
  if (player.tensors.contains(adapter::own)) add(player, adapter::own, std::array{1.0F});
  if (player.tensors.contains(adapter::vector))
    add(base, adapter::directions, player.tensor(adapter::vector, {1, directions_of(base)}).values);
  return numbers;
}

/// The base with the player's change in its network, and with their adapter's tensors.
inline Weights apply_adapter(Weights base, const Weights& player) {
  const AdapterLayout layout(base);
  const std::vector<float> numbers = adapter_numbers(base, layout, player);
  for (const auto& [name, start, size] : layout.biases) {
    std::vector<float>& values = base.tensors.at(name).values;
    for (Index i = 0; i < size; ++i) values[i] += numbers[start + i];
  }
  const Index used =
      numbers.rend() - std::find_if(numbers.rbegin(), numbers.rend(), [](float x) { return x != 0; });
  for (const auto& [name, start, columns] : layout.matrices) {
    const std::vector<float> factor = factor_of(base, name).values;
    std::vector<float>& values = base.tensors.at(name).values;
    for (Index i = 0; i < std::ssize(factor); ++i) {
      const Index row = i / adapter::highest_rank, from = layout.numbers(i % adapter::highest_rank) + start;
      if (from >= used) continue;
      for (Index column = 0; column < columns; ++column)
        values[row * columns + column] += factor[i] * numbers[from + column];
    }
  }
  base.add(player.part(adapter::all), adapter::all);
  return base;
}

}  // namespace maniera
