// Residual blocks and the whole tower, out of the board kernels.

inline Points board_weights(Context& context, op::WeightVersion version, const op::NormedConv<float>& conv,
                            bool flipped = false) {
  return board_weights(context, version, conv.weight.value, conv.in, conv.out, flipped);
}

inline void run(Context& context, const op::ResidualBlock<float>& f) {
  const ResidualState s(f);
  const op::Excitation<float>& se = f.weights.se;
  const Index board_size = 64 * se.channels;
  float* variances = s.first.frozen() ? nullptr : context.floats(f.boards * se.channels);
  const auto conv_and_measure = [&](const Source& source, const op::NormedConv<float>& conv,
                                    const op::BatchNorm<float>& norm) {
    convolve_boards(context, f.boards, source, board_weights(context, f.version, conv),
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
  const op::Excitation<float>& se = f.weights.se;
  const Index channels = se.channels, board_size = 64 * channels, gates_size = ResidualState::gates_size(se);
  const auto onto = [](op::Trained<float> parameter) { return Gradient<float>{parameter.gradient, true}; };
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
  board_weight_gradient(context, f.boards, {s.first.x, channels, &s.first}, second,
                        onto(f.weights.second.weight));
  // In place: a board is read whole before it is written.
  convolve_boards(context, f.boards, second, board_weights(context, f.version, f.weights.second, true),
                  {.values = dnormed, .channels = channels, .norm = &s.first, .sums = &first_sums});

  merge_sums(context, s.first, first_sums, onto(f.weights.first.gamma), onto(f.weights.first.beta));
  const Source first{dnormed, channels, &s.first, &first_sums};
  board_weight_gradient(context, f.boards, {f.x, channels}, first, onto(f.weights.first.weight));
  if (!b.dx) return;
  convolve_boards(context, f.boards, first, board_weights(context, f.version, f.weights.first, true),
                  {.values = b.dx.data, .channels = channels, .add = true});
}

/// A thread takes a few boards through all the layers, in place in the output, and never waits for another.
inline void run(Context& context, const op::Tower<float>& f) {
  struct Block {
    Points first, second;
    const float* squeeze;
  };
  constexpr Index most = 2 * block_boards;
  const Index channels = f.stem.out, board_size = 64 * channels;
  auto* blocks = context.scratch.allocate<Block>(std::ssize(f.blocks));
  Index gates_size = 0;
  for (Block* next = blocks; const op::ResidualWeights<float>& block : f.blocks) {
    *next++ = {board_weights(context, f.version, block.first),
               board_weights(context, f.version, block.second),
               transposed_squeeze(context, f.version, block.se)};
    gates_size = std::max(gates_size, ResidualState::gates_size(block.se));
  }
  const bool sparse = suits_bit_planes(f.planes, f.stem.in, channels);
  const Points stem = sparse ? Points{} : board_weights(context, f.version, f.stem);
  const PerThread buffers = context.floats_per_thread(conv_buffer_floats(std::max(f.stem.in, channels)));
  const PerThread inner = context.floats_per_thread(most * (board_size + channels) + gates_size);

  context.balance(f.boards, most, [&](Share share) {
    float* buffer = buffers[share.thread];
    float* raw = inner[share.thread];
    float* means = raw + most * board_size;
    const Index first = share.begin, count = share.end - share.begin;
    float* y = f.y + first * board_size;
    if (!sparse) convolve_boards(first, first + count, {f.x, f.stem.in}, stem, {f.y, channels}, buffer);
    const op::BatchNorm<float> stem_norm = ResidualState::frozen(f.stem, count, y);
    for (Index board = 0; board < count; ++board) {
      if (sparse) convolve_planes(f.planes, first + board, f.stem.weight.value, {f.y, channels});
      for (Index channel = 0; channel < channels; channel += lanes) {
        Vec squares[64];
        Source{y, channels, &stem_norm}.read(board, channel, squares);
        Sink{y, channels}.write(board, channel, squares);
      }
    }
    for (std::size_t i = 0; i < f.blocks.size(); ++i) {
      const op::BatchNorm<float> first_norm = ResidualState::frozen(f.blocks[i].first, count, raw);
      const op::BatchNorm<float> second_norm = ResidualState::frozen(f.blocks[i].second, count, raw);
      convolve_boards(0, count, {y, channels}, blocks[i].first, {raw, channels}, buffer);
      convolve_boards(0, count, {raw, channels, &first_norm}, blocks[i].second,
                      {.values = raw, .channels = channels, .means = means}, buffer);
      for (Index board = 0; board < count; ++board) {
        excite_board({f.blocks[i].se, blocks[i].squeeze, second_norm, means}, board, means + most * channels,
                     y + board * board_size, y + board * board_size);
      }
    }
  });
}
