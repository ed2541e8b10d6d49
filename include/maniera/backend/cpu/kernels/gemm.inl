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
            start.data ? start.from(row, column) : start};
  }
};

/// The micro-kernel. Rows of b are contiguous, and readable up to a whole number of vectors.
template <Index Rows, Index Vectors>
void multiply_tile(const Product& p, Index first_row) {
  Vec sums[Rows][Vectors];
  MANIERA_UNROLL
  for (Index row = 0; row < Rows; ++row) {
    MANIERA_UNROLL
    for (Index v = 0; v < Vectors; ++v) sums[row][v] = Vec{};
  }
  const float* a = p.a.at(first_row, 0);
  const float* b = p.b.data;
  for (Index k = p.depth; k > 0; --k, a += p.a.column_stride, b += p.b.row_stride) {
    MANIERA_UNROLL
    for (Index row = 0; row < Rows; ++row) {
      const Vec scalar = splat(a[row * p.a.row_stride]);
      MANIERA_UNROLL
      for (Index v = 0; v < Vectors; ++v) sums[row][v] += scalar * load(b + v * lanes);
    }
  }
  const bool ragged = p.columns < Vectors * lanes;
  float spill[Rows][Vectors * lanes];
  MANIERA_UNROLL
  for (Index row = 0; row < Rows; ++row) {
    float* c = ragged ? spill[row] : p.c + (first_row + row) * p.c_stride;
    const float* start =
        p.start.data && !ragged ? p.start.data + (first_row + row) * p.start.row_stride : nullptr;
    MANIERA_UNROLL
    for (Index v = 0; v < Vectors; ++v)
      store(c + v * lanes, start ? sums[row][v] + load(start + v * lanes) : sums[row][v]);
  }
  for (Index row = 0; ragged && row < Rows; ++row) {
    for (Index column = 0; column < p.columns; ++column) {
      const float start = p.start.data ? *p.start.at(first_row + row, column) : 0;
      p.c[(first_row + row) * p.c_stride + column] = start + spill[row][column];
    }
  }
}

/// A product at most one tile wide. The last rows go to lower tiles, so that nothing is padded.
template <Index Vectors = tile_vectors>
void multiply_strip(const Product& p) {
  if constexpr (Vectors > 1) {
    if (p.columns <= (Vectors - 1) * lanes) return multiply_strip<Vectors - 1>(p);
  }
  Index row = 0;
  for (; row + tile_rows <= p.rows; row += tile_rows) multiply_tile<tile_rows, Vectors>(p, row);
  for (; row + 4 <= p.rows; row += 4) multiply_tile<4, Vectors>(p, row);
  for (; row + 2 <= p.rows; row += 2) multiply_tile<2, Vectors>(p, row);
  if (row < p.rows) multiply_tile<1, Vectors>(p, row);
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

/// Copies m[depth, columns] into strips [depth, Width], one after another, padded with zeros.
template <Index Width>
void pack_strips(Matrix m, Index depth, Index columns, float* packed) {
  constexpr Index rows_at_once = 16;
  if (columns % Width != 0) std::fill_n(packed + columns / Width * Width * depth, Width * depth, 0.F);
  // A few rows at a time, so that a transposed source is read by whole cache lines.
  for (Index first = 0; first < depth; first += rows_at_once) {
    const Index last = std::min(first + rows_at_once, depth);
    for (Index column = 0; column < columns; column += Width) {
      float* strip = packed + column * depth;
      const Index width = std::min(Width, columns - column);
      if (m.column_stride == 1 && width == Width) {
        for (Index k = first; k < last; ++k)
          std::memcpy(strip + k * Width, m.at(k, column), sizeof(float) * Width);
        continue;
      }
      for (Index j = 0; j < width; ++j) {
        for (Index k = first; k < last; ++k) strip[k * Width + j] = *m.at(k, column + j);
      }
    }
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
      multiply_strip(tile);
    }
  }
}

/// Any product, on one thread. `packing` has room for `packing_floats`.
inline void multiply(const Product& p, float* packing) {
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
  const bool by_rows = p.rows >= p.columns;
  const Index unit = by_rows ? tile_rows : tile_columns;
  const Index units = ceil_div(by_rows ? p.rows : p.columns, unit);
  context.split(units, unit * std::min(p.rows, p.columns) * p.depth / lanes, [&](Share share) {
    const Index first = share.begin * unit;
    const Index count = (share.end - share.begin) * unit;
    multiply(by_rows ? p.part(first, 0, count, p.columns) : p.part(0, first, p.rows, count),
             packing[share.thread]);
  });
}
