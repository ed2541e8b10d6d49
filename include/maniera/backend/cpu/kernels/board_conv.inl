// Winograd's convolution between a Source and a Sink, for whole vectors of channels. Bound by arithmetic.
//
// Against winograd.inl, a board's tiles share their transforms along the ranks, the weights' points are made
// once for each version of the parameters, the products fetch the next boards, and they may take 16 bits.

/// 24 tiles fill the register tile four times, and their points take a quarter of a 1 MB L2.
inline Index boards_in_block(const Tiling& t) { return t.boards_for(24); }

/// `channels` are those of the wider side.
inline BoardRooms conv_rooms(Context& context, const Tiling& t, Index channels) {
  const Index rows = boards_in_block(t) * t.tiles();
  return {context, t, round_up(channels / lanes, 4), rows + t.width + channels + t.height,
          std::max((t.points() + 1) * Points::stride_for(rows, channels), int8_room_floats(t, channels))};
}

/// Reads all of a board's planes, and gives each row of tiles its int16 step.
inline void read_and_measure(const Tiling& t, const Source& source, Index board, const BoardRoom& room,
                             Vec* steps) {
  Vec by_rank[longest_board_side];
  for (Index rank = 0; rank < t.height; ++rank) by_rank[rank] = Vec{};
  for (Index channel = 0; channel < source.channels; channel += lanes)
    source.read(t, board, channel, room.planes + channel / lanes * t.plane_size(), by_rank);
  for (Index down = 0; down < t.down; ++down) {
    Vec squares{};
    for (Index rank = std::max<Index>(down * t.tile - 1, 0);
         rank < std::min((down + 1) * t.tile + 1, t.height); ++rank)
      squares += by_rank[rank];
    steps[down] = int16_step(splat(reduce(squares, std::plus())));
  }
}

/// A board's tiles become the rows of `points` from `row` on. A word pairs two channels.
inline void transform_board(const Tiling& t, Format format, const Source& source, Index board, Points points,
                            Index row, const BoardRoom& room) {
  const auto transform = plane_transform<InputTransformOf>(t, format);
  const Index each = values_in_word(format), vectors = source.channels / lanes;
  Vec steps[ceil_div(longest_board_side, 3)];
  if (format == Format::int16) {
    read_and_measure(t, source, board, room, steps);
    for (Index tile = 0; tile < t.tiles(); ++tile) room.steps[row + tile] = steps[tile / t.across][0];
  }
  for (Index v = 0; v < vectors; v += each) {
    Vec* low = room.planes + (format == Format::int16 ? v * t.plane_size() : 0);
    Vec* high = each == 2 && v + 1 < vectors ? low + t.plane_size() : nullptr;
    if (format != Format::int16) source.read(t, board, v * lanes, low);
    if (format == Format::bf16 && high != nullptr) source.read(t, board, (v + 1) * lanes, high);
    transform(t, low, high, steps, 1, room.halfway,
              {points.at(0, row) + v / each * lanes, points.row_stride, points.point_stride});
  }
}

/// At most boards_in_block from `first` on. The products prefetch the weights if they are `cold`, and then
/// the `next` boards.
inline void convolve_block(const Tiling& t, Index first, Index count, Index next, bool cold,
                           const Source& source, const BoardWeights& weights, const Sink& sink,
                           const BoardRoom& room) {
  if (weights.format == Format::int8) {
    for (Index board = first; board < first + count; ++board)
      convolve_int8(t, board, source, weights, sink, room);
    return;
  }
  const Index rows = count * t.tiles(),
              stride = Points::stride_for(rows, std::max(weights.depth, sink.channels));
  // Each point's product overwrites the inputs of the point before, which halves the room in cache.
  const Points outputs{room.points, sink.channels, stride};
  const Points inputs{outputs.at(1), weights.depth, stride};
  for (Index i = 0; i < count; ++i)
    transform_board(t, weights.format, source, first + i, inputs, i * t.tiles(), room);
  Lookahead ahead;
  if (cold) ahead.add(weights.at(1, 0), (t.points() - 1) * weights.point_stride());
  sink.add_to(ahead, t.squares(), first, count);
  source.add_to(ahead, t.squares(), first + count, next);
  Product product{.rows = rows, .c_stride = sink.channels, .ahead = &ahead, .row_steps = room.steps};
  for (Index point = 0; point < t.points(); ++point) {
    product.a = inputs[point];
    weights.multiply(product, point, outputs.at(point));
  }
  const auto restore = t.tile == 4 ? restore_plane<4> : restore_plane<3>;
  for (Index i = 0; i < count; ++i) {
    for (Index channel = 0; channel < sink.channels; channel += lanes) {
      restore(t, {outputs.at(0, i * t.tiles()) + channel, sink.channels, stride}, room.ranks, room.squares);
      sink.write(t.squares(), first + i, channel, room.squares);
    }
  }
}

/// The boards [begin, end) on this thread.
inline void convolve_boards(const Tiling& t, Index begin, Index end, const Source& source,
                            const BoardWeights& weights, const Sink& sink, const BoardRoom& room) {
  for_each_block(begin, end, boards_in_block(t), [&](Index first, Index count, Index next) {
    convolve_block(t, first, count, next, first == begin, source, weights, sink, room);
  });
}

inline void convolve_boards(Context& context, const Tiling& t, Index boards, const Source& source,
                            const BoardWeights& weights, const Sink& sink) {
  const Arena::Scope scope(context.scratch);
  const BoardRooms rooms = conv_rooms(context, t, std::max(source.channels, sink.channels));
  context.balance(boards, boards_in_block(t), [&](Share share) {
    const bool cold = !rooms.is_open(share.thread);
    convolve_block(t, share.begin, share.end - share.begin, std::min(boards_in_block(t), boards - share.end),
                   cold, source, weights, sink, rooms.open(share.thread));
  });
}
