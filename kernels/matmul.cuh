// Batches of matrix products, by cuBLAS in the chosen precision.
#pragma once

#include "dense.cuh"
#include "maniera/backend/ref/matmul.hpp"

namespace maniera::cuda {

inline void run(Context& context, const op::Matmul<float>& f) {
  const Index size = f.batch * f.rows * f.columns;
  if (f.depth == 0 || size == 0) return run(context, op::Fill<float>{f.y.add ? 0 : size, 0, f.y.data});
  const auto first_of = [&](op::Matmul<float>::Factor factor, Index rows, Index columns) {
    return Operand{operand(context, factor.data, f.batch * rows, columns).values, rows, columns,
                   factor.transposed};
  };
  const Operand a = first_of(f.a, f.rows, f.depth);
  context.cublas().multiply(a, first_of(f.b, f.depth, f.columns), f.y.data, f.y.add, f.batch);
}

}  // namespace maniera::cuda
