// Normalisations of single rows. A row stays in L1 over its few passes, so they are bound by memory.

/// Maps a row's values to mean 0 and variance 1.
struct RowNorm {
  float mean, inverse_deviation;

  [[nodiscard]] Vec operator()(Vec x) const { return (x - mean) * inverse_deviation; }
};

inline RowNorm row_norm(const float* x, Index size) {
  const float share = 1 / static_cast<float>(size);
  const float mean = share * sum_lanes(size, [=](auto at) { return at(x); });
  const float variance = share * sum_lanes(size, [=](auto at) { return (at(x) - mean) * (at(x) - mean); });
  return {mean, 1 / std::sqrt(variance + static_cast<float>(op::norm_epsilon))};
}

inline void run(Context& context, const op::LayerNorm<float>& f) {
  split_items(context, f.rows, f.channels, [&](Index row) {
    const float* x = f.x + row * f.channels;
    const RowNorm norm = row_norm(x, f.channels);
    for_lanes(0, f.channels,
              [&](auto at) { at.set(f.y + row * f.channels, norm(at(x)) * at(f.gamma) + at(f.beta)); });
  });
}

/// `dskip`, if given, is added to the input's gradient.
inline void differentiate_layer_norm(Context& context, const op::LayerNormBackward<float>& b,
                                     const float* dskip) {
  const op::LayerNorm<float>& f = b.forward;
  const PerThread dgammas = context.floats_per_thread(f.channels);
  const float share_of_row = 1 / static_cast<float>(f.channels);
  context.split(f.rows, f.channels, [&](Share share) {
    for (Index row = share.begin; row < share.end; ++row) {
      const float* x = f.x + row * f.channels;
      const float* dy = b.dy + row * f.channels;
      const RowNorm norm = row_norm(x, f.channels);
      const float offset = share_of_row * dot(dy, f.gamma, f.channels);
      const float along =
          share_of_row * sum_lanes(f.channels, [&](auto at) { return at(dy) * at(f.gamma) * norm(at(x)); });
      for_lanes(0, f.channels, [&](auto at) {
        at.put({dgammas[share.thread], row > share.begin}, 0, at(dy) * norm(at(x)));
        const Vec dx = (at(dy) * at(f.gamma) - offset - along * norm(at(x))) * norm.inverse_deviation;
        at.put(b.dx, row * f.channels, dskip != nullptr ? dx + at(dskip + row * f.channels) : dx);
      });
    }
  });
  const int shares = context.shares(f.rows, f.channels);
  for_lanes(0, f.channels,
            [&](auto at) { at.put(b.dgamma, 0, sum_rows(at, dgammas[0], shares, dgammas.stride)); });
  run(context, op::SumRows<float>{f.rows, f.channels, b.dy, 1, b.dbeta});
}

inline void run(Context& context, const op::LayerNormBackward<float>& b) {
  differentiate_layer_norm(context, b, nullptr);
}

inline float inverse_length(const float* x, Index size) {
  return 1 / std::sqrt(dot(x, x, size) + static_cast<float>(op::length_epsilon));
}

inline void run(Context& context, const op::UnitRows<float>& f) {
  split_items(context, f.rows, f.channels, [&](Index row) {
    const Index i = row * f.channels;
    const float inverse = inverse_length(f.x + i, f.channels);
    for_lanes(0, f.channels, [&](auto at) { at.set(f.y + i, at(f.x + i) * inverse); });
  });
}

inline void run(Context& context, const op::UnitRowsBackward<float>& b) {
  const op::UnitRows<float>& f = b.forward;
  split_items(context, f.rows, f.channels, [&](Index row) {
    const Index i = row * f.channels;
    const float inverse = inverse_length(f.x + i, f.channels);
    const float along = dot(b.dy + i, f.y + i, f.channels);
    for_lanes(0, f.channels,
              [&](auto at) { at.put(b.dx, i, (at(b.dy + i) - along * at(f.y + i)) * inverse); });
  });
}
