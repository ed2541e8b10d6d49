// 3x3 convolution on 8x8 boards as an implicit matrix product on tensor cores.
//
// One block for each board and 64 output channels; a warp has 16 squares by 32 of them. The board is staged
// once for every 64 input channels, and a tap only changes the rows that ldmatrix is pointed at. Weights
// stream from L2 a tap at a time through cp.async. Shared memory bounds it: ldmatrix moves 442 KB a board in
// bf16, against 74 KB of weights. It takes any channels and precision; stack/ is the fast case.
#pragma once

#include "board.cuh"

namespace maniera::cuda {

inline constexpr Index tap_elements = Index{tile_channels} * tile_channels;

template <Precision P>
struct ConvShared {
  /// Elements in 16 bytes. That much padding puts the eight rows of an ldmatrix in different banks.
  static constexpr int piece = 16 / sizeof(Element<P>);
  static constexpr int stride = tile_channels + piece;
  static constexpr int stages = P == Precision::bf16 ? 4 : 3;

  alignas(16) Element<P> board[zero_row + 1][stride];
  union {
    alignas(16) Element<P> weights[stages][tile_channels][stride];
    float results[64][tile_channels + 8];
  };
  Pair sums[block_threads];
};

/// Weights [9, in, out] as the kernel reads them: [output tile, input tile, tap, 64 outputs, 64 inputs].
struct Packing {
  const float* weight;
  int in, out;
  /// For the input's gradient: the taps reversed, and inputs and outputs swapped.
  bool flipped = false;

  [[nodiscard]] constexpr Index size() const {
    return ceil_div(in, tile_channels) * ceil_div(out, tile_channels) * 9 * tap_elements;
  }

  __device__ void write(Index i, Values to, Precision precision) const {
    const Index input_tiles = ceil_div(flipped ? out : in, tile_channels);
    const Index tile = i / (9 * tap_elements);
    const Index tap = i / tap_elements % 9;
    const Index k = tile % input_tiles * tile_channels + i % tile_channels;
    const Index n = tile / input_tiles * tile_channels + i / tile_channels % tile_channels;
    const Index row = flipped ? n : k;
    const Index column = flipped ? k : n;
    const float value =
        row < in && column < out ? weight[((flipped ? 8 - tap : tap) * in + row) * out + column] : 0;
    to.set(i, precision == Precision::tf32 ? to_element<Precision::tf32>(value) : value);
  }
};

inline Values pack(Context& context, const Packing& packing, Values to) {
  const Precision precision = context.options.precision;
  for_each(context, packing.size(), [=] __device__(Index i) { packing.write(i, to, precision); });
  return to;
}

/// Adds `depth` input channels, at most 64, to the warp's tile. load() gives this thread's strip of them.
template <Precision P, class Load>
__device__ void add_input_tile(float (&sums)[4][4], const Element<P>* weights, int depth, Load load) {
  using Shared = ConvShared<P>;
  Shared& s = shared<Shared>();
  const auto fetch = [&](int tap) {
    for (int i = thread() * Shared::piece; tap < 9 && i < tap_elements; i += block_threads * Shared::piece)
      copy_async(&s.weights[tap % Shared::stages][i / tile_channels][i % tile_channels],
                 weights + tap * tap_elements + i);
    commit_copies();
  };
  for (int tap = 0; tap < Shared::stages - 1; ++tap) fetch(tap);
  stage<P>(load(), s.board);
  for (int tap = 0; tap < 9; ++tap) {
    wait_copies<Shared::stages - 2>();
    barrier();
    fetch(tap + Shared::stages - 1);
    const Element<P>* a_row =
        &s.board[tap_row(warp() % 4 * 16 + lane() % 16, tap)][lane() / 16 * Shared::piece];
    const Element<P>* b_row = &s.weights[tap % Shared::stages][warp() / 4 * 32 + lane() / 16 * 8 + lane() % 8]
                                        [lane() / 8 % 2 * Shared::piece];
    MANIERA_UNROLLED
    for (int k = 0; k < tile_channels; k += 2 * Shared::piece) {
      if (k >= depth) break;
      Word a[4];
      load_matrices(a, a_row + k);
      MANIERA_UNROLLED
      for (int n = 0; n < 4; n += 2) {
        Word b[4];
        load_matrices(b, b_row + n * 8 * Shared::stride + k);
        multiply_fragments<P>(sums[n], a, b[0], b[1]);
        multiply_fragments<P>(sums[n + 1], a, b[2], b[3]);
      }
    }
  }
  barrier();
}

/// This thread's strip of 64 output channels. load(channel) gives its strip of an input channel.
template <Precision P, class Load>
__device__ Strip convolve_board(const Element<P>* weights, int in, Load load) {
  float sums[4][4]{};
  for (int first = 0; first < in; first += tile_channels, weights += 9 * tap_elements)
    add_input_tile<P>(sums, weights, in - first, [&] { return load(first + strip_channel()); });
  auto& results = shared<ConvShared<P>>().results;
  MANIERA_UNROLLED
  for (int i = 0; i < 16; ++i)
    results[warp() % 4 * 16 + fragment_row(i % 4)][warp() / 4 * 32 + i / 4 * 8 + fragment_column(i % 4)] =
        sums[i / 4][i % 4];
  barrier();
  Strip strip;
  for_strip([&](int i) { strip[i] = results[strip_start() + i][strip_channel()]; });
  barrier();
  return strip;
}

template <Precision P>
MANIERA_KERNEL conv_kernel(Source source, const void* packed, Sink sink) {
  const int in = source.boards.channels;
  const auto* weights =
      static_cast<const Element<P>*>(packed) + block_y() * ceil_div(in, tile_channels) * 9 * tap_elements;
  const Strip result =
      convolve_board<P>(weights, in, [&](int channel) { return source.load(block_x(), channel); });
  sink.store(block_x(), block_y() * tile_channels + strip_channel(), result, shared<ConvShared<P>>().sums);
}

inline void convolve(Context& context, Index boards, const Source& source, Values packed, const Sink& sink) {
  with_precision(context, [&](auto tag) {
    constexpr Precision precision = decltype(tag)::value;
    context.launch(conv_kernel<precision>,
                   {boards, ceil_div(sink.boards.channels, tile_channels), sizeof(ConvShared<precision>)},
                   source, packed.data, sink);
  });
}

}  // namespace maniera::cuda
