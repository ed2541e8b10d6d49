// Sums and maxima, bound by memory. A long axis is reduced in fixed blocks and then the blocks' results are,
// which bounds the rounding error and makes the threads' number irrelevant.

template <op::Reduction Reduction>
Vec join(Vec a, Vec b) {
  if constexpr (Reduction == op::Reduction::sum) return a + b;
  return if_equal(b, b, max(a, b), b);
}

/// Four running results hide the latency of each.
template <op::Reduction Reduction>
float reduce_row(const float* x, Index length, float neutral) {
  const auto join_two = [](float a, float b) { return ref::evaluate(Reduction, a, b); };
  float result = neutral;
  Index i = 0;
  if (length >= lanes) {
    Vec parts[4]{splat(neutral), splat(neutral), splat(neutral), splat(neutral)};
    for (; i + 4 * lanes <= length; i += 4 * lanes) {
      MANIERA_UNROLL
      for (Index part = 0; part < 4; ++part)
        parts[part] = join<Reduction>(parts[part], load(x + i + part * lanes));
    }
    for (; i + lanes <= length; i += lanes) parts[0] = join<Reduction>(parts[0], load(x + i));
    result = reduce(join<Reduction>(join<Reduction>(parts[0], parts[1]), join<Reduction>(parts[2], parts[3])),
                    join_two);
  }
  for (; i < length; ++i) result = join_two(result, x[i]);
  return result;
}

inline constexpr Index reduced_columns = 2048;

/// Row after row onto `results`, which stay in L1.
template <op::Reduction Reduction>
void reduce_columns(const float* x, Index rows, Index stride, Index columns, float* results) {
  for (; rows > 0; --rows, x += stride) {
    Index i = 0;
    for (; i + lanes <= columns; i += lanes)
      store(results + i, join<Reduction>(load(results + i), load(x + i)));
    for (; i < columns; ++i) results[i] = ref::evaluate(Reduction, results[i], x[i]);
  }
}

inline void run(Context& context, const op::Reduce<float>& f) {
  using enum op::Reduction;
  const Index block = f.inner == 1 ? 8192 : 128;
  const Index blocks = std::max<Index>(1, ceil_div(f.length, block)),
              strips = ceil_div(f.inner, reduced_columns);
  const Gradient<float> to = blocks == 1 ? f.y : Gradient<float>{context.floats(f.outer * blocks * f.inner)};
  const float scale = blocks == 1 ? f.scale : 1;
  const Index values = std::clamp<Index>(f.length, 1, block) * std::min(f.inner, reduced_columns);
  split_items(context, f.outer * blocks * strips, values, [&](Index item) {
    // Dividing would take longer than reducing a short row.
    const Index part = strips == 1 ? item : item / strips, outer = blocks == 1 ? part : part / blocks;
    const Index column = (item - part * strips) * reduced_columns, first = (part - outer * blocks) * block;
    const Index rows = std::min(block, f.length - first),
                columns = std::min(reduced_columns, f.inner - column);
    const float* x = f.x + (outer * f.length + first) * f.inner + column;
    if (f.inner == 1) {
      const float result = (f.reduction == sum ? reduce_row<sum> : reduce_row<max>)(x, rows, f.neutral());
      return ref::put(to, part, scale * result);
    }
    float results[reduced_columns];
    std::fill_n(results, columns, f.neutral());
    (f.reduction == sum ? reduce_columns<sum> : reduce_columns<max>)(x, rows, f.inner, columns, results);
    for_lanes(0, columns, [&](auto at) { at.put(to, part * f.inner + column, scale * at(results)); });
  });
  if (blocks > 1)
    run(context, op::Reduce<float>{f.reduction, f.outer, blocks, f.inner, to.data, f.scale, f.y});
}
