// Batch norm, bound by memory. Sums are taken for each board and then merged for each group, so the result
// does not depend on the number of threads.

/// Calls body(board, its group) for every board.
template <class Body>
void split_boards(Context& context, const op::BatchNorm<float>& f, Body body) {
  const Segments groups = f.runs();
  context.split(f.boards, f.squares * f.channels, [&](Share share) {
    Index group = 0;
    for (Index board = share.begin; board < share.end; ++board) {
      while (board >= groups.end(group)) ++group;
      body(board, group);
    }
  });
}

/// Writes the mean and the variance of `rows` rows, with `within` added to the sum of squares.
template <class At>
void measure_rows(At at, const float* x, Index rows, Index channels, Vec within, float* mean_to,
                  float* variance_to) {
  const float share = 1 / static_cast<float>(rows);
  const Vec mean = share * sum_rows(at, x, rows, channels);
  for (Index row = 0; row < rows; ++row) {
    prefetch(x + (rows + row) * channels + at.start);
    const Vec deviation = at(x + row * channels) - mean;
    within += deviation * deviation;
  }
  at.set(mean_to, mean);
  at.set(variance_to, share * within);
}

/// A group's variance is its boards' mean variance plus the variance of their means. Unlike a difference of
/// squares, that loses nothing to a large mean.
inline void merge_moments(const op::BatchNorm<float>& f, const float* means, const float* variances) {
  for (Index group = 0; group < f.groups.count; ++group) {
    const Index from = f.groups.begin(group) * f.channels;
    const Index to = group * f.channels;
    const Index boards = f.groups.length(group);
    for_lanes(0, f.channels, [&](auto at) {
      measure_rows(at, means + from, boards, f.channels, sum_rows(at, variances + from, boards, f.channels),
                   f.mean + to, f.variance + to);
    });
  }
}

inline void measure_groups(Context& context, const op::BatchNorm<float>& f) {
  float* means = context.floats(f.boards * f.channels);
  float* variances = context.floats(f.boards * f.channels);
  split_boards(context, f, [&](Index board, Index) {
    const Index to = board * f.channels;
    for_lanes(0, f.channels, [&](auto at) {
      measure_rows(at, f.x + to * f.squares, f.squares, f.channels, Vec{}, means + to, variances + to);
    });
  });
  merge_moments(f, means, variances);
}

/// One group's normalisation of one vector of channels.
struct ChannelNorm {
  Vec mean, inverse_deviation, scale, beta;

  [[nodiscard]] Vec operator()(Vec x) const { return (x - mean) * scale + beta; }
};

template <class At>
ChannelNorm channel_norm(At at, const op::BatchNorm<float>& f, Index group) {
  const Vec inverse =
      inverse_root(at(f.variance + group * f.channels) + static_cast<float>(op::norm_epsilon));
  return {at(f.mean + group * f.channels), inverse, inverse * at(f.gamma), at(f.beta)};
}

inline void run(Context& context, const op::BatchNorm<float>& f) {
  const Index board_size = f.squares * f.channels;
  if (!f.frozen()) measure_groups(context, f);
  split_boards(context, f, [&](Index board, Index group) {
    for_lanes(0, f.channels, [=](auto at) {
      const ChannelNorm norm = channel_norm(at, f, group);
      for (Index i = board * board_size; i < (board + 1) * board_size; i += f.channels) {
        prefetch(f.x + i + board_size + at.start);
        prefetch(f.y + i + board_size + at.start);
        at.set(f.y + i, f.relu ? relu(norm(at(f.x + i))) : norm(at(f.x + i)));
      }
    });
  });
}

/// Each board's part of the gradients of gamma and beta.
struct NormSums {
  NormSums(Context& context, const op::BatchNorm<float>& f)
      : dgammas(context.floats(f.boards * f.channels)), dbetas(context.floats(f.boards * f.channels)) {}

  float *dgammas, *dbetas;
};

/// Gives the parameters their gradients. Each group's means then replace the sums of its first board.
inline void merge_sums(Context& context, const op::BatchNorm<float>& f, const NormSums& sums,
                       Gradient<float> dgamma, Gradient<float> dbeta) {
  run(context, op::SumRows<float>{f.boards, f.channels, sums.dgammas, 1, dgamma});
  run(context, op::SumRows<float>{f.boards, f.channels, sums.dbetas, 1, dbeta});
  for (Index group = 0; group < f.groups.count; ++group) {
    const Index boards = f.groups.length(group);
    for (float* all : {sums.dgammas, sums.dbetas}) {
      float* first = all + f.groups.begin(group) * f.channels;
      for_lanes(0, f.channels, [&](auto at) {
        at.set(first, sum_rows(at, first, boards, f.channels) / static_cast<float>(boards * f.squares));
      });
    }
  }
}

/// From the gradient of a normalised value to that of x, after merge_sums.
struct NormSlope {
  Vec mean, scale, offset, along;

  [[nodiscard]] Vec operator()(Vec x, Vec dy) const { return scale * (dy - offset - along * (x - mean)); }
};

template <class At>
NormSlope norm_slope(At at, const op::BatchNorm<float>& f, Index group, const ChannelNorm& norm,
                     const NormSums& sums) {
  if (f.frozen()) return {norm.mean, norm.scale, Vec{}, Vec{}};
  const Index first = f.groups.begin(group) * f.channels;
  return {norm.mean, norm.scale, at(sums.dbetas + first), at(sums.dgammas + first) * norm.inverse_deviation};
}

/// The ReLU's mask is recomputed from x, which saves reading y. Frozen statistics need only the first pass.
inline void run(Context& context, const op::BatchNormBackward<float>& b) {
  const op::BatchNorm<float>& f = b.forward;
  const Index board_size = f.squares * f.channels;
  const auto upstream = [relu = f.relu](const ChannelNorm& norm, Vec x, Vec dy) {
    return relu ? where_positive(norm(x), dy) : dy;
  };
  const NormSums sums(context, f);
  split_boards(context, f, [&](Index board, Index group) {
    for_lanes(0, f.channels, [=](auto at) {
      const ChannelNorm norm = channel_norm(at, f, group);
      Vec dgamma{};
      Vec dbeta{};
      for (Index i = board * board_size; i < (board + 1) * board_size; i += f.channels) {
        prefetch(f.x + i + board_size + at.start);
        prefetch(b.dy + i + board_size + at.start);
        const Vec dy = upstream(norm, at(f.x + i), at(b.dy + i));
        dgamma += dy * (at(f.x + i) - norm.mean);
        dbeta += dy;
        if (f.frozen()) at.put(b.dx, i, dy * norm.scale);
      }
      at.set(sums.dgammas + board * f.channels, dgamma * norm.inverse_deviation);
      at.set(sums.dbetas + board * f.channels, dbeta);
    });
  });
  merge_sums(context, f, sums, b.dgamma, b.dbeta);
  if (f.frozen() || !b.dx) return;
  split_boards(context, f, [&](Index board, Index group) {
    for_lanes(0, f.channels, [=](auto at) {
      const ChannelNorm norm = channel_norm(at, f, group);
      const NormSlope slope = norm_slope(at, f, group, norm, sums);
      for (Index i = board * board_size; i < (board + 1) * board_size; i += f.channels)
        at.put(b.dx, i, slope(at(f.x + i), upstream(norm, at(f.x + i), at(b.dy + i))));
    });
  });
}
