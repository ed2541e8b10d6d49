// Rows of floats in host memory, for the statistics that follow a network.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "maniera/core/tensor.hpp"

namespace maniera {

struct Rows {
  Index width = 0;
  std::vector<float> values;

  Rows() = default;
  Rows(Index count, Index row_width) : width(row_width), values(count * row_width) {}

  [[nodiscard]] Index count() const { return width == 0 ? 0 : std::ssize(values) / width; }
  std::span<float> operator[](Index row) { return std::span(values).subspan(row * width, width); }
  std::span<const float> operator[](Index row) const { return std::span(values).subspan(row * width, width); }
  void append(std::span<const float> row) { values.insert(values.end(), row.begin(), row.end()); }
};

/// Sixteen running sums, which a compiler turns into vectors.
inline float dot(std::span<const float> a, std::span<const float> b) {
  std::array<float, 16> sums{};
  const std::size_t whole = a.size() / sums.size() * sums.size();
  for (std::size_t i = 0; i < whole; i += sums.size()) {
    for (std::size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  float sum = 0;
  for (std::size_t i = whole; i < a.size(); ++i) sum += a[i] * b[i];
  for (const float part : sums) sum += part;
  return sum;
}

inline void add_to(std::span<float> sum, std::span<const float> values, float factor = 1) {
  const std::size_t whole = sum.size() / 4 * 4;
  // Read before written, four at a time: otherwise the compiler fears an overlap and uses no vectors.
  for (std::size_t i = 0; i < whole; i += 4) {
    std::array<float, 4> four;
    for (std::size_t lane = 0; lane < 4; ++lane) four[lane] = sum[i + lane] + factor * values[i + lane];
    std::copy_n(four.begin(), 4, &sum[i]);
  }
  for (std::size_t i = whole; i < sum.size(); ++i) sum[i] += factor * values[i];
}

/// Scales to length 1. A zero vector stays zero.
inline void normalise(std::span<float> values) {
  const float length = std::sqrt(dot(values, values));
  for (float& value : values) value = length > 0 ? value / length : 0;
}

/// The mean of the rows that `picks` names.
inline std::vector<float> mean_row(const Rows& rows, std::span<const Index> picks) {
  std::vector<float> mean(rows.width);
  for (const Index row : picks) add_to(mean, rows[row], 1 / static_cast<float>(picks.size()));
  return mean;
}

inline std::vector<Index> first_numbers(Index count) {
  std::vector<Index> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

inline std::vector<float> mean_row(const Rows& rows) { return mean_row(rows, first_numbers(rows.count())); }

/// row times matrix.
inline std::vector<float> mapped(std::span<const float> row, const Rows& matrix) {
  std::vector<float> result(matrix.width);
  for (Index i = 0; i < matrix.count(); ++i) add_to(result, matrix[i], row[i]);
  return result;
}

}  // namespace maniera
