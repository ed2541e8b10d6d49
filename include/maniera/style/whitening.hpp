// A linear map under which distance means what it should: games of one player differ little along every
// direction, and directions in which players hardly differ count less.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "maniera/autograd/operations.hpp"
#include "maniera/backend/cpu.hpp"
#include "maniera/core/matrix.hpp"
#include "maniera/core/weights.hpp"

namespace maniera::style {

namespace detail {

/// It borrows the rows, and only reads them.
inline Var<Cpu> matrix_on(Tape<Cpu>& tape, const Rows& rows) {
  return tape.constant({const_cast<float*>(rows.values.data()), {rows.count(), rows.width}});
}

inline Rows rows_of(const Var<Cpu>& matrix) {
  Rows rows(0, matrix.shape().channels());
  rows.values = matrix.to_vector();
  return rows;
}

inline Var<Cpu> scatter_of(const Var<Cpu>& rows) { return matmul(transpose(rows), rows); }

inline Var<Cpu> identity_like(const Var<Cpu>& square) {
  Rows identity(square.shape()[0], square.shape()[0]);
  for (Index i = 0; i < identity.width; ++i) identity[i][i] = 1;
  return square.tape().input(square.shape(), identity.values);
}

/// Adds to each eigenvalue `share` times their mean, and `constant`.
inline Var<Cpu> with_ridge(const Var<Cpu>& square, double share, double constant) {
  const Var<Cpu> identity = identity_like(square);
  return square + (share * mean(sum(square * identity, 1)) + constant) * identity;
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

/// The inverse of the lower triangle L with L L' = square.
inline Var<Cpu> inverse_root(const Var<Cpu>& square) {
  return square.tape().input(square.shape(), inverse_of_lower(cholesky(rows_of(square))).values);
}

}  // namespace detail

inline Rows rows_in(const Weights& weights, const std::string& name, Index count, Index width) {
  Rows rows(0, width);
  rows.values = weights.tensor(name, {count, width}).values;
  return rows;
}

inline Rows centred(Rows rows) {
  const std::vector<float> mean = mean_row(rows);
  for (Index i = 0; i < rows.count(); ++i) add_to(rows[i], mean, -1);
  return rows;
}

/// a b.
inline Rows product(Cpu& host, const Rows& a, const Rows& b) {
  Tape tape(host, Gradients::off);
  return detail::rows_of(matmul(detail::matrix_on(tape, a), detail::matrix_on(tape, b)));
}

/// a b': the dot product of each row of a with each of b.
inline Rows dot_products(Cpu& host, const Rows& a, const Rows& b) {
  Tape tape(host, Gradients::off);
  return detail::rows_of(matmul_transposed(detail::matrix_on(tape, a), detail::matrix_on(tape, b)));
}

/// Adds a'a to `sum`.
inline void add_scatter(Cpu& host, const Rows& a, Rows& sum) {
  Tape tape(host, Gradients::off);
  sum = detail::rows_of(detail::matrix_on(tape, sum) + detail::scatter_of(detail::matrix_on(tape, a)));
}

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
    Tape tape(host_, Gradients::off);
    return detail::rows_of(whitening_on(tape, ridge));
  }

  /// Whitens, then shrinks a direction whose variance between players is b by sqrt(b / (b + noise)), the
  /// noise being that of a mean of about 30 games. Other players will differ in other ways, so each b
  /// first gains `floor` times their mean.
  [[nodiscard]] Rows discriminant(float ridge, float floor) const {
    using namespace detail;
    constexpr double noise = 0.03;
    Tape tape(host_, Gradients::off);
    const Var<Cpu> white = whitening_on(tape, ridge);
    const Var<Cpu> players = matmul(matrix_on(tape, means_), white);
    const Var<Cpu> between = scatter_of(players - mean(players, 0)) / static_cast<double>(means_.count());
    // b / (b + noise) = 1 - noise / (b + noise), which needs an inverse but no eigenvectors.
    const Var<Cpu> inverse = scatter_of(inverse_root(with_ridge(between, floor, noise + 1e-5)));
    const Rows shrinking = cholesky(rows_of(identity_like(inverse) - noise * inverse));
    return rows_of(matmul(white, matrix_on(tape, shrinking)));
  }

 private:
  [[nodiscard]] Var<Cpu> whitening_on(Tape<Cpu>& tape, float ridge) const {
    const Var<Cpu> covariance = detail::matrix_on(tape, within_) / static_cast<double>(games_);
    return transpose(detail::inverse_root(detail::with_ridge(covariance, ridge, 1e-8)));
  }

  Cpu& host_;
  Rows within_, means_;
  Index games_ = 0;
};

}  // namespace maniera::style
