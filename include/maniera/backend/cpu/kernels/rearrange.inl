// Copies and lookups, bound by memory.

/// Steps of 1 in y, and of 1 or 0 in x, go by vectors.
inline void copy_row(const float* x, op::Walk::Offsets step, Index length, float scale, Gradient<float> y) {
  Index i = 0;
  for (; step.first <= 1 && step.second == 1 && i + lanes <= length; i += lanes)
    WholeVector{i, lanes}.put(y, 0, scale * (step.first == 1 ? load(x + i) : splat(*x)));
  for (; i < length; ++i) {
    float& to = y.data[i * step.second];
    to = y.add ? to + scale * x[i * step.first] : scale * x[i * step.first];
  }
}

inline void run(Context& context, const op::Copy<float>& f) {
  // The order of the walk is free. With y contiguous along its first axis and x along its second, a block is
  // a transposition, and narrow strips of it use all of each cache line.
  op::Walk walk = f.walk;
  for (op::Walk::Axis& axis : walk.axes) {
    if (axis.step.second == 1) std::swap(axis, walk.axes[0]);
  }
  const bool transposes = walk.axes[0].step.first > 1;
  for (std::size_t axis = 2; transposes && axis < walk.axes.size(); ++axis) {
    if (walk.axes[axis].step.first == 1) std::swap(walk.axes[axis], walk.axes[1]);
  }
  const op::Walk::Offsets step = walk.axes[0].step, row_step = walk.axes[1].step;
  const bool only_moves = row_step.first == 1 && step.second == 1 && f.scale == 1 && !f.y.add;
  split_walk(context, walk, [&](WalkBlock block) {
    const Index strip = transposes ? line_floats : block.length;
    for (Index i = 0; i < block.length; i += strip) {
      const Index length = std::min(strip, block.length - i);
      const float* x = f.x + block.offsets.first + i * step.first;
      float* y = f.y.data + block.offsets.second + i * step.second;
      if (transposes && only_moves) {
        transpose(x, length, block.rows, step.first, y, row_step.second);
        continue;
      }
      for (Index row = 0; row < block.rows; ++row)
        copy_row(x + row * row_step.first, step, length, f.scale, {y + row * row_step.second, f.y.add});
    }
  });
}

inline void run(Context& context, const op::Take<float>& f) {
  split_items(context, f.outer * f.count, f.inner, [&](Index row) {
    const float* x = f.x + (row / f.count * f.length + f.indices[row % f.count]) * f.inner;
    copy_row(x, {1, 1}, f.inner, 1, {f.y + row * f.inner});
  });
}

/// A row of dx belongs to one thread. Adding to a parameter's gradient leaves the rows that were not picked.
inline void run(Context& context, const op::TakeBackward<float>& b) {
  const op::Take<float>& f = b.forward;
  if (f.length == 0) return;
  split_items(context, f.outer * f.length, f.inner * std::max<Index>(1, f.count / f.length), [&](Index row) {
    float* dx = b.dx.data + row * f.inner;
    const float* dy = b.dy + row / f.length * f.count * f.inner;
    if (!b.dx.add) std::fill_n(dx, f.inner, 0.F);
    for (Index pick = f.picks.starts[row % f.length]; pick < f.picks.starts[row % f.length + 1]; ++pick)
      copy_row(dy + f.picks.order[pick] * f.inner, {1, 1}, f.inner, 1, {dx, true});
  });
}
