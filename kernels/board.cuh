// How a block holds 64 channels of an 8x8 board: a thread has one channel on a quarter of the squares. A
// warp's loads are then whole lines, and a thread needs one channel's constants.
#pragma once

#include "batch_norm.cuh"
#include "tensor_core.cuh"

namespace maniera::cuda {

inline constexpr int tile_channels = 64;
inline constexpr int strip_squares = 16;
/// The row after a board's squares in shared memory. It holds zeros, and stands for all that is off the
/// board.
inline constexpr int zero_row = 64;

__device__ inline int strip_channel() { return thread() % tile_channels; }
__device__ inline int strip_start() { return thread() / tile_channels * strip_squares; }

struct Strip {
  float values[strip_squares];

  __device__ float& operator[](int i) { return values[i]; }
  __device__ float operator[](int i) const { return values[i]; }
};

/// Calls body(i) for each square of a strip.
template <class Body>
__device__ void for_strip(Body body) {
  MANIERA_UNROLLED
  for (int i = 0; i < strip_squares; ++i) body(i);
}

/// A tensor [boards, 8, 8, channels].
struct Boards {
  Values values{};
  int channels = 0;

  [[nodiscard]] __device__ Values strip(int board, int channel) const {
    return values.from((Index{board} * 64 + strip_start()) * channels + channel);
  }
  /// Zeros beyond the last channel.
  [[nodiscard]] __device__ Strip load(int board, int channel) const {
    Strip result{};
    if (channel < channels)
      for_strip([&, from = strip(board, channel)](int i) { result[i] = from[Index{i} * channels]; });
    return result;
  }
  __device__ void store(int board, int channel, Strip result, bool add = false) const {
    if (channel >= channels) return;
    const Values to = strip(board, channel);
    if (add) for_strip([&](int i) { result[i] += to[Index{i} * channels]; });
    for_strip([&](int i) { to.set(Index{i} * channels, result[i]); });
  }
};

/// The sums over a channel's four strips. All four threads get them.
__device__ inline Pair sum_strips(Pair own, Pair (&room)[block_threads]) {
  room[thread()] = own;
  barrier();
  Pair sum{};
  MANIERA_UNROLLED
  for (int i = strip_channel(); i < block_threads; i += tile_channels)
    sum = {sum.first + room[i].first, sum.second + room[i].second};
  barrier();
  return sum;
}

/// What a convolution reads, with the batch norm before it applied on load.
struct Source {
  enum Kind : std::uint8_t {
    plain,
    /// ReLU(norm(boards)).
    activated,
    /// The gradient of `raw`, given in `boards` that of norm(raw).
    norm_gradient,
  };

  Boards boards;
  Kind kind = plain;
  Norm norm{};
  Boards raw{};

  [[nodiscard]] __device__ Strip load(int board, int channel) const {
    Strip strip = boards.load(board, channel);
    if (kind == plain || channel >= boards.channels) return strip;
    const ChannelNorm own = norm.at(board, channel);
    if (kind == activated) {
      for_strip([&](int i) { strip[i] = relu(own(strip[i])); });
    } else {
      const Strip x = raw.load(board, channel);
      for_strip([&](int i) { strip[i] = own.backward(x[i], strip[i]); });
    }
    return strip;
  }
};

/// Where a convolution writes, with the sums that the batch norm after it needs taken on store.
struct Sink {
  enum Kind : std::uint8_t {
    plain,
    /// Also each board's mean and variance.
    measured,
    /// Back through the ReLU after norm(raw); also the sums for merge_slopes.
    relu_gradient,
  };

  Boards boards;
  Kind kind = plain;
  Pair* sums = nullptr;
  Norm norm{};
  Boards raw{};
  const float* bias = nullptr;
  bool add = false;

  __device__ void store(int board, int channel, Strip strip, Pair (&room)[block_threads]) const {
    const bool inside = channel < boards.channels;
    Pair sum{};
    if (kind == measured) {
      // Of the values as stored, since those are what will be normalised.
      for_strip([&](int i) { sum.first += strip[i] = boards.values.rounded(strip[i]); });
      const float mean = sum_strips(sum, room).first / 64;
      for_strip([&](int i) { sum.second += (strip[i] - mean) * (strip[i] - mean); });
      sum = {mean, sum_strips(sum, room).second / 64};
    } else if (kind == relu_gradient) {
      const ChannelNorm own = inside ? norm.at(board, channel) : ChannelNorm{};
      const Strip x = raw.load(board, channel);
      for_strip([&](int i) {
        strip[i] = own(x[i]) > 0 ? boards.values.rounded(strip[i]) : 0;
        sum = {sum.first + strip[i], sum.second + strip[i] * own.standardised(x[i])};
      });
      sum = sum_strips(sum, room);
    } else if (bias != nullptr && inside) {
      for_strip([&](int i) { strip[i] += bias[channel]; });
    }
    boards.store(board, channel, strip, add);
    if (kind != plain && inside && strip_start() == 0) sums[Index{board} * boards.channels + channel] = sum;
  }
};

template <Precision P, int Stride>
__device__ void stage(const Strip& strip, Element<P> (&tile)[zero_row + 1][Stride]) {
  for_strip([&](int i) { tile[strip_start() + i][strip_channel()] = to_element<P>(strip[i]); });
  if (strip_start() == 0) tile[zero_row][strip_channel()] = 0;
}

/// The row of a staged board that `tap` reads for `square`.
__device__ inline int tap_row(int square, int tap) {
  const int rank = square / 8 + tap / 3 - 1;
  const int file = square % 8 + tap % 3 - 1;
  return rank < 0 || rank > 7 || file < 0 || file > 7 ? zero_row : rank * 8 + file;
}

}  // namespace maniera::cuda
