// No copy: a rank's eight squares by a vector of outputs stay in registers while the taps go by. Bound by
// arithmetic, of which it does the full amount less what falls off the board's top and bottom.
#include <array>
#include <cstring>
#include <vector>

#include "ladder/rung.hpp"
#include "maniera/backend/cpu.hpp"

#if defined(MANIERA_X86_KERNELS) && defined(__linux__)
#define MANIERA_FOR_EACH_ISA [[gnu::target_clones("avx512f", "fma", "default")]]
#else
#define MANIERA_FOR_EACH_ISA
#endif

namespace maniera::ladder {
namespace {

constexpr Index outputs_at_once = 16;

/// `weights` is [9, in, 16], and `y` gets [8, 16].
MANIERA_FOR_EACH_ISA void convolve_rank(const float* board, Index in, Index rank, const float* weights,
                                        float* y) {
  using Outputs [[gnu::vector_size(outputs_at_once * sizeof(float))]] = float;
  Outputs sums[8]{};
  for (Index up = rank == 0 ? 1 : 0; up < (rank == 7 ? 2 : 3); ++up) {
    const float* x = board + (rank + up - 1) * 8 * in;
    for (Index channel = 0; channel < in; ++channel) {
#pragma GCC unroll 3
      for (Index right = 0; right < 3; ++right) {
        Outputs weight;
        std::memcpy(&weight, weights + ((3 * up + right) * in + channel) * outputs_at_once, sizeof weight);
#pragma GCC unroll 8
        for (Index file = 0; file < 8; ++file) {
          if (const Index from = file + right - 1; from >= 0 && from < 8)
            sums[file] += x[from * in + channel] * weight;
        }
      }
    }
  }
#pragma GCC unroll 8
  for (Index file = 0; file < 8; ++file)
    std::memcpy(y + file * outputs_at_once, &sums[file], sizeof(Outputs));
}

void convolve_directly(Cpu& device, const op::Conv<float>& f) {
  const op::ConvShape& s = f.shape;
  std::vector<float> weights(9 * s.in * outputs_at_once);
  for (Index first = 0; first < s.out; first += outputs_at_once) {
    const Index count = std::min(outputs_at_once, s.out - first);
    for (Index row = 0; row < 9 * s.in; ++row)
      std::copy_n(f.weight + row * s.out + first, count, &weights[row * outputs_at_once]);
    device.pool().split(s.boards * 8, [&](Share share) {
      std::array<float, 8 * outputs_at_once> sums;
      for (Index rank = share.begin; rank < share.end; ++rank) {
        convolve_rank(f.x + rank / 8 * 64 * s.in, s.in, rank % 8, weights.data(), sums.data());
        for (Index file = 0; file < 8; ++file) {
          for (Index i = 0; i < count; ++i)
            f.y[(rank * 8 + file) * s.out + first + i] =
                sums[file * outputs_at_once + i] + (f.bias ? f.bias[first + i] : 0);
        }
      }
    });
  }
}

const Rung<Cpu> direct(30, "direct", convolve_directly);

}  // namespace
}  // namespace maniera::ladder
