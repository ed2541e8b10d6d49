// A 3x3 convolution's weights as the micro-kernel reads them, made once for each version of the parameters.

/// For each of Winograd's points, or in int8 for all taps at once, strips [depth, width] of words. They lie
/// in the order in which they are read.
struct BoardWeights {
  Format format;
  Index depth, out;
  float* words = nullptr;
  /// Of integers: [points, out].
  float* steps = nullptr;

  [[nodiscard]] Index width() const { return std::min(tile_columns, out); }
  /// The extra line keeps the points off the same cache sets.
  [[nodiscard]] Index point_stride() const { return depth * round_up(out, width()) + line_floats; }
  [[nodiscard]] float* at(Index point, Index column) const {
    return words + point * point_stride() + column / width() * width() * depth + column % width();
  }

  /// c = bias + a times a point's weights. It fills in the rest of `p`, which is slow to copy.
  void multiply(Product& p, Index point, float* c, const float* bias = nullptr) const {
    p.format = format;
    p.depth = depth;
    for (Index column = 0; column < out; column += tile_columns) {
      p.columns = std::min(tile_columns, out - column);
      p.b = {words + point * point_stride() + column * depth, width()};
      p.c = c + column;
      p.start = {bias != nullptr ? bias + column : nullptr, 0};
      p.column_steps = steps + point * out + column;
      multiply_whole_vectors(p);
    }
  }
};

/// A cache line of output channels at a time. In int16, the taps' length bounds that of each point's column.
template <Index Tile, Format F>
void make_winograd_weights(Context& context, const Tiling& t, const float* weight, Index in,
                           const BoardWeights& made) {
  constexpr Index side = Tile + 2, points = side * side;
  static constexpr std::array<float, side> gains = gains_of<WeightTransformOf<Tile>>();
  const Index out = made.out, stride = made.point_stride(), width = made.width();
  split_items(context, out / line_floats, points * in * line_floats, [&](Index line) {
    Vec scales[line_floats / lanes][points]{};
    for (Index i = 0; F == Format::int16 && i < line_floats; i += lanes) {
      const WholeVector at{line * line_floats + i, lanes};
      const Vec squares =
          sum_squares(9 * in, [=](Index row) { return at(weight + row * out) * at(weight + row * out); });
      for (Index point = 0; point < points; ++point) {
        const Vec step = int16_step(squares) * (gains[point / side] * gains[point % side]);
        scales[i / lanes][point] = 1.F / step;
        at.set(made.steps + point * out, step * gain_of_point<InputTransformOf>(t, point));
      }
    }
    for (Index i = 0; i < line_floats; i += lanes) {
      const Index column = line * line_floats + i;
      float* to = made.at(0, column);
      for (Index word = 0; word < made.depth; ++word, to += width) {
        const auto transform = [=](Index row, auto write) {
          const float* from = weight + std::min(row, in - 1) * out + column;
          transform_square<WeightTransformOf<Tile>>(
              [=](Index tap) { return row < in ? load(from + tap * in * out) : Vec{}; }, write);
        };
        if constexpr (F == Format::fp32) {
          transform(word, [=](Index point, Vec value) { store(to + point * stride, value); });
        } else {
          Vec low[points];
          transform(depth_of_word(word), [&](Index point, Vec value) { low[point] = value; });
          transform(depth_of_word(word) + lanes, [&, to](Index point, Vec value) {
            store(to + point * stride, pack_pair<F>(low[point], value, scales[i / lanes][point]));
          });
        }
      }
    }
  });
}

template <Index Tile>
auto winograd_weights_maker(Format format) {
  return format == Format::fp32   ? make_winograd_weights<Tile, Format::fp32>
         : format == Format::bf16 ? make_winograd_weights<Tile, Format::bf16>
                                  : make_winograd_weights<Tile, Format::int16>;
}

/// The taps go file by file. Each output channel's largest weight becomes 127, and after the steps come the
/// sums of the rounded weights.
inline void make_int8_weights(const float* weight, Index in, const BoardWeights& made) {
  const Index out = made.out, words = made.depth / 9;
  for (Index column = 0; column < out; column += lanes) {
    Vec largest = splat(1e-30F), sum{};
    for (Index row = 0; row < 9 * in; ++row)
      largest = max(largest, max(load(weight + row * out + column), -load(weight + row * out + column)));
    const Vec step = largest * (1.F / 127);
    for (Index k = 0; k < made.depth; ++k) {
      const Index tap = k / words % 3 * 3 + k / words / 3, word = k % words;
      Vec rounded[4];
      for (Index i = 0; i < 4; ++i) {
        const Index row = (word / lanes * 4 + i) * lanes + word % lanes;
        rounded[i] =
            (row < in ? load(weight + (tap * in + row) * out + column) / step : Vec{}) + integer_rounder;
        sum += rounded[i] - integer_rounder;
      }
      store(made.at(0, column) + k * made.width(), pack_bytes(rounded));
    }
    store(made.steps + column, step);
    store(made.steps + out + column, sum * step);
  }
}

/// `flipped` gives the convolution that carries a gradient back.
MANIERA_NOINLINE inline BoardWeights board_weights(Context& context, const Tiling& t, Format format,
                                                   op::WeightVersion version, const float* weight, Index in,
                                                   Index out, bool flipped = false) {
  const op::ConvShape s{1, t.height, t.width, in, out, 3, 3};
  if (flipped) std::swap(in, out);
  const bool is_direct = format == Format::int8;
  BoardWeights made{format, (is_direct ? 9 : 1) * words_for(format, in), out};
  const Index words = (is_direct ? 1 : t.points()) * made.point_stride();
  const auto place = [&](float* room) {
    made.words = room;
    made.steps = room + words;
  };
  const int form = 16 * static_cast<int>(t.tile) + 2 * static_cast<int>(format) + (flipped ? 1 : 0);
  place(const_cast<float*>(
      context.prepared.get<float>(version, weight, form, words + t.points() * out, [&](float* room) {
        const Arena::Scope scope(context.scratch);
        place(room);
        const float* taps = flipped ? turned_weights(context, s, weight) : weight;
        if (is_direct) return make_int8_weights(taps, in, made);
        (t.tile == 4 ? winograd_weights_maker<4>(format) : winograd_weights_maker<3>(format))(context, t,
                                                                                              taps, in, made);
      })));
  return made;
}
