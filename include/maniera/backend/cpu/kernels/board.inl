// What a convolution on boards reads and writes. A board passes through L1 a vector of channels at a time,
// and the batch norm on either side is applied there, so no normalised tensor is ever stored.

using WholeVector = Lanes<false>;

/// The sum of term(square), in four chains so that the additions overlap.
template <class Term>
MANIERA_FLATTEN Vec sum_squares(Index squares, Term term) {
  Vec sums[4]{};
  Index square = 0;
  for (; square + 4 <= squares; square += 4) {
    MANIERA_UNROLL
    for (Index i = 0; i < 4; ++i) sums[i] += term(square + i);
  }
  for (; square < squares; ++square) sums[0] += term(square);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

struct Source {
  const float* values;
  Index channels;
  /// With a norm, it reads ReLU(norm(values)).
  const op::BatchNorm<float>* norm = nullptr;
  /// With these too, `values` is the gradient of the norm's output, and it reads that of the norm's input.
  const NormSums* sums = nullptr;

  void add_to(Lookahead& ahead, Index squares, Index first, Index boards) const {
    const Index size = squares * channels;
    ahead.add(values + first * size, boards * size);
    if (sums != nullptr && !norm->frozen()) ahead.add(norm->x + first * size, boards * size);
  }

  /// Calls use(value), where value(square * channels) is what it reads there.
  template <class Use>
  void with_reader(Index squares, Index board, Index channel, Use use) const {
    const WholeVector at{channel, lanes};
    const float* from = values + board * squares * channels;
    if (norm == nullptr) return use([=](Index i) { return at(from + i); });
    const Index group = norm->frozen() ? 0 : norm->groups.run_of(board);
    const ChannelNorm own = channel_norm(at, *norm, group);
    if (sums == nullptr) return use([=](Index i) { return relu(own(at(from + i))); });
    if (norm->frozen()) return use([=](Index i) { return own.scale * at(from + i); });
    const NormSlope slope = norm_slope(at, *norm, group, own, *sums);
    const float* x = norm->x + board * squares * channels;
    use([=](Index i) { return slope(at(x + i), at(from + i)); });
  }

  /// Fills a plane. If `by_rank` is given, it adds each rank's sum of squares to that.
  MANIERA_FLATTEN void read(const Tiling& t, Index board, Index channel, Vec* plane,
                            Vec* by_rank = nullptr) const {
    with_reader(t.squares(), board, channel,
                [=, stride = channels, height = t.height, width = t.width, pitch = t.pitch()](auto value) {
                  for (Index rank = 0, i = 0; rank < height; ++rank) {
                    Vec* to = plane + rank * pitch;
                    Vec squares{};
                    MANIERA_UNROLL_BY_4
                    for (Index file = 0; file < width; ++file, i += stride) {
                      const Vec one = to[1 + file] = value(i);
                      squares += one * one;
                    }
                    if (by_rank != nullptr) by_rank[rank] += squares;
                  }
                });
  }

  /// Adds each channel's sum of squares over a board.
  MANIERA_FLATTEN void add_squares(const Tiling& t, Index board, float* to) const {
    for (Index channel = 0; channel < channels; channel += lanes) {
      with_reader(t.squares(), board, channel, [&](auto value) {
        const Vec squares = sum_squares(
            t.squares(), [=, stride = channels](Index i) { return value(i * stride) * value(i * stride); });
        store(to + channel, load(to + channel) + squares);
      });
    }
  }

  // On 8x8 boards, as released.
  void announce(Lookahead& ahead, Index first, Index boards) const { add_to(ahead, 64, first, boards); }
  void read(Index board, Index channel, Vec* squares) const {
    with_reader(64, board, channel, [&](auto value) {
      for (Index i = 0; i < 64; ++i) squares[i] = value(i * channels);
    });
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

  void add_to(Lookahead& ahead, Index squares, Index first, Index boards) const {
    const Index size = squares * channels;
    ahead.add(values + first * size, boards * size);
    if (norm != nullptr) ahead.add(norm->x + first * size, boards * size);
  }

  MANIERA_FLATTEN void write(Index count, Index board, Index channel, const Vec* squares) const {
    const WholeVector at{channel, lanes};
    const Index stride = channels;
    float* to = values + board * count * stride;
    if (norm != nullptr) return write_through_relu(count, board, at, squares, to);
    const Vec offset = bias != nullptr ? at(bias) : Vec{};
    const auto put = [=](auto old) {
      return sum_squares(count, [=](Index i) {
        const Vec value = squares[i];
        at.set(to + i * stride, value + old(i));
        return value;
      });
    };
    const Vec sum =
        add ? put([=](Index i) { return at(to + i * stride) + offset; }) : put([=](Index) { return offset; });
    if (means == nullptr) return;
    const float share = 1 / static_cast<float>(count);
    const Vec mean = share * sum;
    at.set(means + board * stride, mean);
    if (variances != nullptr)
      at.set(variances + board * stride,
             share * sum_squares(count, [=](Index i) { return (squares[i] - mean) * (squares[i] - mean); }));
  }

  // On 8x8 boards, as released.
  void announce(Lookahead& ahead, Index first, Index boards) const { add_to(ahead, 64, first, boards); }
  void write(Index board, Index channel, const Vec* squares) const { write(64, board, channel, squares); }

 private:
  void write_through_relu(Index count, Index board, WholeVector at, const Vec* squares, float* to) const {
    const Index stride = channels;
    const ChannelNorm own = channel_norm(at, *norm, norm->runs().run_of(board));
    const float* x = norm->x + board * count * stride;
    Vec dbeta{};
    const Vec along = sum_squares(count, [=, &dbeta](Index i) {
      const Vec input = at(x + i * stride), slope = where_positive(own(input), squares[i]);
      at.set(to + i * stride, slope);
      dbeta += slope;
      return slope * (input - own.mean);
    });
    at.set(sums->dbetas + board * stride, dbeta);
    at.set(sums->dgammas + board * stride, own.inverse_deviation * along);
  }
};

/// A thread's memory for the board kernels.
struct BoardRoom {
  /// What lies off the board in these two is zero, and stays so.
  Vec *planes, *halfway;
  /// For the outputs.
  Vec *ranks, *squares;
  float *steps, *points;
};

class BoardRooms {
 public:
  BoardRooms(Context& context, const Tiling& t, Index planes, Index steps, Index points)
      : t_(t),
        planes_(planes),
        vectors_(context.floats_per_thread(((planes + 1) * t.plane_size() + 3 * t.halfway_size()) * lanes)),
        steps_(context.floats_per_thread(steps)),
        points_(context.floats_per_thread(points)),
        is_open_(context.scratch.allocate<bool>(context.pool.size())) {
    std::fill_n(is_open_, context.pool.size(), false);
  }

  [[nodiscard]] bool is_open(int thread) const { return is_open_[thread]; }

  /// Each thread clears its own, since another's cache would have to give it up.
  [[nodiscard]] BoardRoom open(int thread) const {
    Vec* planes = reinterpret_cast<Vec*>(vectors_[thread]);
    Vec* halfway = planes + planes_ * t_.plane_size();
    Vec* ranks = halfway + 2 * t_.halfway_size();
    if (!std::exchange(is_open_[thread], true)) std::fill_n(vectors_[thread], (ranks - planes) * lanes, 0.F);
    return {planes, halfway, ranks, ranks + t_.halfway_size(), steps_[thread], points_[thread]};
  }

 private:
  Tiling t_;
  Index planes_;
  PerThread vectors_, steps_, points_;
  bool* is_open_;
};

/// Calls body(first, count, how many follow in the next block) over blocks of nearly equal size.
template <class Body>
void for_each_block(Index begin, Index end, Index most, Body body) {
  const Index blocks = ceil_div(end - begin, most);
  const auto start = [&](Index block) { return begin + (end - begin) * std::min(block, blocks) / blocks; };
  for (Index block = 0; block < blocks; ++block)
    body(start(block), start(block + 1) - start(block), start(block + 2) - start(block + 1));
}
