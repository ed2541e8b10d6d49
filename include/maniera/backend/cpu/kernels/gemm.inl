// Matrix products, bound by arithmetic. A tile of C stays in registers while rows of B stream past it and
// elements of A are broadcast, so only B has to be laid out for vectors.

inline constexpr Index tile_rows = 6;
inline constexpr Index tile_columns = tile_vectors * lanes;

struct Matrix {
  const float* data;
  Index row_stride;
  Index column_stride = 1;

  [[nodiscard]] const float* at(Index row, Index column) const {
    return data + row * row_stride + column * column_stride;
  }
  [[nodiscard]] Matrix from(Index row, Index column) const {
    return {at(row, column), row_stride, column_stride};
  }
  [[nodiscard]] Matrix transposed() const { return {data, column_stride, row_stride}; }
};

/// c = start + a b, for a[rows, depth] and b[depth, columns]. `start` is absent, c itself, or a bias with a
/// row stride of 0.
struct Product {
  Index rows{}, columns{}, depth{};
  Matrix a{}, b{};
  float* c{};
  Index c_stride{};
  Matrix start{nullptr, 0};
  /// If given, what to prefetch meanwhile.
  Lookahead* ahead = nullptr;
  /// The micro-kernel takes a and b as words of this format, and `depth` as their number. For integers, it
  /// multiplies each sum by what a step of its row and of its column stand for.
  Format format = Format::fp32;
  const float *row_steps = nullptr, *column_steps = nullptr;
  /// If given, multiply() calls it on each finished part while that is in L1.
  const FunctionRef<const Product&>* then = nullptr;

  [[nodiscard]] Product onto_c(bool add = true) const {
    Product result = *this;
    if (add) result.start = {c, c_stride};
    return result;
  }

  /// The part of the product that gives `height` x `width` values of c from (row, column) on.
  [[nodiscard]] Product part(Index row, Index column, Index height, Index width) const {
    return {std::min(height, rows - row),
            std::min(width, columns - column),
            depth,
            a.from(row, 0),
            b.from(0, column),
            c + row * c_stride + column,
            c_stride,
            start.data ? start.from(row, column) : start,
            ahead,
            format,
            row_steps ? row_steps + row : nullptr,
            column_steps ? column_steps + column : nullptr,
            then};
  }
};

/// The micro-kernel, on the rows [row, end) in steps of `Rows`. It returns where it stopped. Rows of b are
/// contiguous, and it reads and writes whole vectors.
template <Format F, bool HasInstruction, Index Rows, Index Vectors>
Index multiply_tiles(const Product& p, Index row, Index end) {
  const Matrix a = p.a, b = p.b, start = p.start;
  const Index depth = p.depth, c_stride = p.c_stride, ahead_step = p.ahead ? p.ahead->step() : line_floats;
  for (; row + Rows <= end; row += Rows) {
    Vec sums[Rows][Vectors];
    MANIERA_UNROLL
    for (Index i = 0; i < Rows; ++i) {
      MANIERA_UNROLL
      for (Index v = 0; v < Vectors; ++v) sums[i][v] = Vec{};
    }
    const float* from_a = a.at(row, 0);
    const float* from_b = b.data;
    const float* ahead = p.ahead ? p.ahead->take(depth, b.data) : b.data;
    for (Index k = 0; k < depth; ++k, from_a += a.column_stride, from_b += b.row_stride) {
      prefetch(ahead + k * ahead_step);
      MANIERA_UNROLL
      for (Index i = 0; i < Rows; ++i) {
        const Vec word = splat_word(from_a + i * a.row_stride);
        MANIERA_UNROLL
        for (Index v = 0; v < Vectors; ++v)
          sums[i][v] = add_dot<F, HasInstruction>(sums[i][v], word, load(from_b + v * lanes));
      }
    }
    if constexpr (is_integer(F)) {
      MANIERA_UNROLL
      for (Index i = 0; i < Rows; ++i) {
        MANIERA_UNROLL
        for (Index v = 0; v < Vectors; ++v)
          sums[i][v] = from_integers(sums[i][v]) * p.row_steps[row + i] * load(p.column_steps + v * lanes);
      }
    }
    if (start.data) {
      MANIERA_UNROLL
      for (Index i = 0; i < Rows; ++i) {
        MANIERA_UNROLL
        for (Index v = 0; v < Vectors; ++v)
          sums[i][v] += load(start.data + (row + i) * start.row_stride + v * lanes);
      }
    }
    float* c = p.c + row * c_stride;
    MANIERA_UNROLL
    for (Index i = 0; i < Rows; ++i) {
      MANIERA_UNROLL
      for (Index v = 0; v < Vectors; ++v) store(c + i * c_stride + v * lanes, sums[i][v]);
    }
  }
  return row;
}

/// The last rows go to lower tiles, so that nothing is padded: two of 4 do better than 6 and 2.
template <Format F, bool HasInstruction, Index Vectors = tile_vectors>
void multiply_rows(const Product& p) {
  if constexpr (Vectors > 1) {
    if (p.columns < Vectors * lanes) return multiply_rows<F, HasInstruction, Vectors - 1>(p);
  }
  Index row = multiply_tiles<F, HasInstruction, tile_rows, Vectors>(
      p, 0, p.rows % tile_rows == 2 ? p.rows - 8 : p.rows);
  if (row < p.rows) row = multiply_tiles<F, HasInstruction, 4, Vectors>(p, row, p.rows);
  if (row < p.rows) row = multiply_tiles<F, HasInstruction, 2, Vectors>(p, row, p.rows);
  if (row < p.rows) multiply_tiles<F, HasInstruction, 1, Vectors>(p, row, p.rows);
}

template <Format F>
void multiply_words(const Product& p) {
  if constexpr (may_have_dot_product(F)) {
    if (has_dot_product(isa, F)) return multiply_rows<F, true>(p);
  }
  if constexpr (F == Format::int16 && isa != Isa::portable) {
    multiply_rows<F, false>(p);
  } else {
    // These twins are slow anyway, so they come in few shapes, which is quicker to compile.
    for (Index column = 0; column < p.columns; column += lanes) {
      const Product part = p.part(0, column, p.rows, lanes);
      multiply_tiles<F, false, 1, 1>(part, multiply_tiles<F, false, 4, 1>(part, 0, p.rows), p.rows);
    }
  }
}

inline void multiply_whole_vectors(const Product& p) {
  switch (p.format) {
    case Format::fp32: return multiply_rows<Format::fp32, true>(p);
    case Format::bf16: return multiply_words<Format::bf16>(p);
    case Format::int16: return multiply_words<Format::int16>(p);
    case Format::int8: return multiply_words<Format::int8>(p);
  }
}

/// A product at most one tile wide, whose b is readable up to a whole number of vectors.
inline void multiply_strip(const Product& p) {
  if (p.columns % lanes == 0) return multiply_whole_vectors(p);
  float spill[tile_rows][tile_columns];
  for (Index row = 0; row < p.rows; row += tile_rows) {
    const Index rows = std::min(tile_rows, p.rows - row);
    Product whole = p.part(row, 0, rows, p.columns);
    whole.columns = round_up(p.columns, lanes);
    whole.c = spill[0];
    whole.c_stride = tile_columns;
    whole.start = {nullptr, 0};
    multiply_whole_vectors(whole);
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < p.columns; ++j)
        p.c[(row + i) * p.c_stride + j] = spill[i][j] + (p.start.data ? *p.start.at(row + i, j) : 0);
    }
  }
}

/// For operands that are in cache, with b already as the micro-kernel needs it.
inline void multiply_in_place(const Product& p) {
  for (Index column = 0; column < p.columns; column += tile_columns) {
    multiply_strip(p.part(0, column, p.rows, tile_columns));
  }
}
