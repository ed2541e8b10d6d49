// Element by element, bound by memory but for exp and log. Infinities and NaN behave as in the standard
// library; denormals count as zero.

/// The half keeps exp() inside its range, and squaring then overflows and underflows as it should.
inline Vec unbounded_exp(Vec x) {
  const Vec root = exp(0.5F * x);
  return root * root;
}

/// x = 2^n m with m within a factor sqrt(2) of 1, and log m = 2 atanh(s) for s = (m - 1) / (m + 1).
inline Vec log_of_positive(Vec x) {
  const Vec high = if_greater(mantissa(x), splat(std::numbers::sqrt2_v<float>), splat(1), Vec{});
  const Vec m = mantissa(x) * (1.F - 0.5F * high);
  const Vec s = (m - 1.F) / (m + 1.F);
  return (biased_exponent(x) - 127.F + high) * std::numbers::ln2_v<float> +
         s * polynomial(s * s, 2, 2.F / 3, 2.F / 5, 2.F / 7, 2.F / 9);
}

inline Vec square_root(Vec x) {
#if defined(MANIERA_X86_KERNELS)
  if constexpr (lanes > 4) {
    asm("vsqrtps %0, %0" : "+v"(x));
    return x;
  }
#endif
  for (Index lane = 0; lane < lanes; ++lane) x[lane] = std::sqrt(x[lane]);
  return x;
}

template <op::UnaryFunction Function>
ValueAndSlope evaluate(Vec x) {
  if constexpr (Function == op::UnaryFunction::exp) {
    const Vec y = unbounded_exp(x);
    return {y, y};
  } else if constexpr (Function == op::UnaryFunction::log) {
    const Vec positive = if_greater(splat(HUGE_VALF), x, log_of_positive(x), x);
    return {if_greater(x, Vec{}, positive, if_equal(x, Vec{}, splat(-HUGE_VALF), splat(NAN))), 1.F / x};
  } else if constexpr (Function == op::UnaryFunction::sqrt) {
    const Vec y = square_root(x);
    return {y, 0.5F / y};
  } else {
    // log(1 + e) = 2 atanh(e / (2 + e)), which stays exact where 1 + e would round to 1.
    const Vec e = exp(min(x, -x));
    const Vec s = e / (2.F + e);
    const Vec softplus = s * polynomial(s * s, 2, 2.F / 3, 2.F / 5, 2.F / 7, 2.F / 9, 2.F / 11, 2.F / 13);
    return {min(x, Vec{}) - softplus, if_greater(x, Vec{}, e, splat(1)) / (1.F + e)};
  }
}

/// Calls body(Lanes, ValueAndSlope) over x, with the choice of function outside the loop.
template <class Body>
void for_each_value(Context& context, const op::Unary<float>& f, Body body) {
  using enum op::UnaryFunction;
  const auto apply = [&]<op::UnaryFunction Function>() {
    split_lanes(context, f.size, [body, x = f.x](auto at) { body(at, evaluate<Function>(at(x))); });
  };
  switch (f.function) {
    case exp: return apply.template operator()<exp>();
    case log: return apply.template operator()<log>();
    case sqrt: return apply.template operator()<sqrt>();
    case log_sigmoid: return apply.template operator()<log_sigmoid>();
  }
}

inline void run(Context& context, const op::Unary<float>& f) {
  for_each_value(context, f, [y = f.y](auto at, const ValueAndSlope& result) { at.set(y, result.value); });
}

inline void run(Context& context, const op::UnaryBackward<float>& b) {
  for_each_value(context, b.forward, [dy = b.dy, dx = b.dx](auto at, const ValueAndSlope& result) {
    at.put(dx, 0, at(dy) * result.slope);
  });
}

template <op::BinaryFunction Function>
Vec evaluate(Vec a, Vec b) {
  using enum op::BinaryFunction;
  if constexpr (Function == add) return a + b;
  if constexpr (Function == subtract) return a - b;
  if constexpr (Function == multiply) return a * b;
  if constexpr (Function == divide) return a / b;
  if constexpr (Function == weigh) return if_equal(a, Vec{}, Vec{}, a * b);
  return if_equal(a, b, splat(1), Vec{});
}

template <op::BinaryFunction Function>
void binary_block(const op::Binary<float>& f, const WalkBlock& block) {
  const op::Walk::Offsets step = f.walk.axes[0].step, row_step = f.walk.axes[1].step;
  const Index length = block.length;
  const float scale = f.scale;
  const bool add = f.y.add;
  const float *a = f.a + block.offsets.first, *b = f.b + block.offsets.second;
  float* y = f.y.data + block.start;
  const bool both_are_whole = f.walk.axes[1].extent == 1 && step.first != 0 && step.second != 0;
  const bool streams = outgrows_caches(f.walk.size() * (both_are_whole ? 3 : 2)) && !add &&
                       length % lanes == 0 && is_aligned(y);
  for (Index row = block.rows; row > 0; --row, a += row_step.first, b += row_step.second, y += length) {
    const Vec only_a = splat(*a), only_b = splat(*b);
    Index i = 0;
    for (; i + lanes <= length; i += lanes) {
      const Vec value = scale * evaluate<Function>(step.first != 0 ? load(a + i) : only_a,
                                                   step.second != 0 ? load(b + i) : only_b);
      streams ? stream(y + i, value) : store(y + i, add ? load(y + i) + value : value);
    }
    for (; i < length; ++i) {
      const float value = scale * ref::evaluate(Function, a[i * step.first], b[i * step.second]);
      y[i] = add ? y[i] + value : value;
    }
  }
  if (streams) end_streaming();
}

/// Rows of two or three fill no vector, so many are joined into one, for which what is broadcast is written
/// out.
inline void join_short_rows(const op::Binary<float>& f, const WalkBlock& block,
                            void (*run_block)(const op::Binary<float>&, const WalkBlock&)) {
  constexpr Index most_rows = 128;
  const Index length = block.length;
  std::array<float, most_rows * line_floats> copy_of_a, copy_of_b;
  op::Binary<float> joined{f.function, {{2}, {1}, {1}}, nullptr, nullptr, f.scale, f.y};
  for (Index first = 0; first < block.rows; first += most_rows) {
    const Index rows = std::min(most_rows, block.rows - first);
    const auto in_one_row = [&](const float* x, Index step, Index row_step, float* copy) -> const float* {
      x += first * row_step;
      if (step == 1 && row_step == length) return x;
      if (row_step == 0 && first > 0) return copy;
      for (Index i = 0; i < length; ++i) {
        for (Index row = 0; row < rows; ++row) copy[row * length + i] = x[row * row_step + i * step];
      }
      return copy;
    };
    const op::Walk::Offsets step = f.walk.axes[0].step, row_step = f.walk.axes[1].step;
    joined.a = in_one_row(f.a + block.offsets.first, step.first, row_step.first, copy_of_a.data());
    joined.b = in_one_row(f.b + block.offsets.second, step.second, row_step.second, copy_of_b.data());
    run_block(joined, {block.start + first * length, {}, 1, rows * length});
  }
}

inline void run(Context& context, const op::Binary<float>& f) {
  using enum op::BinaryFunction;
  constexpr std::array blocks{binary_block<add>,    binary_block<subtract>, binary_block<multiply>,
                              binary_block<divide>, binary_block<weigh>,    binary_block<equal>};
  split_walk(context, f.walk, [&, run_block = blocks[static_cast<std::size_t>(f.function)]](WalkBlock block) {
    block.length < line_floats&& block.rows >= 8 ? join_short_rows(f, block, run_block) : run_block(f, block);
  });
}

inline void run(Context& context, const op::Dropout<float>& f) {
  split_lanes(context, f.size, [f, key = *f.key](auto at) {
    // A fixed count of steps without a branch, which compilers turn into vectors.
    std::array<float, lanes> kept;
    for (std::uint32_t lane = 0; lane < lanes; ++lane)
      kept[lane] = f.draw(key, static_cast<std::uint32_t>(at.start) + lane) < f.threshold ? 0.F : 1.F;
    at.put(f.y, 0, at(f.x) * (f.scale * load(kept.data())));
  });
}
