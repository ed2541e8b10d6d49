// The instructions that a whole warp executes together.
//
// Which lane holds what is taken from the layouts in NVIDIA's CUTLASS (cute/atom/mma_traits_sm80.hpp and
// copy_traits_sm75.hpp), as shapes and strides. The kernels use the formulas of kernels/simt.cuh, so each
// checks the other.
#include <cuda_bf16.h>

#include <array>
#include <cstring>

#include "internal.hpp"

namespace emulator {
namespace {

struct Mode {
  int extent, stride;
};

/// Element [lane][value] is that value's place in its tile, which is numbered column by column.
template <int Values>
using Places = std::array<std::array<int, Values>, 32>;

constexpr int place_of(int coordinate, std::initializer_list<Mode> modes) {
  int place = 0;
  for (const Mode& mode : modes) {
    place += coordinate % mode.extent * mode.stride;
    coordinate /= mode.extent;
  }
  return place;
}

template <int Values>
constexpr Places<Values> layout(std::initializer_list<Mode> lanes, std::initializer_list<Mode> values) {
  Places<Values> places{};
  for (int i = 0; i < 32 * Values; ++i)
    places[i / Values][i % Values] = place_of(i / Values, lanes) + place_of(i % Values, values);
  return places;
}

// SM80_16x8x16_F32BF16BF16F32_TN and SM80_16x8x8_F32TF32TF32F32_TN. A is (M, K), B is (N, K) and C is (M, N).
constexpr auto bf16_a = layout<8>({{4, 32}, {8, 1}}, {{2, 16}, {2, 8}, {2, 128}});
constexpr auto bf16_b = layout<4>({{4, 16}, {8, 1}}, {{2, 8}, {2, 64}});
constexpr auto tf32_a = layout<4>({{4, 16}, {8, 1}}, {{2, 8}, {2, 64}});
constexpr auto tf32_b = layout<2>({{4, 8}, {8, 1}}, {{2, 32}});
constexpr auto any_c = layout<4>({{4, 32}, {8, 1}}, {{2, 16}, {2, 8}});
// SM75_U32x4_LDSM_N and SM75_U16x8_LDSM_T, in 16-bit values where CUTLASS counts bits. Lane i's row is 8i on.
constexpr auto loaded = layout<8>({{32, 2}}, {{2, 1}, {4, 64}});
constexpr auto loaded_transposed = layout<8>({{4, 16}, {8, 1}}, {{2, 8}, {4, 64}});

void shuffle(const Request* lanes) {
  for (int lane = 0; lane < 32; ++lane)
    std::memcpy(lanes[lane].result, &lanes[(lane ^ lanes[lane].words[1]) % 32].words[0], 4);
}

void load(const Request* lanes, int first_thread, const Places<8>& places) {
  std::uint16_t rows[32 * 8];
  for (int lane = 0; lane < 32; ++lane) {
    shared::access(lanes[lane].row, 16, 16, false, first_thread + lane);
    if (has_faulted()) return;
    std::memcpy(rows + std::ptrdiff_t{8} * lane, lanes[lane].row, 16);
  }
  for (int lane = 0; lane < 32; ++lane) {
    std::uint16_t values[8];
    for (int i = 0; i < 8; ++i) values[i] = rows[places[lane][i]];
    std::memcpy(lanes[lane].result, values, 16);
  }
}

/// Tensor cores round their sums toward zero.
float truncated(double value) {
  return static_cast<float>(std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) >> 29 << 29));
}

/// `PerWord` is 2 for bf16 and 1 for TF32, whose low 13 bits the hardware ignores.
template <int PerWord>
void multiply(const Request* lanes, const Places<4 * PerWord>& a_places,
              const Places<2 * PerWord>& b_places) {
  constexpr int depth = 8 * PerWord;
  const auto value = [](const Word* words, int i) {
    const Word word = words[i / PerWord];
    return std::bit_cast<float>(PerWord == 1 ? word & ~Word{0x1fff} : (word >> (16 * (i % 2))) << 16);
  };
  float a[16 * depth];
  float b[8 * depth];
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = 0; i < 4 * PerWord; ++i) a[a_places[lane][i]] = value(lanes[lane].words, i);
    for (int i = 0; i < 2 * PerWord; ++i) b[b_places[lane][i]] = value(lanes[lane].words + 4, i);
  }
  float c[16 * 8]{};
  for (int n = 0; n < 8; ++n) {
    for (int k = 0; k < depth; ++k) {
      for (int m = 0; m < 16; ++m) c[n * 16 + m] += a[k * 16 + m] * b[k * 8 + n];
    }
  }
  for (int lane = 0; lane < 32; ++lane) {
    auto* sums = static_cast<float*>(lanes[lane].result);
    for (int i = 0; i < 4; ++i)
      sums[i] = truncated(double{sums[i]} + c[any_c[lane][settings.broken_mma ? i ^ 1 : i]]);
  }
}

}  // namespace

Word to_halves(float first, float second) {
  const auto half = [](float value) { return Word{__bfloat16_as_ushort(__float2bfloat16_rn(value))}; };
  return half(first) | half(second) << 16;
}

void execute_for_warp(const Request* lanes, int first_thread) {
  switch (lanes[0].kind) {
    case Request::shuffle: return shuffle(lanes);
    case Request::load: return load(lanes, first_thread, loaded);
    case Request::load_transposed: return load(lanes, first_thread, loaded_transposed);
    case Request::bf16_product: return multiply<2>(lanes, bf16_a, bf16_b);
    case Request::tf32_product: return multiply<1>(lanes, tf32_a, tf32_b);
  }
}

}  // namespace emulator
