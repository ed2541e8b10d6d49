// The end of a residual block for one board: batch norm, squeeze-excitation, skip and ReLU. Bound by memory.

struct Excite {
  const op::Excitation<float>& se;
  /// The squeeze's weights as [hidden, channels], since the hidden layer is too narrow for vectors.
  const float* squeeze;
  const op::BatchNorm<float>& norm;
  /// Each board's mean of the norm's input.
  const float* means;
};

inline const float* transposed_squeeze(Context& context, op::WeightVersion version,
                                       const op::Excitation<float>& se) {
  return context.prepared.get<float>(
      version, se.squeeze.weight.value, 0, se.channels * se.hidden, [&](float* room) {
        transpose(se.squeeze.weight.value, se.channels, se.hidden, se.hidden, room, se.channels);
      });
}

/// A pass over one vector of channels skips lines, which defeats the processor's own prefetching.
template <class... Pointers>
void prefetch_a_board_on(Index size, Index offset, Pointers... boards) {
  (prefetch(boards + size + offset), ...);
}

/// `gates` is laid out as ResidualState says. `y` may be `skip`.
inline void excite_board(const Excite& e, Index board, float* gates, const float* skip, float* y) {
  const Index channels = e.se.channels, squares = e.norm.squares, size = squares * channels;
  const Index group = e.norm.runs().run_of(board);
  float* scales = gates + channels;
  float* hidden = gates + 3 * channels;
  for (Index c = 0; c < channels; c += lanes) {
    const WholeVector at{c, lanes};
    at.set(gates, channel_norm(at, e.norm, group)(at(e.means + board * channels)));
  }
  std::copy_n(e.se.excite.bias.value, 2 * channels, scales);
  for (Index h = 0; h < e.se.hidden; ++h) {
    hidden[h] = std::max(dot(gates, e.squeeze + h * channels, channels) + e.se.squeeze.bias.value[h], 0.F);
    add_scaled(scales, e.se.excite.weight.value + h * 2 * channels, hidden[h], 2 * channels);
  }
  const float* x = e.norm.x + board * size;
  for (Index c = 0; c < channels; c += lanes) {
    const WholeVector at{c, lanes};
    ChannelNorm gated = channel_norm(at, e.norm, group);
    const Vec scale = sigmoid(at(scales));
    gated.scale = gated.scale * scale;
    gated.beta = gated.beta * scale + at(scales + channels);
    for (Index i = 0; i < size; i += channels) {
      prefetch_a_board_on(size, i + c, x, skip, y);
      at.set(y + i, relu(gated(at(x + i)) + at(skip + i)));
    }
  }
}

/// Writes the gradient of the norm's output to `dnormed` with its `sums`, and the gates' gradients to
/// `dgates`. All other pointers are the board's own.
inline void excite_board_backward(const Excite& e, Index board, const float* gates, const float* y,
                                  const float* dy, float* dgates, float* dnormed, Gradient<float> dskip,
                                  const NormSums& sums) {
  const Index channels = e.se.channels, squares = e.norm.squares, size = squares * channels;
  const Index group = e.norm.runs().run_of(board);
  const float* x = e.norm.x + board * size;
  float* dbetas = sums.dbetas + board * channels;
  float* dgammas = sums.dgammas + board * channels;
  for (Index c = 0; c < channels; c += lanes) {
    const WholeVector at{c, lanes};
    const ChannelNorm norm = channel_norm(at, e.norm, group);
    const Vec dshift = sum_squares(squares, [=](Index square) {
      prefetch_a_board_on(size, square * channels + c, x, y, dy, dnormed);
      const Vec d = where_positive(at(y + square * channels), at(dy + square * channels));
      at.set(dnormed + square * channels, d);
      at.put(dskip, square * channels, d);
      return d;
    });
    const Vec along = norm.inverse_deviation * sum_squares(squares, [=](Index square) {
                        return at(dnormed + square * channels) * (at(x + square * channels) - norm.mean);
                      });
    const ValueAndSlope scale = evaluate<op::Function::sigmoid>(at(gates + channels));
    at.set(dgates, Vec{});
    at.set(dgates + channels, (at(e.norm.gamma) * along + norm.beta * dshift) * scale.slope);
    at.set(dgates + 2 * channels, dshift);
    at.set(dbetas, scale.value * dshift);
    at.set(dgammas, scale.value * along);
  }
  for (Index h = 0; h < e.se.hidden; ++h) {
    const float slope = dot(dgates + channels, e.se.excite.weight.value + h * 2 * channels, 2 * channels);
    dgates[3 * channels + h] = gates[3 * channels + h] > 0 ? slope : 0;
    add_scaled(dgates, e.squeeze + h * channels, dgates[3 * channels + h], channels);
  }
  for (Index c = 0; c < channels; c += lanes) {
    const WholeVector at{c, lanes};
    const ChannelNorm norm = channel_norm(at, e.norm, group);
    const Vec scale = sigmoid(at(gates + channels));
    const Vec dmean = at(dgates), each = dmean / static_cast<float>(squares);
    for (Index i = 0; i < size; i += channels) at.set(dnormed + i, scale * at(dnormed + i) + each);
    at.set(dbetas, at(dbetas) + dmean);
    at.set(dgammas,
           at(dgammas) + dmean * (at(e.means + board * channels) - norm.mean) * norm.inverse_deviation);
  }
}

inline void add_excitation_gradients(Context& context, Index boards, const op::Excitation<float>& se,
                                     const float* gates, const float* dgates) {
  const Index stride = ResidualState::gates_size(se);
  const auto add_layer = [&](const op::Affine<float>& layer, Index input, Index in, Index output, Index out) {
    multiply(context, Product{in,
                              out,
                              boards,
                              Matrix{gates + input, stride}.transposed(),
                              {dgates + output, stride},
                              layer.weight.gradient,
                              out}
                          .onto_c());
    for_lanes(0, out, [&](auto at) {
      at.put({layer.bias.gradient, true}, 0, sum_rows(at, dgates + output, boards, stride));
    });
  };
  add_layer(se.squeeze, 0, se.channels, 3 * se.channels, se.hidden);
  add_layer(se.excite, 3 * se.channels, se.hidden, se.channels, 2 * se.channels);
}
