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
  Index rows, columns, depth;
  Matrix a, b;
  float* c;
  Index c_stride;
  Matrix start{nullptr, 0};
  /// If given, what to prefetch meanwhile.
  Lookahead* ahead = nullptr;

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
            ahead};
  }
};

/// The micro-kernel, on the rows [row, end) in steps of `Rows`. It returns where it stopped. Rows of b are
/// contiguous, and it reads and writes whole vectors.
template <Index Rows, Index Vectors>
Index multiply_tiles(const Product& p, Index row, Index end) {
  const Matrix a = p.a, b = p.b, start = p.start;
  const Index depth = p.depth, c_stride = p.c_stride;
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
      prefetch(ahead + k * line_floats);
      MANIERA_UNROLL
      for (Index i = 0; i < Rows; ++i) {
        const Vec scalar = splat(from_a[i * a.row_stride]);
        MANIERA_UNROLL
        for (Index v = 0; v < Vectors; ++v) sums[i][v] += scalar * load(from_b + v * lanes);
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
template <Index Vectors = tile_vectors>
void multiply_whole_vectors(const Product& p) {
  if constexpr (Vectors > 1) {
    if (p.columns < Vectors * lanes) return multiply_whole_vectors<Vectors - 1>(p);
  }
  Index row = multiply_tiles<tile_rows, Vectors>(p, 0, p.rows % tile_rows == 2 ? p.rows - 8 : p.rows);
  if (row < p.rows) row = multiply_tiles<4, Vectors>(p, row, p.rows);
  if (row < p.rows) row = multiply_tiles<2, Vectors>(p, row, p.rows);
  if (row < p.rows) multiply_tiles<1, Vectors>(p, row, p.rows);
}

/// A product at most one tile wide, whose b is readable up to a whole number of vectors.
inline void multiply_strip(const Product& p) {
  if (p.columns % lanes == 0) return multiply_whole_vectors(p);
  float spill[tile_rows][tile_columns];
  for (Index row = 0; row < p.rows; row += tile_rows) {
    const Index rows = std::min(tile_rows, p.rows - row);
    multiply_whole_vectors(
        {rows, round_up(p.columns, lanes), p.depth, p.a.from(row, 0), p.b, spill[0], tile_columns});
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

// A packed block of B, 256 x 256 floats, takes a quarter to half of L2; a tile's rows of A take 6 KB of L1.
inline constexpr Index block_depth = 256;
inline constexpr Index block_columns = 256;
inline constexpr Index block_rows = 16 * tile_rows;
inline constexpr Index packing_floats = block_depth * (block_columns + block_rows);

/// to[column, row] = from[row, column].
inline void transpose(const float* from, Index rows, Index columns, Index from_stride, float* to,
                      Index to_stride) {
  const Index whole_rows = rows / 4 * 4, whole_columns = columns / 4 * 4;
  for (Index row = 0; row < whole_rows; row += 4) {
    for (Index column = 0; column < whole_columns; column += 4)
      transpose_4x4(from + row * from_stride + column, from_stride, to + column * to_stride + row, to_stride);
  }
  for (Index row = 0; row < rows; ++row) {
    for (Index column = row < whole_rows ? whole_columns : 0; column < columns; ++column)
      to[column * to_stride + row] = from[row * from_stride + column];
  }
}

/// Copies m[depth, columns] into strips [depth, Width], one after another, padded with zeros. One of its
/// strides is 1.
template <Index Width>
void pack_strips(Matrix m, Index depth, Index columns, float* packed) {
  if (columns % Width != 0) std::fill_n(packed + columns / Width * Width * depth, Width * depth, 0.F);
  if (m.column_stride != 1) {
    for (Index column = 0; column < columns; column += Width)
      transpose(m.at(0, column), std::min(Width, columns - column), depth, m.column_stride,
                packed + column * depth, Width);
    return;
  }
  const Index whole = columns / Width * Width;
  for (Index k = 0; k < depth; ++k) {
    const float* row = m.data + k * m.row_stride;
    // Rows lie too far apart for the processor to guess the next.
    for (Index column = 0; k + 8 < depth && column < columns; column += line_floats)
      prefetch(row + 8 * m.row_stride + column);
    for (Index column = 0; column < whole; column += Width)
      std::memcpy(packed + column * depth + k * Width, row + column, sizeof(float) * Width);
    std::copy(row + whole, row + columns, packed + whole * depth + k * Width);
  }
}

inline void prefetch_rows(const float* first, Index rows, Index stride, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < columns; column += line_floats) prefetch(first + row * stride + column);
  }
}

/// A product no deeper or wider than a block. A is packed only if it is transposed.
inline void multiply_block(const Product& p, float* packing) {
  float* packed_b = packing;
  float* packed_a = packing + block_depth * block_columns;
  pack_strips<tile_columns>(p.b, p.depth, p.columns, packed_b);
  const bool pack_a = p.a.column_stride != 1;
  for (Index row = 0; row < p.rows; row += tile_rows) {
    if (pack_a && row % block_rows == 0) {
      pack_strips<tile_rows>(p.a.from(row, 0).transposed(), p.depth, std::min(block_rows, p.rows - row),
                             packed_a);
    }
    for (Index column = 0; column < p.columns; column += tile_columns) {
      Product tile = p.part(row, column, tile_rows, tile_columns);
      tile.b = {packed_b + column * p.depth, tile_columns};
      if (pack_a) tile.a = {packed_a + row % block_rows * p.depth, 1, tile_rows};
      prefetch_rows(tile.c, tile.rows, p.c_stride, tile.columns);
      if (!pack_a && column < p.depth && row + 2 * tile_rows <= p.rows)
        prefetch_rows(p.a.at(row + tile_rows, column), tile_rows, p.a.row_stride,
                      std::min(tile_columns, p.depth - column));
      multiply_strip(tile);
    }
  }
}

/// Any product, on one thread. `packing` has room for `packing_floats`.
inline void multiply(const Product& p, float* packing) {
  // A single tile of rows would read a packed B only once.
  if (p.rows <= tile_rows && p.b.column_stride == 1 && p.columns % lanes == 0) return multiply_in_place(p);
  for (Index column = 0; column < p.columns; column += block_columns) {
    for (Index k = 0; k == 0 || k < p.depth; k += block_depth) {
      Product block = p.part(0, column, p.rows, block_columns).onto_c(k > 0);
      block.depth = std::min(block_depth, p.depth - k);
      block.a = block.a.from(0, k);
      block.b = block.b.from(k, 0);
      multiply_block(block, packing);
    }
  }
}

/// Any product, its longer side shared among the threads. Their number does not change the result.
inline void multiply(Context& context, const Product& p) {
  const Arena::Scope scope(context.scratch);
  const PerThread packing = context.floats_per_thread(packing_floats);
  // Pieces of columns share no packing, so there can be many; each piece of rows packs all of B again.
  const bool by_rows = p.rows > p.columns && p.columns < 2 * block_columns * context.pool.size();
  const Index unit = by_rows ? tile_rows : tile_columns;
  const Index units = ceil_div(by_rows ? p.rows : p.columns, unit);
  const auto work = [&](Share share) {
    const Index first = share.begin * unit;
    const Index count = (share.end - share.begin) * unit;
    multiply(by_rows ? p.part(first, 0, count, p.columns) : p.part(0, first, p.rows, count),
             packing[share.thread]);
  };
  if (p.rows <= tile_rows || p.rows * p.columns * p.depth < 64 * Context::values_worth_splitting)
    return context.split(1, 0, [&](Share) { work({0, units, 0}); });
  context.balance(units, (by_rows ? 8 * block_rows : block_columns) / unit, work);
}
