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

/// A vector times a matrix uses each of its values once, so packing them would double the time.
inline void multiply_vector(Context& context, const op::Matmul<float>& f) {
  constexpr Index rows_at_once = 8;
  const Index width = std::min<Index>(2048, round_up(ceil_div(f.columns, context.pool.size()), line_floats));
  const Index strips = ceil_div(f.columns, width);
  split_items(context, f.batch * strips, std::max<Index>(1, f.depth * width), [&](Index item) {
    const Index n = item / strips, begin = item % strips * width, end = std::min(begin + width, f.columns);
    float* y = f.y.data + n * f.columns;
    if (!f.y.add) std::fill(y + begin, y + end, 0.F);
    for (Index first = 0; first < f.depth; first += rows_at_once) {
      const float *a = f.a.data + n * f.depth + first, *b = f.b.data + (n * f.depth + first) * f.columns;
      for_lanes(begin, end, [=, rows = std::min(rows_at_once, f.depth - first), stride = f.columns](auto at) {
        Vec sum{};
        for (Index row = 0; row < rows; ++row) sum += a[row] * at(b + row * stride);
        at.set(y, at(y) + sum);
      });
    }
  });
}

inline void run(Context& context, const op::Matmul<float>& f) {
  // A vector is its own transpose, so y' = b' a' is stored as y is.
  if (f.rows == 1 ? f.columns > 1 && f.b.transposed : f.columns == 1 && f.a.transposed) {
    return run(context, op::Matmul<float>{f.batch, f.columns, f.depth, f.rows, {f.b.data}, {f.a.data}, f.y});
  }
  if (f.columns == 1) return multiply_by_vector(context, f);
  if (f.rows == 1 && f.columns >= line_floats) return multiply_vector(context, f);
  const Index values = std::max<Index>(1, f.rows * f.columns * f.depth / 16);
  if (f.batch < 4 * Index{context.pool.size()} &&
      (f.batch == 1 || values > 4 * Context::values_worth_splitting)) {
    for (Index n = 0; n < f.batch; ++n) multiply_dense(context, product_of(f, n));
    return;
  }
  const PerThread packing = context.floats_per_thread(packing_floats);
  context.split(f.batch, values, [&](Share share) {
    for (Index n = share.begin; n < share.end; ++n) multiply(product_of(f, n), packing[share.thread]);
  });
}
