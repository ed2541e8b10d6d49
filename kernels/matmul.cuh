// Batches of matrix products, by cuBLAS in the chosen precision.
#pragma once

#include "dense.cuh"
#include "maniera/backend/ref/matmul.hpp"

namespace maniera::cuda {

inline void run(Context& context, const op::Matmul<float>& f) {
  const Index size = f.batch * f.rows * f.columns;
  if (f.depth == 0 || size == 0) return run(context, op::Fill<float>{f.y.add ? 0 : size, 0, f.y.data});
  context.cublas().multiply({f.a.data, f.rows, f.depth, f.a.transposed},
                            {f.b.data, f.depth, f.columns, f.b.transposed}, f.y.data, f.y.add, f.batch);
}

}  // namespace maniera::cuda
