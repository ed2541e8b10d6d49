// What a convolution on 8x8 boards reads and writes. A board passes through L1 a vector of channels at a
// time, and the batch norm on either side is applied there, so no normalised tensor is ever stored.

using WholeVector = Lanes<false>;

/// The sum of term(square), in four chains so that the additions overlap.
template <class Term>
MANIERA_FLATTEN Vec sum_squares(Term term) {
  Vec sums[4]{};
  for (Index square = 0; square < 64; square += 4) {
    MANIERA_UNROLL
    for (Index i = 0; i < 4; ++i) sums[i] += term(square + i);
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

struct Source {
  const float* values;
  Index channels;
  /// With a norm, it reads ReLU(norm(values)).
  const op::BatchNorm<float>* norm = nullptr;
  /// With these too, `values` is the gradient of the norm's output, and it reads that of the norm's input.
  const NormSums* sums = nullptr;

  void announce(Lookahead& ahead, Index first, Index boards) const {
    ahead.add(values + first * 64 * channels, boards * 64 * channels);
    if (sums != nullptr) ahead.add(norm->x + first * 64 * channels, boards * 64 * channels);
  }

  void read(Index board, Index channel, Vec* squares) const {
    const WholeVector at{channel, lanes};
    const Index stride = channels;
    const float* from = values + board * 64 * stride;
    if (norm == nullptr) {
      for (Index i = 0; i < 64; ++i) squares[i] = at(from + i * stride);
      return;
    }
    const Index group = norm->runs().run_of(board);
    const ChannelNorm own = channel_norm(at, *norm, group);
    if (sums == nullptr) {
      for (Index i = 0; i < 64; ++i) squares[i] = relu(own(at(from + i * stride)));
      return;
    }
    const NormSlope slope = norm_slope(at, *norm, group, own, *sums);
    const float* x = norm->x + board * 64 * stride;
    for (Index i = 0; i < 64; ++i) squares[i] = slope(at(x + i * stride), at(from + i * stride));
  }
};

struct Sink {
  float* values;
  Index channels;
  const float* bias = nullptr;
  bool add = false;
  /// If given, each board's mean and variance.
  float *means = nullptr, *variances = nullptr;
  /// With a norm, the values are the gradient of the ReLU after it. They go back through that, and into
  /// `sums`.
  const op::BatchNorm<float>* norm = nullptr;
  const NormSums* sums = nullptr;

  void announce(Lookahead& ahead, Index first, Index boards) const {
    ahead.add(values + first * 64 * channels, boards * 64 * channels);
    if (norm != nullptr) ahead.add(norm->x + first * 64 * channels, boards * 64 * channels);
  }

  void write(Index board, Index channel, Vec* squares) const {
    const WholeVector at{channel, lanes};
    const Index stride = channels;
    if (means != nullptr) {
      const Vec mean = sum_squares([=](Index i) { return squares[i]; }) * (1.F / 64);
      at.set(means + board * stride, mean);
      if (variances != nullptr)
        at.set(variances + board * stride,
               sum_squares([=](Index i) { return (squares[i] - mean) * (squares[i] - mean); }) * (1.F / 64));
    }
    if (norm != nullptr) {
      const ChannelNorm own = channel_norm(at, *norm, norm->runs().run_of(board));
      const float* x = norm->x + board * 64 * stride;
      at.set(sums->dbetas + board * stride, sum_squares([=](Index i) {
               return squares[i] = where_positive(own(at(x + i * stride)), squares[i]);
             }));
      at.set(sums->dgammas + board * stride, own.inverse_deviation * sum_squares([=](Index i) {
                                               return squares[i] * (at(x + i * stride) - own.mean);
                                             }));
    }
    float* to = values + board * 64 * stride;
    const Vec offset = bias != nullptr ? at(bias) : Vec{};
    if (add) {
      for (Index i = 0; i < 64; ++i) at.set(to + i * stride, at(to + i * stride) + squares[i] + offset);
    } else {
      for (Index i = 0; i < 64; ++i) at.set(to + i * stride, squares[i] + offset);
    }
  }
};
