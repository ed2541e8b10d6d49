// Matrix products of any size, in blocks that stay in the caches. Operands are rounded as they are packed.

// A packed block of B, 256 x 256 words, takes a quarter to half of L2; a tile's rows of A take 6 KB of L1.
inline constexpr Index block_depth = 256;
inline constexpr Index block_columns = most_rounded_columns;
inline constexpr Index block_rows = 16 * tile_rows;

/// A thread's room for one block's operands.
struct Packing {
  float b[block_depth * block_columns], a[block_depth * block_rows], unpacked[block_depth * block_rows];
  float row_steps[block_rows], column_steps[block_columns];
};
inline constexpr Index packing_floats = sizeof(Packing) / sizeof(float);

inline void pack_b(const Product& p, Packing& room) {
  if (p.format == Format::fp32) return pack_strips<tile_columns>(p.b, p.depth, p.columns, room.b);
  if (p.b.column_stride == 1)
    return column_rounder(p.format)(p.b, p.depth, p.columns, tile_columns, room.b, room.column_steps);
  const Index words = words_for(p.format, p.depth);
  std::ranges::fill(room.column_steps, 0.F);
  for (Index column = 0; column < p.columns; column += tile_columns) {
    const Index count = std::min(tile_columns, p.columns - column);
    row_rounder(p.format)(p.b.from(0, column).transposed(), count, p.depth, room.unpacked,
                          room.column_steps + column);
    pack_strips<tile_columns>({room.unpacked, 1, words}, words, count, room.b + column * words);
  }
}

/// The block_rows from `row` on.
inline void pack_transposed_a(const Product& p, Index row, Packing& room) {
  const Index rows = std::min(block_rows, p.rows - row), words = words_for(p.format, p.depth);
  Matrix a = p.a.from(row, 0).transposed();
  if (p.format != Format::fp32) {
    column_rounder(p.format)(a, p.depth, rows, block_rows, room.unpacked, room.row_steps);
    a = {room.unpacked, block_rows};
  }
  pack_strips<tile_rows>(a, words, rows, room.a);
}

inline void prefetch_rows(const float* first, Index rows, Index stride, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < columns; column += line_floats) prefetch(first + row * stride + column);
  }
}

/// A product no deeper or wider than a block.
inline void multiply_block(const Product& p, Packing& room) {
  pack_b(p, room);
  const bool is_transposed = p.a.column_stride != 1;
  const Index words = words_for(p.format, p.depth);
  for (Index row = 0; row < p.rows; row += tile_rows) {
    Product line = p.part(row, 0, tile_rows, p.columns);
    line.depth = words;
    line.row_steps = room.row_steps;
    line.column_steps = room.column_steps;
    if (is_transposed) {
      if (row % block_rows == 0) pack_transposed_a(p, row, room);
      line.a = {room.a + row % block_rows * words, 1, tile_rows};
      line.row_steps += row % block_rows;
    } else if (p.format != Format::fp32) {
      row_rounder(p.format)(line.a, line.rows, p.depth, room.a, room.row_steps);
      line.a = {room.a, words};
    }
    for (Index column = 0; column < p.columns; column += tile_columns) {
      Product tile = line.part(0, column, tile_rows, tile_columns);
      tile.b = {room.b + column * words, tile_columns};
      prefetch_rows(tile.c, tile.rows, p.c_stride, tile.columns);
      const Index each = values_in_word(p.format), from = each * column;
      if (!is_transposed && from < p.depth && row + 2 * tile_rows <= p.rows)
        prefetch_rows(p.a.at(row + tile_rows, from), tile_rows, p.a.row_stride,
                      std::min(each * tile_columns, p.depth - from));
      multiply_strip(tile);
    }
    if (p.then != nullptr) (*p.then)(line);
  }
}

/// For a and b that are both contiguous along the depth.
inline void multiply_by_dots(const Product& p) {
  for (Index row = 0; row < p.rows; ++row) {
    for (Index column = 0; column < p.columns; ++column)
      p.c[row * p.c_stride + column] =
          dot(p.a.at(row, 0), p.b.at(0, column), p.depth) + (p.start.data ? *p.start.at(row, column) : 0);
  }
}

/// Any product, on one thread. `packing` has room for `packing_floats`.
inline void multiply(const Product& p, float* packing) {
  // A single tile of rows would read a packed B only once.
  const bool has_whole_rows = p.b.column_stride == 1 && p.columns % lanes == 0;
  const bool has_few_dots = p.a.column_stride == 1 && p.b.row_stride == 1 && p.columns <= tile_rows;
  if (p.rows <= tile_rows && p.format == Format::fp32 && (has_whole_rows || has_few_dots)) {
    (has_whole_rows ? multiply_in_place : multiply_by_dots)(p);
    if (p.then != nullptr) (*p.then)(p);
    return;
  }
  const Index deepest = block_depth * values_in_word(p.format);
  for (Index column = 0; column < p.columns; column += block_columns) {
    for (Index k = 0; k == 0 || k < p.depth; k += deepest) {
      Product block = p.part(0, column, p.rows, block_columns).onto_c(k > 0);
      block.depth = std::min(deepest, p.depth - k);
      block.a = block.a.from(0, k);
      block.b = block.b.from(k, 0);
      if (k + deepest < p.depth) block.then = nullptr;
      multiply_block(block, *reinterpret_cast<Packing*>(packing));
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

/// The same in the precision of dense layers, unless it is too thin for rounding to pay.
inline void multiply_dense(Context& context, Product p) {
  if (std::min({p.rows, p.columns, p.depth}) >= 32) p.format = context.formats.dense;
  multiply(context, p);
}
