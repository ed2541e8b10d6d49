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

/// A group's variance is its boards' mean variance plus the variance of their means. Unlike a difference of
/// squares, that loses nothing to a large mean.
inline void measure_groups(Context& context, const op::BatchNorm<float>& f) {
  float* means = context.floats(f.boards * f.channels);
  float* variances = context.floats(f.boards * f.channels);
  const auto measure = [&f](auto at, const float* x, Index rows, float* mean_to, float* variance_to,
                            Vec within) {
    const float share = 1 / static_cast<float>(rows);
    const Vec mean = share * sum_rows(at, x, rows, f.channels);
    for (Index row = 0; row < rows; ++row) {
      const Vec deviation = at(x + row * f.channels) - mean;
      within += deviation * deviation;
    }
    at.set(mean_to, mean);
    at.set(variance_to, share * within);
  };
  split_boards(context, f, [&](Index board, Index) {
    const Index to = board * f.channels;
    for_lanes(0, f.channels, [&](auto at) {
      measure(at, f.x + to * f.squares, f.squares, means + to, variances + to, Vec{});
    });
  });
  for (Index group = 0; group < f.groups.count; ++group) {
    const Index from = f.groups.begin(group) * f.channels;
    const Index to = group * f.channels;
    for_lanes(0, f.channels, [&](auto at) {
      const Index boards = f.groups.length(group);
      measure(at, means + from, boards, f.mean + to, f.variance + to,
              sum_rows(at, variances + from, boards, f.channels));
    });
  }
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
        at.set(f.y + i, f.relu ? relu(norm(at(f.x + i))) : norm(at(f.x + i)));
      }
    });
  });
}

/// The ReLU's mask is recomputed from x, which saves reading y. Frozen statistics need only the first pass.
inline void run(Context& context, const op::BatchNormBackward<float>& b) {
  const op::BatchNorm<float>& f = b.forward;
  const Index board_size = f.squares * f.channels;
  const auto upstream = [relu = f.relu](const ChannelNorm& norm, Vec x, Vec dy) {
    return relu ? where_positive(norm(x), dy) : dy;
  };
  float* dgammas = context.floats(f.boards * f.channels);
  float* dbetas = context.floats(f.boards * f.channels);
  split_boards(context, f, [&](Index board, Index group) {
    for_lanes(0, f.channels, [=](auto at) {
      const ChannelNorm norm = channel_norm(at, f, group);
      Vec dgamma{};
      Vec dbeta{};
      for (Index i = board * board_size; i < (board + 1) * board_size; i += f.channels) {
        const Vec dy = upstream(norm, at(f.x + i), at(b.dy + i));
        dgamma += dy * (at(f.x + i) - norm.mean);
        dbeta += dy;
        if (f.frozen()) at.put(b.dx, i, dy * norm.scale);
      }
      at.set(dgammas + board * f.channels, dgamma * norm.inverse_deviation);
      at.set(dbetas + board * f.channels, dbeta);
    });
  });
  run(context, op::SumRows<float>{f.boards, f.channels, dgammas, 1, b.dgamma});
  run(context, op::SumRows<float>{f.boards, f.channels, dbetas, 1, b.dbeta});
  if (f.frozen() || !b.dx) return;

  // Each group's means replace the sums of its first board.
  for (Index group = 0; group < f.groups.count; ++group) {
    const Index boards = f.groups.length(group);
    for (float* sums : {dgammas, dbetas}) {
      float* first = sums + f.groups.begin(group) * f.channels;
      for_lanes(0, f.channels, [&](auto at) {
        at.set(first, sum_rows(at, first, boards, f.channels) / static_cast<float>(boards * f.squares));
      });
    }
  }
  split_boards(context, f, [&](Index board, Index group) {
    for_lanes(0, f.channels, [=](auto at) {
      const ChannelNorm norm = channel_norm(at, f, group);
      const Vec along = at(dgammas + f.groups.begin(group) * f.channels) * norm.inverse_deviation;
      const Vec offset = at(dbetas + f.groups.begin(group) * f.channels);
      for (Index i = board * board_size; i < (board + 1) * board_size; i += f.channels) {
        const Vec x = at(f.x + i);
        at.put(b.dx, i, norm.scale * (upstream(norm, x, at(b.dy + i)) - offset - along * (x - norm.mean)));
      }
    });
  });
}
