// Batches of matrix products. Threads take whole products if there are enough, and else share each.

inline Product product_of(const op::Matmul<float>& f, Index n) {
  const auto matrix = [n](op::Matmul<float>::Factor factor, Index rows, Index columns) {
    const float* start = factor.data + n * rows * columns;
    return factor.transposed ? Matrix{start, rows}.transposed() : Matrix{start, columns};
  };
  return Product{f.rows,
                 f.columns,
                 f.depth,
                 matrix(f.a, f.rows, f.depth),
                 matrix(f.b, f.depth, f.columns),
                 f.y.data + n * f.rows * f.columns,
                 f.columns}
      .onto_c(f.y.add);
}

/// A matrix times a vector would fill one lane of each tile, so it goes by dot products along the rows.
inline void multiply_by_vector(Context& context, const op::Matmul<float>& f) {
  split_items(context, f.batch * f.rows, std::max<Index>(1, f.depth), [&](Index row) {
    ref::put(f.y, row, dot(f.a.data + row * f.depth, f.b.data + row / f.rows * f.depth, f.depth));
  });
}

inline void run(Context& context, const op::Matmul<float>& f) {
  // A vector is its own transpose, so y' = b' a' is stored as y is.
  if (f.rows == 1 ? f.columns > 1 && f.b.transposed : f.columns == 1 && f.a.transposed) {
    return run(context, op::Matmul<float>{f.batch, f.columns, f.depth, f.rows, {f.b.data}, {f.a.data}, f.y});
  }
  if (f.columns == 1) return multiply_by_vector(context, f);
  const Index values = std::max<Index>(1, f.rows * f.columns * f.depth / 16);
  if (f.batch < 4 * Index{context.pool.size()} &&
      (f.batch == 1 || values > 4 * Context::values_worth_splitting)) {
    for (Index n = 0; n < f.batch; ++n) multiply(context, product_of(f, n));
    return;
  }
  const PerThread packing = context.floats_per_thread(packing_floats);
  context.split(f.batch, values, [&](Share share) {
    for (Index n = share.begin; n < share.end; ++n) multiply(product_of(f, n), packing[share.thread]);
  });
}
