// The few shapes of loop that most operations are: over elements, over rows, and sums. The operation is a
// lambda. Sums never use atomics, so they add up in the same order on every run.
#pragma once

#include <cmath>

#include "context.cuh"

namespace maniera::cuda {

struct Add {
  __device__ float operator()(float a, float b) const { return a + b; }
};
struct Larger {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

/// Every lane gets the result.
template <class Join = Add>
__device__ float warp_reduce(float value, Join join = {}) {
  MANIERA_UNROLLED
  for (int mask = 16; mask > 0; mask /= 2) value = join(value, shuffle_xor(value, mask));
  return value;
}

/// The sum of term(i) over [begin, end), by one warp.
template <class Term>
__device__ float warp_sum(Index begin, Index end, Term term) {
  float sum = 0;
  for (Index i = begin + lane(); i < end; i += 32) sum += term(i);
  return warp_reduce(sum);
}

/// Calls store(i, compute(i)) for i = first, first + step, ... below `end`, eight at a time. The compiler
/// will not move a load above a store that might alias it, so one at a time would wait for memory each time.
template <class Compute, class Store>
__device__ void in_batches(Index first, Index end, Index step, Compute compute, Store store) {
  constexpr int batch = 8;
  for (; first < end; first += batch * step) {
    float values[batch];
    MANIERA_UNROLLED
    for (int i = 0; i < batch; ++i) values[i] = first + i * step < end ? compute(first + i * step) : 0;
    MANIERA_UNROLLED
    for (int i = 0; i < batch; ++i) {
      if (first + i * step < end) store(first + i * step, values[i]);
    }
  }
}

struct ReduceShared {
  float values[block_threads];
};

/// Every thread gets the result. The block's shared memory is a ReduceShared.
template <class Join = Add>
__device__ float block_reduce(float value, Join join = {}) {
  float* by_warp = shared<ReduceShared>().values;
  value = warp_reduce(value, join);
  if (lane() == 0) by_warp[warp()] = value;
  barrier();
  value = by_warp[0];
  for (int other = 1; other < block_warps; ++other) value = join(value, by_warp[other]);
  barrier();
  return value;
}

__device__ inline Index grid_thread() { return Index{block_x()} * block_threads + thread(); }
__device__ inline Index grid_threads() { return Index{blocks_x()} * block_threads; }

/// No more blocks than keep the device full; the loops stride over the rest.
inline Index blocks_for(const Context& context, Index threads) {
  return std::min<Index>(ceil_div(threads, block_threads),
                         Index{16} * context.properties.multiProcessorCount);
}

template <class Body>
MANIERA_KERNEL element_kernel(Index size, Body body) {
  for (Index i = grid_thread(); i < size; i += grid_threads()) body(i);
}

/// A thread calls body(i) for each i below `size`.
template <class Body>
void for_each(Context& context, Index size, Body body) {
  context.launch(element_kernel<Body>, {blocks_for(context, size)}, size, body);
}

/// y[i] = value(i), or that is added, with 128-bit stores as far as y allows.
template <class Value>
MANIERA_KERNEL value_kernel(Index size, Index wide_size, Gradient<float> y, Value value) {
  for (Index i = 4 * grid_thread(); i < wide_size; i += 4 * grid_threads()) {
    const Floats<4> run = each<4>([&](int k) { return value(i + k); });
    store_wide(y.data + i, y.add ? load_wide<Floats<4>>(y.data + i) + run : run);
  }
  for (Index i = wide_size + grid_thread(); i < size; i += grid_threads()) put(y, i, value(i));
}

template <class Value>
void for_each_value(Context& context, Index size, Gradient<float> y, Value value) {
  const Index wide_size = is_wide_aligned(y.data) ? size / 4 * 4 : 0;
  if (y)
    context.launch(value_kernel<Value>, {blocks_for(context, size - wide_size / 4 * 3)}, size, wide_size, y,
                   value);
}

template <class Body>
MANIERA_KERNEL row_kernel(Index rows, Body body) {
  for (Index row = grid_thread() / 32; row < rows; row += grid_threads() / 32) body(row);
}

/// A whole warp calls body(row) for each row.
template <class Body>
void for_each_row(Context& context, Index rows, Body body) {
  context.launch(row_kernel<Body>, {blocks_for(context, 32 * rows)}, rows, body);
}

/// The term of a sum over a stored matrix.
struct Cell {
  Values values;
  Index columns;

  __device__ float operator()(Index row, Index column = 0) const { return values[row * columns + column]; }
};

/// The end of a sum.
struct PutSum {
  Gradient<float> to;
  float scale = 1;

  __device__ void operator()(Index column, float sum) const { put(to, column, scale * sum); }
};

/// One block for 32 runs of columns and a slice of the rows: a lane for each run, a warp for every eighth
/// row.
template <int N, class Term, class Emit>
MANIERA_KERNEL column_kernel(Index rows, Index columns, Term term, Emit emit, float* slices) {
  const Index column = (Index{block_x()} * 32 + lane()) * N, step = Index{blocks_y()} * block_warps;
  Floats<N> sum{};
  for (Index row = block_y() * block_warps + warp(); column < columns && row < rows; row += 4 * step) {
    Floats<N> terms[4]{};
    MANIERA_UNROLLED
    for (int i = 0; i < 4; ++i) {
      if (row + i * step < rows) terms[i] = Floats<N>{term(row + i * step, column)};
    }
    sum += (terms[0] + terms[1]) + (terms[2] + terms[3]);
  }
  auto& sums = shared<float[block_warps][32 * N]>();
  MANIERA_UNROLLED
  for (int i = 0; i < N; ++i) sums[warp()][lane() * N + i] = sum[i];
  barrier();
  const Index own = Index{block_x()} * 32 * N + thread();
  if (thread() >= 32 * N || own >= columns) return;
  float whole = sums[0][thread()];
  for (int other = 1; other < block_warps; ++other) whole += sums[other][thread()];
  if (slices != nullptr) {
    slices[block_y() * columns + own] = whole;
  } else {
    emit(own, whole);
  }
}

/// Calls emit(column, the sum over the rows of term(row, column)). Each term is evaluated once, and gives a
/// run of N columns.
template <int N = 1, class Term, class Emit>
void sum_columns(Context& context, Index rows, Index columns, Term term, Emit emit) {
  constexpr Index rows_in_a_slice = 256;
  const Index count = std::clamp<Index>(ceil_div(rows, rows_in_a_slice), 1, rows_in_a_slice);
  float* slices = count > 1 ? context.floats(count * columns) : nullptr;
  context.launch(column_kernel<N, Term, Emit>,
                 {ceil_div(columns, Index{32} * N), count, N * sizeof(ReduceShared)}, rows, columns, term,
                 emit, slices);
  if (count == 1) return;
  context.launch(column_kernel<1, Cell, Emit>, {ceil_div(columns, 32), 1, sizeof(ReduceShared)}, count,
                 columns, Cell{slices, columns}, emit, nullptr);
}

/// The term of a sum over a stored matrix that also makes a `copy` of it, if there is one.
template <int N>
struct CopiedRun {
  Values values, copy;
  Index columns;

  __device__ Floats<N> operator()(Index row, Index column) const {
    const Floats<N> run = values.load<N>(row * columns + column);
    if (copy) copy.store(row * columns + column, run);
    return run;
  }
};

inline void sum_rows(Context& context, Values x, Index rows, Index columns, Gradient<float> to,
                     float scale = 1, Values copy = {}) {
  if (!to) return;
  // Few wide runs would leave most of the device idle.
  if (suits_wide_runs(columns, {x, copy}) && columns >= 256)
    return sum_columns<wide_run>(context, rows, columns, CopiedRun<wide_run>{x, copy, columns},
                                 PutSum{to, scale});
  sum_columns(context, rows, columns, CopiedRun<1>{x, copy, columns}, PutSum{to, scale});
}

template <int N>
void convert_in_runs(Context& context, Values from, Index size, Values to, bool add) {
  for_each(context, size / N, [=] __device__(Index i) {
    to.store(i * N, add ? from.load<N>(i * N) + to.load<N>(i * N) : from.load<N>(i * N));
  });
}

/// From fp32 to bf16, or back.
inline Values convert(Context& context, Values from, Index size, Values to, bool add = false) {
  (suits_wide_runs(size, {from, to}) ? convert_in_runs<wide_run> : convert_in_runs<1>)(context, from, size,
                                                                                       to, add);
  return to;
}

template <class Term>
MANIERA_KERNEL total_kernel(Index size, Term term, PutSum emit) {
  float sum = 0;
  for (Index i = grid_thread(); i < size; i += grid_threads()) sum += term(i);
  sum = block_reduce(sum);
  if (thread() == 0) emit(block_x(), sum);
}

/// Calls emit(0, the sum of term(i) below `size`).
template <class Term>
void sum_all(Context& context, Index size, Term term, PutSum emit) {
  const Index blocks = std::max<Index>(1, blocks_for(context, size / 8));
  float* sums = context.floats(blocks);
  context.launch(total_kernel<Term>, {blocks, 1, sizeof(ReduceShared)}, size, term,
                 blocks == 1 ? emit : PutSum{{sums}});
  if (blocks > 1)
    context.launch(total_kernel<Cell>, {1, 1, sizeof(ReduceShared)}, blocks, Cell{sums, 1}, emit);
}

}  // namespace maniera::cuda
