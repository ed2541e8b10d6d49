// Losses. Rows are independent, and their terms are added in order afterwards.

inline void run(Context& context, const op::CrossEntropy<float>& f) {
  float* losses = context.floats(f.rows);
  split_items(context, f.rows, f.classes, [&](Index row) {
    const Index first = row * f.classes;
    std::copy_n(f.logits + first, f.classes, f.probabilities + first);
    for (Index i = first; f.allowed && i < first + f.classes; ++i) {
      f.probabilities[i] = f.allowed[i] != 0 ? f.logits[i] : -HUGE_VALF;
    }
    const float log_sum = softmax(f.probabilities + first, f.classes);
    losses[row] = f.targets[row] < 0 ? 0 : log_sum - f.logits[first + f.targets[row]];
  });
  *f.loss = f.scale * sum_lanes(f.rows, [=](auto at) { return at(losses); });
}

inline void run(Context& context, const op::CrossEntropyBackward<float>& b) {
  const op::CrossEntropy<float>& f = b.forward;
  if (!b.dlogits) return;
  split_items(context, f.rows, f.classes, [&](Index row) {
    const Index first = row * f.classes;
    const float scale = f.targets[row] < 0 ? 0 : f.scale * *b.dloss;
    for_lanes(0, f.classes, [&](auto at) { at.put(b.dlogits, first, scale * at(f.probabilities + first)); });
    if (f.targets[row] >= 0) b.dlogits.data[first + f.targets[row]] -= scale;
  });
}

/// What GE2E compares. Other players' centroids are the same for every row, so those cosines are one matrix
/// product; the row's own, which leaves it out, is then put right.
struct Centroids {
  op::UnitRows<float> players;
  op::UnitRows<float> without_row;
  float* cosines;
};

inline Centroids find_centroids(Context& context, const op::CentroidLogits<float>& f) {
  const Index rows = f.players * f.games;
  const Index width = f.channels;
  float* sums = context.floats(f.players * width);
  float* others = context.floats(rows * width);
  split_items(context, f.players, f.games * width, [&](Index player) {
    for_lanes(0, width, [&](auto at) {
      const Vec sum = sum_rows(at, f.x + player * f.games * width, f.games, width);
      at.set(sums + player * width, sum);
      for (Index row = player * f.games; row < (player + 1) * f.games; ++row) {
        at.set(others + row * width, sum - at(f.x + row * width));
      }
    });
  });
  const Centroids c{{f.players, width, sums, context.floats(f.players * width)},
                    {rows, width, others, context.floats(rows * width)},
                    context.floats(rows * f.players)};
  run(context, c.players);
  run(context, c.without_row);
  multiply(
      context,
      {rows, f.players, width, {f.x, width}, Matrix{c.players.y, width}.transposed(), c.cosines, f.players});
  for (Index row = 0; row < rows; ++row) {
    c.cosines[row * f.players + row / f.games] = dot(f.x + row * width, c.without_row.y + row * width, width);
  }
  return c;
}

inline void run(Context& context, const op::CentroidLogits<float>& f) {
  const float* cosines = find_centroids(context, f).cosines;
  for_lanes(0, f.players * f.games * f.players,
            [&](auto at) { at.set(f.y, f.affine[0] * at(cosines) + f.affine[1]); });
}

inline void run(Context& context, const op::CentroidLogitsBackward<float>& b) {
  const op::CentroidLogits<float>& f = b.forward;
  const Index rows = f.players * f.games;
  const Index width = f.channels;
  const Centroids c = find_centroids(context, f);
  ref::open(2, b.daffine);
  ref::add_to(b.daffine, 0, dot(b.dy, c.cosines, rows * f.players));
  ref::add_to(b.daffine, 1, sum_lanes(rows * f.players, [&](auto at) { return at(b.dy); }));
  if (!b.dx) return;

  float* dcosines = c.cosines;
  float* down = context.floats(rows);
  float* dothers = context.floats(rows * width);
  float* dsums = context.floats(f.players * width);
  run(context,
      op::Combine<float>{.size = rows * f.players, .a = b.dy, .a_scale = f.affine[0], .y = dcosines});
  for (Index row = 0; row < rows; ++row) {
    down[row] = std::exchange(dcosines[row * f.players + row / f.games], 0.F);
    for_lanes(0, width, [&](auto at) { at.set(dothers + row * width, down[row] * at(f.x + row * width)); });
  }
  multiply(
      context,
      Product{rows, width, f.players, {dcosines, f.players}, {c.players.y, width}, b.dx.data, width}.onto_c(
          b.dx.add));
  multiply(context,
           {f.players, width, rows, Matrix{dcosines, f.players}.transposed(), {f.x, width}, dsums, width});
  run(context, op::UnitRowsBackward<float>{c.players, dsums, {dsums, false}});
  run(context, op::UnitRowsBackward<float>{c.without_row, dothers, {dothers, false}});
  split_items(context, f.players, f.games * width, [&](Index player) {
    for_lanes(0, width, [&](auto at) {
      const Vec dsum =
          at(dsums + player * width) + sum_rows(at, dothers + player * f.games * width, f.games, width);
      for (Index row = player * f.games; row < (player + 1) * f.games; ++row) {
        const Index i = row * width;
        at.put({b.dx.data, true}, i, dsum - at(dothers + i) + down[row] * at(c.without_row.y + i));
      }
    });
  });
}
