// Operations that read each value once and write once: all bound by memory.

inline void run(Context& context, const op::Fill<float>& f) {
  split_lanes(context, f.size, [f](auto at) { at.set(f.y, splat(f.value)); });
}

inline void run(Context& context, const op::Binary<float>& f);

inline void run(Context& context, const op::Combine<float>& f) {
  const bool is_plain_sum = f.b != nullptr && f.a_scale == 1 && f.b_scale == 1 && f.y != f.a && f.y != f.b;
  if (is_plain_sum && outgrows_caches(3 * f.size))
    return run(context, op::Binary<float>{op::BinaryFunction::add, {{f.size}, {1}, {1}}, f.a, f.b, 1, {f.y}});
  split_lanes(context, f.size,
              [f](auto at) { at.set(f.y, f.a_scale * at(f.a) + (f.b ? f.b_scale * at(f.b) : Vec{})); });
}

/// The sum over `rows` rows, `stride` apart.
template <class At>
Vec sum_rows(At at, const float* first, Index rows, Index stride) {
  Vec sum{};
  for (Index row = 0; row < rows; ++row) sum += at(first + row * stride);
  return sum;
}

/// Each thread sums its rows in blocks that stay in L1; the threads' sums are then added in order.
inline void run(Context& context, const op::SumRows<float>& f) {
  constexpr Index block_rows = 16;
  if (!f.y) return;
  const PerThread sums = context.floats_per_thread(f.channels);
  context.split(f.rows, f.channels, [&](Share share) {
    for (Index row = share.begin; row < share.end; row += block_rows) {
      const Gradient<float> sum{sums[share.thread], row > share.begin};
      for_lanes(0, f.channels, [&](auto at) {
        at.put(sum, 0,
               sum_rows(at, f.x + row * f.channels, std::min(block_rows, share.end - row), f.channels));
      });
    }
  });
  const int shares = context.shares(f.rows, f.channels);
  for_lanes(0, f.channels,
            [&](auto at) { at.put(f.y, 0, f.scale * sum_rows(at, sums[0], shares, sums.stride)); });
}

/// Calls body(Lanes, ValueAndSlope) over x, with the choice of function outside the loop.
template <class Body>
void for_each_activation(Context& context, const op::Activation<float>& f, Body body) {
  const auto apply = [&]<op::Function Function>() {
    split_lanes(context, f.size, [body, x = f.x](auto at) { body(at, evaluate<Function>(at(x))); });
  };
  switch (f.function) {
    case op::Function::relu: return apply.template operator()<op::Function::relu>();
    case op::Function::gelu: return apply.template operator()<op::Function::gelu>();
    case op::Function::tanh: return apply.template operator()<op::Function::tanh>();
    case op::Function::sigmoid: return apply.template operator()<op::Function::sigmoid>();
  }
}

inline void run(Context& context, const op::Activation<float>& f) {
  for_each_activation(context, f,
                      [y = f.y](auto at, const ValueAndSlope& result) { at.set(y, result.value); });
}

inline void run(Context& context, const op::ActivationBackward<float>& b) {
  for_each_activation(context, b.forward, [b](auto at, const ValueAndSlope& result) {
    at.put(b.dx, 0, at(b.dy) * result.slope);
  });
}

inline void run(Context& context, const op::GatedSkip<float>& f) {
  const Index board_size = f.squares * f.channels;
  split_items(context, f.boards, board_size, [&](Index board) {
    for_lanes(0, f.channels, [=](auto at) {
      const Vec scale = sigmoid(at(f.gates + 2 * board * f.channels));
      const Vec shift = at(f.gates + (2 * board + 1) * f.channels);
      for (Index i = board * board_size; i < (board + 1) * board_size; i += f.channels) {
        at.set(f.y + i, relu(scale * at(f.x + i) + shift + at(f.skip + i)));
      }
    });
  });
}

inline void run(Context& context, const op::GatedSkipBackward<float>& b) {
  const op::GatedSkip<float>& f = b.forward;
  const Index board_size = f.squares * f.channels;
  split_items(context, f.boards, board_size, [&](Index board) {
    for_lanes(0, f.channels, [=](auto at) {
      const ValueAndSlope scale = evaluate<op::Function::sigmoid>(at(f.gates + 2 * board * f.channels));
      Vec dscale{};
      Vec dshift{};
      for (Index i = board * board_size; i < (board + 1) * board_size; i += f.channels) {
        const Vec dsum = where_positive(at(f.y + i), at(b.dy + i));
        dscale += dsum * at(f.x + i);
        dshift += dsum;
        at.put(b.dx, i, dsum * scale.value);
        at.put(b.dskip, i, dsum);
      }
      at.put(b.dgates, 2 * board * f.channels, dscale * scale.slope);
      at.put(b.dgates, (2 * board + 1) * f.channels, dshift);
    });
  });
}

// A gather has nothing to vectorise, so each thread runs the reference on its rows.
inline op::Gather<float> rows_of(const op::Gather<float>& f, Share share) {
  return {share.end - share.begin,  f.in,      f.out,
          f.x + share.begin * f.in, f.columns, f.y + share.begin * f.out};
}

inline void run(Context& context, const op::Gather<float>& f) {
  context.split(f.rows, f.out, [&](Share share) { ref::run(rows_of(f, share)); });
}

inline void run(Context& context, const op::GatherBackward<float>& b) {
  const op::Gather<float>& f = b.forward;
  if (!b.dx) return;
  context.split(f.rows, f.out, [&](Share share) {
    ref::run(op::GatherBackward<float>{
        rows_of(f, share), b.dy + share.begin * f.out, {b.dx.data + share.begin * f.in, b.dx.add}});
  });
}

/// Planes are mostly empty: clear the board, then visit the set bits.
inline void run(Context& context, const op::ExpandPlanes<float>& f) {
  split_items(context, f.boards, f.squares * f.planes, [&](Index board) {
    float* y = f.y + board * f.squares * f.planes;
    std::fill_n(y, f.squares * f.planes, 0.F);
    for (Index plane = 0; plane < f.planes; ++plane) {
      const float value = f.values[board * f.planes + plane];
      const std::uint64_t* word = f.sets + (board * f.planes + plane) * f.words();
      for (Index first = 0; first < f.squares; first += 64) {
        const std::uint64_t on_board = ~std::uint64_t{0} >> std::max<Index>(0, first + 64 - f.squares);
        for (std::uint64_t set = *word++ & on_board; set != 0; set &= set - 1)
          y[(first + std::countr_zero(set)) * f.planes + plane] = value;
      }
    }
  });
}
