// The weight gradient of a 3x3 convolution on 8x8 boards: for each tap, x' dy summed over all squares.
//
// One block for a row of three taps, 64 inputs, 64 outputs and a slice of the boards; a warp has 16 inputs by
// 32 outputs. A second launch adds the slices in order. Its scalar loads of the boards bound it, with
// about 20 instructions for each mma.
#pragma once

#include "board.cuh"

namespace maniera::cuda {

template <Precision P>
struct WeightGradientShared {
  static constexpr int stride = tile_channels + 8;
  alignas(16) Element<P> x[zero_row + 1][stride];
  alignas(16) Element<P> dy[zero_row + 1][stride];
};

/// Squares are the product's k, and both operands lie with k as the row. ldmatrix can transpose only 16-bit
/// values, so TF32's are loaded one by one.
template <Precision P>
__device__ void add_board(float (&sums)[3][4][4], int first_tap) {
  const auto& s = shared<WeightGradientShared<P>>();
  constexpr int step = P == Precision::bf16 ? 16 : 8;
  const int in = warp() % 4 * 16;
  const int out = warp() / 4 * 32;
  const int g = lane() / 4;
  const int t = lane() % 4;
  for (int k = 0; k < 64; k += step) {
    Word b[2][4];
    MANIERA_UNROLLED
    for (int pair = 0; pair < 2; ++pair) {
      if constexpr (P == Precision::bf16) {
        load_matrices_transposed(b[pair], &s.dy[k + lane() % 16][out + pair * 16 + lane() / 16 * 8]);
      } else {
        MANIERA_UNROLLED
        for (int i = 0; i < 4; ++i)
          b[pair][i] = as_word(s.dy[k + t + i % 2 * 4][out + pair * 16 + i / 2 * 8 + g]);
      }
    }
    MANIERA_UNROLLED
    for (int tap = 0; tap < 3; ++tap) {
      Word a[4];
      if constexpr (P == Precision::bf16) {
        load_matrices_transposed(
            a, &s.x[tap_row(k + lane() / 16 * 8 + lane() % 8, first_tap + tap)][in + lane() / 8 % 2 * 8]);
      } else {
        MANIERA_UNROLLED
        for (int i = 0; i < 4; ++i)
          a[i] = as_word(s.x[tap_row(k + t + i / 2 * 4, first_tap + tap)][in + i % 2 * 8 + g]);
      }
      MANIERA_UNROLLED
      for (int n = 0; n < 4; ++n)
        multiply_fragments<P>(sums[tap][n], a, b[n / 2][n % 2 == 0 ? 0 : 2], b[n / 2][n % 2 == 0 ? 1 : 3]);
    }
  }
}

template <Precision P>
MANIERA_KERNEL_FOR(P == Precision::fp32 ? 1 : 2)
weight_gradient_kernel(int boards, Source x, Source dy, float* slices) {
  auto& s = shared<WeightGradientShared<P>>();
  const int in = x.boards.channels;
  const int out = dy.boards.channels;
  const int input_tiles = (in + tile_channels - 1) / tile_channels;
  const int first_tap = block_y() % 3 * 3;
  const int first_in = block_y() / 3 % input_tiles * tile_channels;
  const int first_out = block_y() / 3 / input_tiles * tile_channels;
  const int warp_in = first_in + warp() % 4 * 16;
  const int warp_out = first_out + warp() / 4 * 32;
  float sums[3][4][4]{};
  for (int board = block_x(); board < boards; board += blocks_x()) {
    stage<P>(x.load(board, first_in + strip_channel()), s.x);
    stage<P>(dy.load(board, first_out + strip_channel()), s.dy);
    barrier();
    if (warp_in < in && warp_out < out) add_board<P>(sums, first_tap);
    barrier();
  }
  float* slice = slices + (Index{block_x()} * 9 + first_tap) * in * out;
  MANIERA_UNROLLED
  for (int i = 0; i < 48; ++i) {
    const int row = warp_in + fragment_row(i % 4);
    const int column = warp_out + i / 4 % 4 * 8 + fragment_column(i % 4);
    if (row < in && column < out) slice[(i / 16 * in + row) * out + column] = sums[i / 16][i / 4 % 4][i % 4];
  }
}

inline void weight_gradient(Context& context, Index boards, const Source& x, const Source& dy,
                            Gradient<float> dweight) {
  const Arena::Scope scope(context.scratch);
  const Index size = Index{9} * x.boards.channels * dy.boards.channels;
  const Index parts =
      3 * ceil_div(x.boards.channels, tile_channels) * ceil_div(dy.boards.channels, tile_channels);
  // A block for each multiprocessor, since more slices cost more to add; two once their waits for memory
  // matter more.
  const Index wave = std::max<Index>(1, context.properties.multiProcessorCount / parts);
  const Index count = std::min(boards, boards < 16 * wave ? wave : 2 * wave);
  float* slices = context.floats(count * size);
  with_precision(context, [&](auto tag) {
    constexpr Precision precision = decltype(tag)::value;
    context.launch(weight_gradient_kernel<precision>, {count, parts, sizeof(WeightGradientShared<precision>)},
                   static_cast<int>(boards), x, dy, slices);
  });
  sum_rows(context, slices, count, size, dweight);
}

}  // namespace maniera::cuda
