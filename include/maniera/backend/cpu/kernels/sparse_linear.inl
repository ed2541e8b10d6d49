// A linear layer whose inputs are mostly zero. A row of the result is the sum of a few rows of the other
// factor. Bound by L2.

/// Calls visit(i) for each x[i] in [begin, end) that is not zero.
template <class Visit>
MANIERA_FLATTEN void for_each_nonzero(const float* x, Index begin, Index end, Visit visit) {
  for (; begin < end; begin += 64) {
    std::uint64_t set = 0;
    for_lanes(0, std::min<Index>(64, end - begin),
              [&](auto at) { set |= nonzero_lanes(at(x + begin)) << at.start; });
    for (; set != 0; set &= set - 1) visit(begin + std::countr_zero(set));
  }
}

inline void add_scaled(float* to, const float* from, float scale, Index size) {
  for_lanes(0, size, [=](auto at) { at.set(to, at(to) + scale * at(from)); });
}

/// A link in a list of rows to add up.
struct ScaledRow {
  const ScaledRow* next;
  std::int32_t row;
  float scale;
};

/// to = start + the listed rows of m[any, width], summed in registers. `start` may be null or `to`.
MANIERA_FLATTEN inline void sum_scaled_rows(const ScaledRow* list, const float* m, Index width,
                                            const float* start, float* to) {
  constexpr Index vectors = 8;
  Index first = 0;
  for (; first + vectors * lanes <= width; first += vectors * lanes) {
    Vec sums[vectors];
    MANIERA_UNROLL
    for (Index v = 0; v < vectors; ++v) sums[v] = start != nullptr ? load(start + first + v * lanes) : Vec{};
    for (const ScaledRow* term = list; term != nullptr; term = term->next) {
      MANIERA_UNROLL
      for (Index v = 0; v < vectors; ++v)
        sums[v] += term->scale * load(m + term->row * width + first + v * lanes);
    }
    MANIERA_UNROLL
    for (Index v = 0; v < vectors; ++v) store(to + first + v * lanes, sums[v]);
  }
  for_lanes(first, width, [=](auto at) {
    Vec sum = start != nullptr ? at(start) : Vec{};
    for (const ScaledRow* term = list; term != nullptr; term = term->next)
      sum += term->scale * at(m + term->row * width);
    at.set(to, sum);
  });
}

/// A list this short stays in cache, and so do its rows.
inline constexpr Index most_scaled_rows = 256;

inline void sparse_linear(Context& context, const op::Linear<float>& f) {
  split_items(context, f.rows, f.in, [&](Index row) {
    const float* x = f.x + row * f.in;
    float* y = f.y + row * f.out;
    ScaledRow terms[most_scaled_rows];
    ScaledRow* last = nullptr;
    const float* start = f.bias;
    const auto flush = [&] {
      sum_scaled_rows(std::exchange(last, nullptr), f.weight, f.out, std::exchange(start, y), y);
    };
    for_each_nonzero(x, 0, f.in, [&](Index i) {
      if (last == terms + most_scaled_rows - 1) flush();
      ScaledRow* term = last != nullptr ? last + 1 : terms;
      *term = {last, static_cast<std::int32_t>(i), x[i]};
      last = term;
    });
    flush();
  });
}

/// For a few inputs at a time, it lists the rows that have each.
inline void sparse_linear_weight_gradient(Context& context, const op::Linear<float>& f, const float* dy,
                                          Gradient<float> dweight) {
  constexpr Index most_inputs = 128;
  const Arena::Scope scope(context.scratch);
  auto* rooms = context.scratch.allocate<ScaledRow>(context.pool.size() * most_inputs * most_scaled_rows);
  context.balance(f.in, most_inputs, [&](Share share) {
    for (Index first = 0; first == 0 || first < f.rows; first += most_scaled_rows) {
      ScaledRow* term = rooms + share.thread * most_inputs * most_scaled_rows;
      const ScaledRow* lists[most_inputs]{};
      for (Index row = first; row < std::min(first + most_scaled_rows, f.rows); ++row) {
        const float* x = f.x + row * f.in;
        if (row + 8 < f.rows) prefetch_rows(x + 8 * f.in + share.begin, 1, 0, share.end - share.begin);
        for_each_nonzero(x, share.begin, share.end, [&](Index i) {
          *term = {lists[i - share.begin], static_cast<std::int32_t>(row), x[i]};
          lists[i - share.begin] = term++;
        });
      }
      for (Index i = share.begin; i < share.end; ++i) {
        float* to = dweight.data + i * f.out;
        const bool add = dweight.add || first > 0;
        if (lists[i - share.begin] != nullptr || !add)
          sum_scaled_rows(lists[i - share.begin], dy, f.out, add ? to : nullptr, to);
      }
    }
  });
}
