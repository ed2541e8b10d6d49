// Batches of matrix products.
#pragma once

#include "maniera/backend/ref/common.hpp"

#define MANIERA_MATMUL_OPERATIONS(X) X(Matmul)

namespace maniera::op {

/// y[batch, rows, columns] = a[batch, rows, depth] b[batch, depth, columns]. The backward pass is two more of
/// these: da = dy b', and db = a' dy.
template <class T>
struct Matmul {
  struct Factor {
    const T* data{};
    /// Whether each matrix is stored with its axes swapped.
    bool transposed{};
  };

  Index batch{}, rows{}, depth{}, columns{};
  Factor a{}, b{};
  Gradient<T> y{};

  [[nodiscard]] Cost cost() const {
    return Cost::of_product(rows, depth, columns) * static_cast<double>(batch);
  }
};

}  // namespace maniera::op

namespace maniera::ref {

/// y[n, i, j] = sum over k of a[n, i, k] b[n, k, j]
template <class T>
void run(const op::Matmul<T>& f) {
  for (Index n = 0; n < f.batch; ++n) {
    const T* a = f.a.data + n * f.rows * f.depth;
    const T* b = f.b.data + n * f.depth * f.columns;
    for (Index i = 0; i < f.rows; ++i) {
      for (Index j = 0; j < f.columns; ++j) {
        double sum = 0;
        for (Index k = 0; k < f.depth; ++k) {
          sum += a[f.a.transposed ? k * f.rows + i : i * f.depth + k] *
                 b[f.b.transposed ? j * f.depth + k : k * f.columns + j];
        }
        put(f.y, (n * f.rows + i) * f.columns + j, sum);
      }
    }
  }
}

}  // namespace maniera::ref
