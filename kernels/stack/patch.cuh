// How four warps hold 64 channels of an 8x8 board in bf16, and convolve them.
//
// A warp has 16 channels on all squares, as the rows of mma's tiles; a tile's columns are one rank. With
// g = lane / 4 and t = lane % 4, a thread has its warp's channels 2g and 2g + 1 on the files 2t and 2t + 1.
// So a sum over the squares never leaves a warp, and a rank that is loaded once serves three taps.
//
// For 66 mma a warp reads 6 KB of shared memory and 4.5 KB of weights, straight into registers. That is 84
// cycles of the path that L1 and shared memory have in common, and 66 for the products at an H100's peak.
#pragma once

#include "loops.cuh"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets within a block are 32-bit.
namespace maniera::cuda {

inline constexpr int patch_threads = 128;
#define MANIERA_PATCH_KERNEL MANIERA_KERNEL_OF(patch_threads, 3)

/// Which two neighbouring channels are this thread's.
__device__ inline int duo() { return thread() / 4; }
inline constexpr int duos = 32;

/// [rank][2 * channel + file].
struct Patch {
  float at[8][4];
};

/// Calls body(value, which of the two channels it has).
template <class Values, class Body>
__device__ void for_patch(Values& patch, Body body) {
  MANIERA_UNROLLED
  for (int i = 0; i < 32; ++i) body(patch.at[i / 4][i % 4], i % 4 / 2);
}

/// Step j has the ranks j and j + 4. It is mma's first operand where the squares are summed over.
struct PackedPatch {
  static constexpr int wides = 4 * patch_threads;
  Wide steps[4];

  /// From a board's `wides`.
  __device__ static PackedPatch load(const Wide* from) {
    PackedPatch packed;
    MANIERA_UNROLLED
    for (int j = 0; j < 4; ++j) packed.steps[j] = load_wide<Wide>(from + j * patch_threads + thread());
    return packed;
  }
  __device__ void store(Wide* to) const {
    MANIERA_UNROLLED
    for (int j = 0; j < 4; ++j) store_wide(to + j * patch_threads + thread(), steps[j]);
  }
};

__device__ inline PackedPatch packed(const Patch& patch) {
  PackedPatch result;
  MANIERA_UNROLLED
  for (int i = 0; i < 16; ++i)
    result.steps[i / 2 % 4].words[i / 8 * 2 + i % 2] =
        to_halves(patch.at[i / 2][i % 2 * 2], patch.at[i / 2][i % 2 * 2 + 1]);
  return result;
}

__device__ inline Patch unpacked(const PackedPatch& patch) {
  Patch result;
  MANIERA_UNROLLED
  for (int i = 0; i < 32; ++i)
    result.at[i / 4][i % 4] = half_of(patch.steps[i / 4 % 4].words[i / 16 * 2 + i % 4 / 2], i % 2);
  return result;
}

/// Both channels' means over the board.
__device__ inline Floats<2> board_means(const Patch& patch) {
  Floats<2> sums{};
  for_patch(patch, [&](float value, int c) { sums[c] += value; });
  return sum_lanes<1, 4>(sums) * (1.F / 64);
}

/// A board in shared memory has a row of channels for each square, and one of zeros before and after each
/// rank.
inline constexpr int tile_rows = 73;
constexpr int tile_row(int rank, int file) { return 1 + 9 * rank + file; }
/// In global memory it is 64 rows of 64 channels.
inline constexpr int tile_wides = 64 * 8;

struct PatchShared {
  /// A stem may have 128 inputs. The padding puts the eight rows of an ldmatrix in different banks.
  static constexpr int stride = 128 + 8;
  alignas(16) std::uint16_t tile[tile_rows][stride];
  Floats<2> by_warp[4][4];
  Wide skip[PackedPatch::wides];
};

__device__ inline void clear_tile() {
  auto* tile = reinterpret_cast<Wide*>(shared<PatchShared>().tile);
  for (int i = thread(); i < tile_rows * PatchShared::stride / 8; i += patch_threads)
    store_wide(tile + i, Wide{});
}

/// Makes `patch` the input of the next convolutions.
__device__ inline void stage(const Patch& patch) {
  std::uint16_t* first = &shared<PatchShared>().tile[tile_row(0, lane() % 4 * 2)][2 * duo()];
  barrier();
  MANIERA_UNROLLED
  for (int i = 0; i < 16; ++i) {
    *reinterpret_cast<Word*>(first + (i / 2 * 9 + i % 2) * PatchShared::stride) =
        to_halves(patch.at[i / 2][i % 2], patch.at[i / 2][2 + i % 2]);
  }
}

/// Copies 64 of the staged channels to global memory.
__device__ inline void keep_tile(int first_channel, Wide* to) {
  const std::uint16_t* from =
      &shared<PatchShared>()
           .tile[tile_row(thread() / 64, thread() / 8 % 8)][first_channel + thread() % 8 * 8];
  MANIERA_UNROLLED
  for (int i = 0; i < 4; ++i)
    store_wide(to + i * patch_threads + thread(), load_wide<Wide>(from + i * 18 * PatchShared::stride));
}

/// Weights are mma's first operands, ready made: [chunk of 16 inputs][warp][file tap][rank tap][lane].
inline constexpr int chunk_wides = 4 * 9 * 32;

/// Adds the convolution of the first `chunks` staged ones to the first `warps` warps' sums.
__device__ inline void convolve_tile(Patch& sums, const Wide* weights, int chunks, int warps) {
  const bool is_busy = warp() < warps;
  weights += warp() * 9 * 32 + lane();
  Wide taps[9]{};
  MANIERA_UNROLLED
  for (int i = 0; i < 9; ++i) {
    if (is_busy) taps[i] = load_wide<Wide>(weights + 32 * i);
  }
  barrier();
  const std::uint16_t* row =
      &shared<PatchShared>().tile[tile_row(lane() / 16, lane() % 8 - 1)][lane() / 8 % 2 * 8];
  MANIERA_ROLLED
  for (int left = is_busy ? chunks : 0; left > 0; --left, row += 16) {
    weights += chunk_wides;
    MANIERA_UNROLLED
    for (int right = 0; right < 3; ++right) {
      Word ranks[4][4];
      MANIERA_UNROLLED
      for (int i = 0; i < 4; ++i) load_matrices(ranks[i], row + (18 * i + right) * PatchShared::stride);
      MANIERA_UNROLLED
      for (int up = 0; up < 3; ++up) {
        Wide& tap = taps[3 * right + up];
        MANIERA_UNROLLED
        for (int rank = up == 0 ? 1 : 0; rank < (up == 2 ? 7 : 8); ++rank) {
          const int source = rank + up - 1;
          mma_bf16(sums.at[rank], tap.words, ranks[source / 2][source % 2 * 2],
                   ranks[source / 2][source % 2 * 2 + 1]);
        }
        // A whole chunk ahead, which covers the way from L2.
        if (left > 1) tap = load_wide<Wide>(weights + 32 * (3 * right + up));
      }
    }
  }
}

}  // namespace maniera::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
