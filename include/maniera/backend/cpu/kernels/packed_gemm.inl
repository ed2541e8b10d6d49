// A few rows times weights that were packed beforehand. The rows stay in L2, and a strip of the weights in L1
// while the next is fetched, so the weights are read once and may come from L3.

struct PackedWeights {
  /// Of m[in, out], in the precision of dense layers. They are kept for as long as `version` is.
  PackedWeights(Context& context, op::WeightVersion version, Matrix m, Index in, Index out)
      : depth(in), columns(out), format(in >= 32 ? context.formats.dense : Format::fp32) {
    constexpr Index piece = 64;
    const Index words = words_for(format, depth), padded = round_up(columns, piece);
    const bool is_transposed = m.column_stride != 1;
    const auto pack = [&](float* room) {
      const PerThread upright = context.floats_per_thread(is_transposed ? depth * piece : 0);
      context.split(padded / piece, depth * piece, [&](Share share) {
        for (Index first = share.begin * piece; first < share.end * piece; first += piece) {
          const Index count = std::min(piece, columns - first);
          Matrix part = m.from(0, first);
          if (format == Format::fp32) {
            pack_strips<tile_columns>(part, depth, count, room + first * words);
            continue;
          }
          if (is_transposed) {
            transpose(part.data, count, depth, m.column_stride, upright[share.thread], piece);
            part = {upright[share.thread], piece};
          }
          column_rounder(format)(part, depth, count, tile_columns, room + first * words,
                                 room + padded * words + first);
        }
      });
    };
    const int form = 2 * static_cast<int>(format) + (is_transposed ? 1 : 0);
    strips = context.prepared.get<float>(version, m.data, form, (words + 1) * padded, pack);
    steps = strips + padded * words;
  }

  /// The columns from `first` on, which starts a strip.
  [[nodiscard]] PackedWeights part(Index first, Index count) const {
    PackedWeights result = *this;
    result.columns = count;
    result.strips += first * words_for(format, depth);
    result.steps += first;
    return result;
  }

  Index depth, columns;
  Format format;
  const float *strips, *steps;
};

/// The floats that multiply_packed() needs for rounding so many rows.
constexpr Index rounding_floats(Index rows, Index depth) { return rows * (round_up(depth, 2 * lanes) + 1); }

/// c[rows, b.columns] = start + a b.
inline void multiply_packed(Index rows, Matrix a, const PackedWeights& b, float* c, Index c_stride,
                            Matrix start, float* rounding) {
  const Index words = words_for(b.format, b.depth);
  Product p{rows, b.columns, words, a, {b.strips, tile_columns}, c, c_stride, start};
  p.format = b.format;
  if (b.format != Format::fp32) {
    row_rounder(b.format)(a, rows, b.depth, rounding, rounding + rows * words);
    p.a = {rounding, words};
    p.row_steps = rounding + rows * words;
    p.column_steps = b.steps;
  }
  for (Index column = 0; column < b.columns; column += tile_columns) {
    Product strip = p.part(0, column, rows, tile_columns);
    strip.b.data = b.strips + column * words;
    Lookahead ahead(std::min(line_floats, ceil_div(tile_columns, ceil_div(rows, tile_rows))));
    ahead.add(strip.b.data + words * tile_columns, words * tile_columns);
    strip.ahead = &ahead;
    multiply_strip(strip);
  }
}
