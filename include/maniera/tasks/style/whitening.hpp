// A linear map under which distance means what it should: games of one player differ little along every
// direction, and directions in which players hardly differ count less.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "maniera/backend/cpu.hpp"
#include "maniera/core/matrix.hpp"

namespace maniera::style {

inline Rows centred(Rows rows) {
  const std::vector<float> mean = mean_row(rows);
  for (Index i = 0; i < rows.count(); ++i) add_to(rows[i], mean, -1);
  return rows;
}

/// a b.
inline Rows product(Cpu& host, const Rows& a, const Rows& b) {
  require(a.width == b.count(), "cannot multiply rows of ", a.width, " by a matrix of ", b.count(), " rows");
  Rows result(a.count(), b.width);
  host.run(op::Linear<float>{a.count(), a.width, b.width, a.values.data(), b.values.data(), nullptr,
                             result.values.data()});
  return result;
}

/// Adds a'a to `sum`.
inline void add_scatter(Cpu& host, const Rows& a, Rows& sum) {
  host.run(op::LinearBackward<float>{
      .forward = {.rows = a.count(), .in = a.width, .out = a.width, .x = a.values.data()},
      .dy = a.values.data(),
      .dweight = {sum.values.data(), true}});
}

namespace detail {

inline float mean_diagonal(const Rows& square) {
  float sum = 0;
  for (Index i = 0; i < square.width; ++i) sum += square[i][i];
  return sum / static_cast<float>(square.width);
}

/// square = factor * square + diagonal * identity.
inline void scale_and_shift(Rows& square, float factor, float diagonal) {
  for (float& value : square.values) value *= factor;
  for (Index i = 0; i < square.width; ++i) square[i][i] += diagonal;
}

/// The lower triangle L with L L' = square.
inline Rows cholesky(const Rows& square) {
  Rows lower(square.width, square.width);
  for (Index i = 0; i < square.width; ++i) {
    for (Index j = 0; j <= i; ++j) {
      const float rest = square[i][j] - dot(lower[i].first(j), lower[j].first(j));
      lower[i][j] = i == j ? std::sqrt(std::max(rest, 1e-12F)) : rest / lower[j][j];
    }
  }
  return lower;
}

inline Rows inverse_of_lower(const Rows& lower) {
  Rows inverse(lower.width, lower.width);
  for (Index i = 0; i < lower.width; ++i) {
    inverse[i][i] = 1 / lower[i][i];
    for (Index j = 0; j < i; ++j) add_to(inverse[i].first(j + 1), inverse[j], -lower[i][j] / lower[i][i]);
  }
  return inverse;
}

inline Rows transposed(const Rows& rows) {
  Rows result(rows.width, rows.count());
  for (Index i = 0; i < rows.count(); ++i) {
    for (Index j = 0; j < rows.width; ++j) result[j][i] = rows[i][j];
  }
  return result;
}

}  // namespace detail

/// Gathers the covariance of games within players, and the players' means. Maps multiply rows from the right.
class Scatter {
 public:
  Scatter(Cpu& host, Index width) : host_(host), within_(width, width), means_(0, width) {}

  void add_player(const Rows& games) {
    means_.append(mean_row(games));
    add_scatter(host_, centred(games), within_);
    games_ += games.count();
  }

  [[nodiscard]] const Rows& means() const { return means_; }

  /// Whitens the covariance within players, after adding `ridge` times its mean eigenvalue.
  [[nodiscard]] Rows whitening(float ridge) const {
    Rows covariance = within_;
    detail::scale_and_shift(covariance, 1 / static_cast<float>(games_), 0);
    detail::scale_and_shift(covariance, 1, ridge * detail::mean_diagonal(covariance) + 1e-8F);
    return detail::transposed(detail::inverse_of_lower(detail::cholesky(covariance)));
  }

  /// Whitens, then shrinks a direction whose variance between players is b by sqrt(b / (b + noise)), the
  /// noise being that of a mean of about 30 games. Other players will differ in other ways, so each b
  /// first gains `floor` times their mean.
  [[nodiscard]] Rows discriminant(float ridge, float floor) const {
    constexpr float noise = 0.03F;
    const Rows white = whitening(ridge);
    Rows between(white.width, white.width);
    add_scatter(host_, product(host_, centred(means_), white), between);
    detail::scale_and_shift(between, 1 / static_cast<float>(means_.count()), 0);
    detail::scale_and_shift(between, 1, floor * detail::mean_diagonal(between) + noise + 1e-5F);
    // b / (b + noise) = 1 - noise / (b + noise), which needs an inverse but no eigenvectors.
    Rows metric(white.width, white.width);
    add_scatter(host_, detail::inverse_of_lower(detail::cholesky(between)), metric);
    detail::scale_and_shift(metric, -noise, 1);
    return product(host_, white, detail::cholesky(metric));
  }

 private:
  Cpu& host_;
  Rows within_, means_;
  Index games_ = 0;
};

}  // namespace maniera::style
