// Winograd's convolution for 8x8 boards, between a Source and a Sink. Bound by arithmetic.
//
// Against winograd.inl, a board's four tiles share their transforms along the ranks, the weights' points are
// made once for each version of the parameters, and the products fetch the next boards.

/// 24 tiles fill the register tile four times, and their points take a quarter of a 1 MB L2.
inline constexpr Index block_boards = 6;

/// Transforms both halves of a line of 8 into 12 points. The overlap of InputTransform reads zeros off the
/// board.
template <class Transform, class Read, class Write>
void transform_halves(Read read, Write write) {
  constexpr Index margin = (Transform::in - 4) / 2;
  Vec line[8 + 2 * margin]{};
  MANIERA_UNROLL
  for (Index i = 0; i < 8; ++i) line[margin + i] = read(i);
  MANIERA_UNROLL
  for (Index half = 0; half < 2; ++half) {
    Vec points[6];
    Transform::apply(line + 4 * half, points);
    MANIERA_UNROLL
    for (Index i = 0; i < 6; ++i) write(half, i, points[i]);
  }
}

/// Rows 4 i to 4 i + 3 of `points` become the tiles of board first + i.
template <class Transform>
MANIERA_FLATTEN void transform_boards(const Source& source, Index first, Index count, Points points) {
  Vec squares[64];
  Vec halfway[12][8];
  for (Index board = 0; board < count; ++board) {
    for (Index channel = 0; channel < source.channels; channel += lanes) {
      source.read(first + board, channel, squares);
      for (Index rank = 0; rank < 8; ++rank) {
        transform_halves<Transform>(
            [&](Index file) { return squares[rank * 8 + file]; },
            [&](Index half, Index i, Vec value) { halfway[half * 6 + i][rank] = value; });
      }
      for (Index column = 0; column < 12; ++column) {
        float* to = points.at(column % 6, 4 * board + column / 6) + channel;
        transform_halves<Transform>([&](Index rank) { return halfway[column][rank]; },
                                    [&](Index half, Index i, Vec value) {
                                      store(to + 6 * i * points.point_stride + 2 * half * points.row_stride,
                                            value);
                                    });
      }
    }
  }
}

MANIERA_FLATTEN inline void restore_boards(Points points, Index first, Index count, const Sink& sink) {
  Vec halfway[8][12];
  Vec squares[64];
  for (Index board = 0; board < count; ++board) {
    for (Index channel = 0; channel < sink.channels; channel += lanes) {
      for (Index tile = 0; tile < 4; ++tile) {
        for (Index column = 0; column < 6; ++column) {
          const float* from = points.at(column, 4 * board + tile) + channel;
          Vec line[6];
          Vec ranks[4];
          MANIERA_UNROLL
          for (Index i = 0; i < 6; ++i) line[i] = load(from + 6 * i * points.point_stride);
          OutputTransform::apply(line, ranks);
          MANIERA_UNROLL
          for (Index i = 0; i < 4; ++i) halfway[tile / 2 * 4 + i][tile % 2 * 6 + column] = ranks[i];
        }
      }
      for (Index half = 0; half < 16; ++half)
        OutputTransform::apply(&halfway[half / 2][half % 2 * 6], squares + 4 * half);
      sink.write(first + board, channel, squares);
    }
  }
}

/// Calls body(first, count, how many follow in the next block) over blocks of nearly equal size.
template <class Body>
void for_each_block(Index begin, Index end, Index most, Body body) {
  const Index blocks = ceil_div(end - begin, most);
  const auto start = [&](Index block) { return begin + (end - begin) * std::min(block, blocks) / blocks; };
  for (Index block = 0; block < blocks; ++block)
    body(start(block), start(block + 1) - start(block), start(block + 2) - start(block + 1));
}

/// `flipped` gives the convolution that carries a gradient back.
MANIERA_NOINLINE inline Points board_weights(Context& context, op::WeightVersion version, const float* weight,
                                             Index in, Index out, bool flipped) {
  const op::ConvShape s{1, 8, 8, in, out, 3, 3};
  const op::ConvShape used = flipped ? turned_shape(s) : s;
  const Index stride = Points::stride_for(used.in, used.out);
  const float* points =
      context.prepared.get<float>(version, weight, flipped, winograd_points * stride, [&](float* room) {
        const Arena::Scope scope(context.scratch);
        transform_weights(context, used, flipped ? turned_weights(context, s, weight) : weight, room);
      });
  return {const_cast<float*>(points), used.out, stride};
}

inline Index conv_buffer_floats(Index channels) {
  return (winograd_points + 1) * Points::stride_for(4 * block_boards, channels);
}

/// At most block_boards from `first` on. The products prefetch the weights if they are `cold`, and else the
/// `next` boards. `buffer` has conv_buffer_floats of the wider side.
inline void convolve_block(Index first, Index count, Index next, bool cold, const Source& source,
                           Points weights, const Sink& sink, float* buffer) {
  const Index stride = Points::stride_for(4 * count, std::max(source.channels, sink.channels));
  // Each point's product overwrites the inputs of the point before, which halves the room in cache.
  const Points outputs{buffer, sink.channels, stride};
  const Points inputs{outputs.at(1), source.channels, stride};
  transform_boards<InputTransform>(source, first, count, inputs);
  Lookahead boards;
  sink.announce(boards, first, count);
  source.announce(boards, first + count, next);
  for (Index point = 0; point < winograd_points; ++point) {
    Lookahead next_weights;
    if (point + 1 < winograd_points) next_weights.add(weights.at(point + 1), weights.point_stride);
    Product product{4 * count,      sink.channels,     source.channels, inputs[point],
                    weights[point], outputs.at(point), sink.channels};
    product.ahead = cold ? &next_weights : &boards;
    multiply_in_place(product);
  }
  restore_boards(outputs, first, count, sink);
}

/// The boards [begin, end) on this thread.
inline void convolve_boards(Index begin, Index end, const Source& source, Points weights, const Sink& sink,
                            float* buffer) {
  for_each_block(begin, end, block_boards, [&](Index first, Index count, Index next) {
    convolve_block(first, count, next, first == begin, source, weights, sink, buffer);
  });
}

inline void convolve_boards(Context& context, Index boards, const Source& source, Points weights,
                            const Sink& sink) {
  const Arena::Scope scope(context.scratch);
  const PerThread buffers =
      context.floats_per_thread(conv_buffer_floats(std::max(source.channels, sink.channels)));
  bool* cold = context.scratch.allocate<bool>(context.pool.size());
  std::fill_n(cold, context.pool.size(), true);
  context.balance(boards, block_boards, [&](Share share) {
    convolve_block(share.begin, share.end - share.begin, std::min(block_boards, boards - share.end),
                   std::exchange(cold[share.thread], false), source, weights, sink, buffers[share.thread]);
  });
}

/// The gradient of the weights' points is summed over a piece of the boards and transformed back to taps. The
/// pieces' taps are then added in order.
inline void board_weight_gradient(Context& context, Index boards, const Source& x, const Source& dy,
                                  Gradient<float> dweight) {
  const Arena::Scope scope(context.scratch);
  const Index in = x.channels, out = dy.channels;
  const Index input_stride = Points::stride_for(4 * block_boards, in);
  const Index output_stride = Points::stride_for(4 * block_boards, out);
  const Index sum_stride = Points::stride_for(in, out);
  const PerThread buffers =
      context.floats_per_thread(winograd_points * (sum_stride + input_stride + output_stride));
  const Index piece_boards = std::min(5 * block_boards, ceil_div(boards, context.pool.size()));
  const Index pieces = ceil_div(boards, piece_boards);
  float* taps = context.floats(pieces * 9 * in * out);
  context.balance(boards, piece_boards, [&](Share share) {
    const Points inputs{buffers[share.thread], in, input_stride};
    const Points outputs{inputs.at(winograd_points), out, output_stride};
    const Points sums{outputs.at(winograd_points), out, sum_stride};
    for_each_block(share.begin, share.end, block_boards, [&](Index first, Index count, Index next) {
      transform_boards<InputTransform>(x, first, count, inputs);
      transform_boards<OutputGradientTransform>(dy, first, count, outputs);
      Lookahead ahead;
      x.announce(ahead, first + count, next);
      dy.announce(ahead, first + count, next);
      for (Index point = 0; point < winograd_points; ++point) {
        Product product{in, out, 4 * count, inputs[point].transposed(), outputs[point], sums.at(point), out};
        product.ahead = &ahead;
        multiply_in_place(product.onto_c(first > share.begin));
      }
    });
    float* own = taps + share.begin / piece_boards * 9 * in * out;
    for (Index i = 0; i < in * out; i += lanes) {
      transform_square<WeightGradientTransform>(
          [&](Index point) { return load(sums.at(point) + i); },
          [&](Index tap, Vec value) { store(own + tap * in * out + i, value); });
    }
  });
  split_lanes(context, 9 * in * out,
              [&](auto at) { at.put(dweight, 0, sum_rows(at, taps, pieces, 9 * in * out)); });
}
