// Lays out the operands of matrix products for the micro-kernel, and rounds them to pairs of 16 bits.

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

/// Word w of a 16-bit operand holds the value at this depth, and the one `lanes` further.
constexpr Index depth_of_word(Index word) { return word / lanes * 2 * lanes + word % lanes; }
constexpr Index words_for(Format format, Index depth) {
  return format == Format::fp32 ? depth : ceil_div(depth, values_in_word(format) * lanes) * lanes;
}

/// Rounds m[rows, depth], whose rows are contiguous, to words[rows, words_for(depth)]. int16 also gives each
/// row's step.
template <Format F>
void round_rows(Matrix m, Index rows, Index depth, float* words, float* steps) {
  const Index whole = depth / (2 * lanes) * (2 * lanes), rest = depth - whole;
  for (Index row = 0; row < rows; ++row) {
    const float* from = m.at(row, 0);
    const float* ahead = row + 2 < rows ? m.at(row + 2, 0) : from;
    const Vec last[2]{rest > 0 ? load_part(from + whole, std::min(rest, lanes)) : Vec{},
                      rest > lanes ? load_part(from + whole + lanes, rest - lanes) : Vec{}};
    Vec scale{};
    if constexpr (F == Format::int16) {
      Vec low = last[0] * last[0], high = last[1] * last[1];
      for (Index k = 0; k < whole; k += 2 * lanes) {
        low += load(from + k) * load(from + k);
        high += load(from + k + lanes) * load(from + k + lanes);
      }
      const Vec step = int16_step(splat(reduce(low + high, std::plus())));
      steps[row] = step[0];
      scale = 1.F / step;
    }
    for (Index k = 0; k < whole; k += 2 * lanes, words += lanes) {
      for (Index line = 0; line < 2 * lanes; line += line_floats) prefetch(ahead + k + line);
      store(words, pack_pair<F>(load(from + k), load(from + k + lanes), scale));
    }
    if (rest == 0) continue;
    store(words, pack_pair<F>(last[0], last[1], scale));
    words += lanes;
  }
}

inline constexpr Index most_rounded_columns = 256;

/// Rounds m[depth, columns], whose rows are contiguous, to strips [words_for(depth), width]. int16 also gives
/// each column's step. Both are filled up to a whole vector.
template <Format F>
void round_columns(Matrix m, Index depth, Index columns, Index width, float* words, float* steps) {
  Vec scales[most_rounded_columns / lanes];
  std::fill_n(scales, ceil_div(columns, lanes), Vec{});
  // Rows lie too far apart for the processor to guess the next.
  const auto row = [&](Index k) { return m.data + std::min(k, depth - 1) * m.row_stride; };
  if constexpr (F == Format::int16) {
    for (Index k = 0; k < depth; k += 4) {
      const float* rows[]{row(k), row(k + 1), row(k + 2), row(k + 3)};
      const Index ahead = k + 12 <= depth ? 8 * m.row_stride : 0;
      for_lanes(0, columns, [&](auto at) {
        Vec sum = scales[at.start / lanes];
        MANIERA_UNROLL
        for (const float* from : rows) {  // A last row that counts again only makes the step larger.
          prefetch(from + ahead + at.start);
          sum += at(from) * at(from);
        }
        scales[at.start / lanes] = sum;
      });
    }
    for (Index i = 0; i < ceil_div(columns, lanes); ++i) {
      store(steps + i * lanes, int16_step(scales[i]));
      scales[i] = 1.F / load(steps + i * lanes);
    }
  }
  const Index count = words_for(F, depth);
  for (Index word = 0; word < count; ++word) {
    const Index k = depth_of_word(word), next = depth_of_word(word + 4);
    const float *low = row(k), *high = row(k + lanes), *next_low = row(next), *next_high = row(next + lanes);
    for (Index first = 0; first < columns; first += width) {
      float* to = words + first * count + word * width - first;
      for_lanes(first, std::min(first + width, columns), [&](auto at) {
        prefetch(next_low + at.start);
        prefetch(next_high + at.start);
        store(to + at.start, pack_pair<F>(k < depth ? at(low) : Vec{}, k + lanes < depth ? at(high) : Vec{},
                                          scales[at.start / lanes]));
      });
    }
  }
}

inline auto row_rounder(Format format) {
  return format == Format::bf16 ? round_rows<Format::bf16> : round_rows<Format::int16>;
}
inline auto column_rounder(Format format) {
  return format == Format::bf16 ? round_columns<Format::bf16> : round_columns<Format::int16>;
}
