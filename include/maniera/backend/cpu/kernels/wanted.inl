// A 3x3 convolution of which few outputs are wanted, such as the 30 legal moves among 5,120 logits. Each is
// three dot products, one for a rank of taps. Bound by L2.

/// As [out, taps * in].
inline const float* weights_by_output(Context& context, const op::Conv<float>& f) {
  const Index depth = 9 * f.shape.in, out = f.shape.out;
  return context.prepared.get<float>(f.version, f.weight, 0, depth * out,
                                     [&](float* room) { transpose(f.weight, depth, out, out, room, depth); });
}

/// Calls body(place in x, place in the output's weights) for each vector under the taps of a board's output.
template <class Body>
MANIERA_FLATTEN void for_each_tap_vector(const op::ConvShape& s, Index board, Index square, Body body) {
  const Index rank = static_cast<int>(square) / static_cast<int>(s.width), file = square - rank * s.width;
  const Index left = std::max<Index>(file - 1, 0), length = (std::min(file + 2, s.width) - left) * s.in;
  for (Index other = std::max<Index>(rank - 1, 0); other < std::min(rank + 2, s.height); ++other) {
    const Index x = ((board * s.height + other) * s.width + left) * s.in;
    const Index weight = ((other - rank + 1) * 3 + left - file + 1) * s.in;
    for (Index i = 0; i < length; i += lanes) body(x + i, weight + i);
  }
}

inline void convolve_wanted(Context& context, const op::Conv<float>& f) {
  const op::ConvShape s = f.shape;
  const float* weights = weights_by_output(context, f);
  const Index size = s.height * s.width * s.out;
  split_items(context, s.boards, size, [&](Index board) {
    std::fill_n(f.y + board * size, size, 0.F);
    for (const std::int32_t place : f.wanted.of(board)) {
      const auto [square, channel] = std::div(place, static_cast<int>(s.out));
      const float* own = weights + channel * s.taps() * s.in;
      Vec sum{}, other{};
      for_each_tap_vector(s, board, square, [&](Index x, Index weight) {
        const Vec next = other + load(f.x + x) * load(own + weight);  // Two chains, by turns.
        other = sum;
        sum = next;
      });
      f.y[board * size + place] = reduce(sum + other, std::plus()) + (f.bias ? f.bias[channel] : 0);
    }
  });
}

/// Each thread sums the weights' and the bias's gradients over its boards; the sums are then added in order.
inline void differentiate_wanted(Context& context, const op::ConvBackward<float>& b) {
  const op::Conv<float>& f = b.forward;
  const op::ConvShape s = f.shape;
  const float* weights = weights_by_output(context, f);
  const Index squares = s.height * s.width, depth = s.taps() * s.in, size = depth * s.out;
  const PerThread sums = context.floats_per_thread(size + s.out);
  context.split(s.boards, squares * s.out, [&](Share share) {
    float *dweights = sums[share.thread], *dx = b.dx.data;
    const float* input = f.x;
    std::fill_n(dweights, size + s.out, 0.F);
    for (Index board = share.begin; board < share.end; ++board) {
      if (b.dx && !b.dx.add) std::fill_n(dx + board * squares * s.in, squares * s.in, 0.F);
      for (const std::int32_t place : f.wanted.of(board)) {
        const auto [square, channel] = std::div(place, static_cast<int>(s.out));
        const float dy = b.dy[board * squares * s.out + place];
        const float* own = weights + channel * depth;
        float* down = dweights + channel * depth;
        dweights[size + channel] += dy;
        for_each_tap_vector(s, board, square, [=](Index x, Index weight) {
          store(down + weight, load(down + weight) + dy * load(input + x));
          if (dx != nullptr) store(dx + x, load(dx + x) + dy * load(own + weight));
        });
      }
    }
  });
  const int shares = context.shares(s.boards, squares * s.out);
  float *total = sums[0], *by_input = context.floats(size);
  for_lanes(0, size + s.out, [&](auto at) { at.set(total, sum_rows(at, total, shares, sums.stride)); });
  transpose(total, s.out, depth, depth, by_input, s.out);
  for_lanes(0, size, [&](auto at) { at.put(b.dweight, 0, at(by_input)); });
  for_lanes(0, s.out, [&](auto at) { at.put(b.dbias, 0, at(total + size)); });
}
