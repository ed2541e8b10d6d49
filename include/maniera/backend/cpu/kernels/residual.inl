// Residual blocks and the whole tower, out of the board kernels.

inline BoardWeights board_weights(Context& context, const Tiling& t, Format format, op::WeightVersion version,
                                  const op::NormedConv<float>& conv, bool flipped = false) {
  return board_weights(context, t, format, version, conv.weight.value, conv.in, conv.out, flipped);
}

inline void run(Context& context, const op::ResidualBlock<float>& f) {
  const ResidualState s(f);
  const Tiling t(f.board.height, f.board.width);
  const op::Excitation<float>& se = f.weights.se;
  const Index board_size = t.squares() * se.channels;
  const Format format = f.is_inference ? context.formats.inference : context.formats.forward;
  float* variances = s.first.frozen() ? nullptr : context.floats(f.boards * se.channels);
  const auto conv_and_measure = [&](const Source& source, const op::NormedConv<float>& conv,
                                    const op::BatchNorm<float>& norm) {
    convolve_boards(context, t, f.boards, source, board_weights(context, t, format, f.version, conv),
                    {.values = const_cast<float*>(norm.x),
                     .channels = conv.out,
                     .means = s.means,
                     .variances = variances});
    if (norm.frozen()) return;
    merge_moments(norm, s.means, variances);
    run(context,
        op::SumRows<float>{f.groups.count, conv.out, norm.mean, f.group_weight, {conv.mean.gradient, true}});
    run(context,
        op::SumRows<float>{
            f.groups.count, conv.out, norm.variance, f.group_weight, {conv.variance.gradient, true}});
  };
  conv_and_measure({f.x, se.channels}, f.weights.first, s.first);
  conv_and_measure({s.first.x, se.channels, &s.first}, f.weights.second, s.second);
  const Excite excite{se, transposed_squeeze(context, f.version, se), s.second, s.means};
  split_items(context, f.boards, board_size, [&](Index board) {
    excite_board(excite, board, s.gates + board * ResidualState::gates_size(se), f.x + board * board_size,
                 f.y + board * board_size);
  });
}

inline void run(Context& context, const op::ResidualBlockBackward<float>& b) {
  const op::ResidualBlock<float>& f = b.forward;
  const ResidualState s(f);
  const Tiling t(f.board.height, f.board.width);
  const op::Excitation<float>& se = f.weights.se;
  const Index channels = se.channels, board_size = t.squares() * channels,
              gates_size = ResidualState::gates_size(se);
  const auto onto = [](op::Trained<float> parameter) { return Gradient<float>{parameter.gradient, true}; };
  const auto flipped = [&](const op::NormedConv<float>& conv) {
    return board_weights(context, t, context.formats.backward, f.version, conv, true);
  };
  float* dnormed = context.floats(f.boards * board_size);
  float* dgates = context.floats(f.boards * gates_size);
  const NormSums second_sums(context, s.second), first_sums(context, s.first);

  const Excite excite{se, transposed_squeeze(context, f.version, se), s.second, s.means};
  split_items(context, f.boards, board_size, [&](Index board) {
    const Index i = board * board_size;
    excite_board_backward(excite, board, s.gates + board * gates_size, f.y + i, b.dy + i,
                          dgates + board * gates_size, dnormed + i,
                          {b.dx ? b.dx.data + i : nullptr, b.dx.add}, second_sums);
  });
  add_excitation_gradients(context, f.boards, se, s.gates, dgates);

  merge_sums(context, s.second, second_sums, onto(f.weights.second.gamma), onto(f.weights.second.beta));
  const Source second{dnormed, channels, &s.second, &second_sums};
  board_weight_gradient(context, t, f.boards, {s.first.x, channels, &s.first}, second,
                        onto(f.weights.second.weight));
  // In place: a board is read whole before it is written.
  convolve_boards(context, t, f.boards, second, flipped(f.weights.second),
                  {.values = dnormed, .channels = channels, .norm = &s.first, .sums = &first_sums});

  merge_sums(context, s.first, first_sums, onto(f.weights.first.gamma), onto(f.weights.first.beta));
  const Source first{dnormed, channels, &s.first, &first_sums};
  board_weight_gradient(context, t, f.boards, {f.x, channels}, first, onto(f.weights.first.weight));
  if (!b.dx) return;
  convolve_boards(context, t, f.boards, first, flipped(f.weights.first),
                  {.values = b.dx.data, .channels = channels, .add = true});
}

/// A thread takes a few boards through all the layers, in place in the output, and never waits for another.
inline void run(Context& context, const op::Tower<float>& f) {
  struct Block {
    BoardWeights first, second;
    const float* squeeze;
  };
  const Tiling t(f.board.height, f.board.width);
  const auto weights_of = [&](const op::NormedConv<float>& conv) {
    return board_weights(context, t, context.formats.inference, f.version, conv);
  };
  const Index most = 2 * boards_in_block(t);
  const Index channels = f.stem.out, board_size = t.squares() * channels;
  auto* blocks = context.scratch.allocate<Block>(std::ssize(f.blocks));
  Index gates_size = 0;
  for (Block* next = blocks; const op::ResidualWeights<float>& block : f.blocks) {
    *next++ = {weights_of(block.first), weights_of(block.second),
               transposed_squeeze(context, f.version, block.se)};
    gates_size = std::max(gates_size, ResidualState::gates_size(block.se));
  }
  const bool sparse = suits_bit_planes(f.planes, f.stem.in, channels);
  // A first layer is never rounded; see op::Linear::reads_data.
  const BoardWeights stem =
      sparse ? BoardWeights{} : board_weights(context, t, Format::fp32, f.version, f.stem);
  const float* by_plane =
      sparse ? weights_by_plane(context, f.version, f.stem.weight.value, f.stem.in, channels) : nullptr;
  const BoardRooms rooms = conv_rooms(context, t, std::max(f.stem.in, channels));
  const PerThread inner = context.floats_per_thread(most * (board_size + channels) + gates_size);

  context.balance(f.boards, most, [&](Share share) {
    const BoardRoom room = rooms.open(share.thread);
    float* raw = inner[share.thread];
    float* means = raw + most * board_size;
    const Index first = share.begin, count = share.end - share.begin;
    float* y = f.y + first * board_size;
    if (!sparse) convolve_boards(t, first, first + count, {f.x, f.stem.in}, stem, {f.y, channels}, room);
    const op::BatchNorm<float> stem_norm = ResidualState::frozen(f.stem, count, y);
    for (Index board = 0; board < count; ++board) {
      if (sparse) convolve_planes(f.planes, first + board, by_plane, {f.y, channels});
      for (Index channel = 0; channel < channels; channel += lanes) {
        const WholeVector at{channel, lanes};
        const ChannelNorm norm = channel_norm(at, stem_norm, 0);
        for (Index i = board * board_size; i < (board + 1) * board_size; i += channels)
          at.set(y + i, relu(norm(at(y + i))));
      }
    }
    for (std::size_t i = 0; i < f.blocks.size(); ++i) {
      const op::BatchNorm<float> first_norm =
          ResidualState::frozen(f.blocks[i].first, count, raw, t.squares());
      const op::BatchNorm<float> second_norm =
          ResidualState::frozen(f.blocks[i].second, count, raw, t.squares());
      convolve_boards(t, 0, count, {y, channels}, blocks[i].first, {raw, channels}, room);
      convolve_boards(t, 0, count, {raw, channels, &first_norm}, blocks[i].second,
                      {.values = raw, .channels = channels, .means = means}, room);
      for (Index board = 0; board < count; ++board) {
        excite_board({f.blocks[i].se, blocks[i].squeeze, second_norm, means}, board, means + most * channels,
                     y + board * board_size, y + board * board_size);
      }
    }
  });
}
