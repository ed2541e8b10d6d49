// Softmax and RMS norm. A row stays in L1 over its few passes.

inline void run(Context& context, const op::Softmax<float>& f) {
  split_items(context, f.rows, f.channels, [&](Index row) {
    const float* x = f.x + row * f.channels;
    float* y = f.y + row * f.channels;
    const Index visible = f.visible(row);
    if (f.logarithm) {
      // The largest goes first, or the logarithm would be lost in rounding beside a large one.
      const float largest = reduce_row<op::Reduction::max>(x, visible, -HUGE_VALF);
      const float log_sum = std::log(sum_lanes(visible, [=](auto at) { return exp(at(x) - largest); }));
      return for_lanes(0, visible, [=](auto at) { at.set(y, at(x) - largest - log_sum); });
    }
    if (f.gives_zeros(row)) return std::fill(y, y + f.channels, 0.F);
    std::copy_n(x, visible, y);
    std::fill(y + visible, y + f.channels, 0.F);
    softmax(y, visible);
  });
}

inline void run(Context& context, const op::SoftmaxBackward<float>& b) {
  const op::Softmax<float>& f = b.forward;
  split_items(context, f.rows, f.channels, [&](Index row) {
    const float *y = f.y + row * f.channels, *dy = b.dy + row * f.channels;
    const float sum =
        f.logarithm ? reduce_row<op::Reduction::sum>(dy, f.channels, 0) : dot(dy, y, f.channels);
    for_lanes(0, f.channels, [&](auto at) {
      at.put(b.dx, row * f.channels, f.logarithm ? at(dy) - exp(at(y)) * sum : at(y) * (at(dy) - sum));
    });
  });
}

inline float inverse_rms(const op::RmsNorm<float>& f, const float* x) {
  return 1 / std::sqrt(dot(x, x, f.channels) / static_cast<float>(f.channels) + f.epsilon);
}

inline void run(Context& context, const op::RmsNorm<float>& f) {
  split_items(context, f.rows, f.channels, [&](Index row) {
    const float* x = f.x + row * f.channels;
    copy_row(x, {1, 1}, f.channels, inverse_rms(f, x), {f.y + row * f.channels});
  });
}

inline void run(Context& context, const op::RmsNormBackward<float>& b) {
  const op::RmsNorm<float>& f = b.forward;
  split_items(context, f.rows, f.channels, [&](Index row) {
    const Index i = row * f.channels;
    const float inverse = inverse_rms(f, f.x + i);
    const float along = dot(b.dy + i, f.y + i, f.channels) / static_cast<float>(f.channels);
    for_lanes(0, f.channels,
              [&](auto at) { at.put(b.dx, i, (at(b.dy + i) - along * at(f.y + i)) * inverse); });
  });
}
