// Cuts a walk into blocks that are two plain loops, and shares them among the threads.

/// `rows` steps along the walk's second axis, and in each `length` steps along its first.
struct WalkBlock {
  /// The number of its first element in the walk.
  Index start;
  op::Walk::Offsets offsets;
  Index rows, length;
};

MANIERA_NOINLINE inline void split_walk(Context& context, const op::Walk& walk, FunctionRef<WalkBlock> work) {
  constexpr Index piece = 4 * Context::values_worth_splitting;
  const Index size = walk.size(), length = walk.axes[0].extent, height = walk.axes[1].extent;
  // Whole rows if they are short, and enough of them to transpose whole cache lines.
  const Index unit = length > piece || height == 1 ? line_floats : length * std::min(height, line_floats);
  const auto run_share = [&](Share share) {
    for (Index i = share.begin * unit, end = std::min(share.end * unit, size); i < end;) {
      const Index count = std::min(length - i % length, end - i);
      const Index rows = count < length ? 1 : std::min((end - i) / length, height - i / length % height);
      work({i, walk.offsets(i), rows, count});
      i += rows * count;
    }
  };
  if (size == 0) return;
  const Index units = ceil_div(size, unit);
  if (context.shares(units, unit) <= 1) return context.split(units, unit, run_share);
  context.balance(units, ceil_div(piece, unit), run_share);
}
