// The gradient of a 3x3 convolution's weights, by Winograd's method. For each point it is a matrix product
// whose depth is the tiles, so a 16-bit word pairs two boards. Bound by arithmetic.

/// Row i of `points` becomes tile i of the boards from `first` on. For int16, `steps` gets each channel's.
template <template <Index> class Transform>
void transform_boards(const Tiling& t, Format format, const Source& source, Index first, Index count,
                      Points points, float* steps, const BoardRoom& room) {
  const auto transform = plane_transform<Transform>(t, format);
  const Index each = values_in_word(format), size = t.plane_size();
  // Up to four tiles read each input, which makes its points at most twice as long as int16_length.
  if (format == Format::int16) {
    std::fill_n(steps, source.channels, 0.F);
    for (Index board = first; board < first + count; ++board) source.add_squares(t, board, steps);
    for_lanes(0, source.channels, [=](auto at) { at.set(steps, int16_step(at(steps))); });
  }
  for (Index board = 0; board < count; board += each) {
    const Index boards = std::min(each, count - board);
    for (Index channel = 0; channel < source.channels; channel += lanes) {
      for (Index i = 0; i < boards; ++i) source.read(t, first + board + i, channel, room.planes + i * size);
      transform(t, room.planes, boards == 2 ? room.planes + size : nullptr,
                reinterpret_cast<const Vec*>(steps + channel), 0, room.halfway,
                {points.at(0, board / each * t.tiles()) + channel, points.row_stride, points.point_stride});
    }
  }
}

template <Index Tile>
void restore_taps(Points sums, Index size, Gradient<float> taps) {
  for (Index i = 0; i < size; i += lanes) {
    transform_square<WeightGradientTransformOf<Tile>>(
        [=](Index point) { return load(sums.at(point) + i); },
        [=](Index tap, Vec value) { WholeVector{i, lanes}.put(taps, tap * size, value); });
  }
}

/// The points' gradient is summed over a piece of the boards and transformed back to taps. The pieces' taps
/// are then added in order.
inline void board_weight_gradient(Context& context, const Tiling& t, Index boards, const Source& x,
                                  const Source& dy, Gradient<float> dweight) {
  const Arena::Scope scope(context.scratch);
  const Format format = context.formats.backward;
  const Index in = x.channels, out = dy.channels, each = values_in_word(format);
  const Index block = each * t.boards_for(32), rows = block / each * t.tiles();
  const Index input_stride = Points::stride_for(rows, in), output_stride = Points::stride_for(rows, out);
  const Index sum_stride = Points::stride_for(in, out);
  const BoardRooms rooms(context, t, 2, in + 2 * out,
                         t.points() * (sum_stride + input_stride + output_stride));
  const Index piece_boards =
      std::min(round_up(t.boards_for(128), block), ceil_div(boards, context.pool.size()));
  const Index pieces = ceil_div(boards, piece_boards);
  float* taps = context.floats(pieces * 9 * in * out);
  context.balance(boards, piece_boards, [&](Share share) {
    const BoardRoom room = rooms.open(share.thread);
    const Points inputs{room.points, in, input_stride};
    const Points outputs{inputs.at(t.points()), out, output_stride};
    const Points sums{outputs.at(t.points()), out, sum_stride};
    float *dy_steps = room.steps + in, *point_steps = dy_steps + out;
    for_each_block(share.begin, share.end, block, [&](Index first, Index count, Index next) {
      transform_boards<InputTransformOf>(t, format, x, first, count, inputs, room.steps, room);
      transform_boards<OutputGradientTransformOf>(t, format, dy, first, count, outputs, dy_steps, room);
      Lookahead ahead;
      x.add_to(ahead, t.squares(), first + count, next);
      dy.add_to(ahead, t.squares(), first + count, next);
      for (Index point = 0; point < t.points(); ++point) {
        const float gain =
            gain_of_point<InputTransformOf>(t, point) * gain_of_point<OutputGradientTransformOf>(t, point);
        if (format == Format::int16)
          for_lanes(0, out, [&](auto at) { at.set(point_steps, gain * at(dy_steps)); });
        const Product product{.rows = in,
                              .columns = out,
                              .depth = ceil_div(count, each) * t.tiles(),
                              .a = inputs[point].transposed(),
                              .b = outputs[point],
                              .c = sums.at(point),
                              .c_stride = out,
                              .ahead = &ahead,
                              .format = format,
                              .row_steps = room.steps,
                              .column_steps = point_steps};
        multiply_in_place(product.onto_c(first > share.begin));
      }
    });
    (t.tile == 4 ? restore_taps<4> : restore_taps<3>)(sums, in * out,
                                                      {taps + share.begin / piece_boards * 9 * in * out});
  });
  split_lanes(context, 9 * in * out,
              [&](auto at) { at.put(dweight, 0, sum_rows(at, taps, pieces, 9 * in * out)); });
}
