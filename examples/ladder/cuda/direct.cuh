// One block for each board and 64 outputs, with the board in shared memory. A thread has one output on 16
// squares, so each weight that it loads is used 16 times. Bound by shared memory, and without tensor cores.
#include "board.cuh"
#include "ladder/rung.hpp"

namespace maniera::cuda {

struct DirectShared {
  float board[zero_row + 1][tile_channels];
};

static MANIERA_KERNEL direct_kernel(Boards x, const float* weight, const float* bias, Boards y) {
  auto& board = shared<DirectShared>().board;
  const int out = block_y() * tile_channels + strip_channel();
  Strip sums{};
  for (int first = 0; first < x.channels; first += tile_channels) {
    stage<Precision::fp32>(x.load(block_x(), first + strip_channel()), board);
    barrier();
    MANIERA_ROLLED
    for (int tap = 0; out < y.channels && tap < 9; ++tap) {
      MANIERA_ROLLED
      for (int in = 0; in < tile_channels && first + in < x.channels; ++in) {
        const float factor = weight[(tap * x.channels + first + in) * y.channels + out];
        for_strip([&](int i) { sums[i] += board[tap_row(strip_start() + i, tap)][in] * factor; });
      }
    }
    barrier();
  }
  if (bias != nullptr && out < y.channels) for_strip([&](int i) { sums[i] += bias[out]; });
  y.store(block_x(), out, sums);
}

inline void convolve_directly(Cuda& device, const op::Conv<float>& f) {
  const op::ConvShape& s = f.shape;
  device.queue("direct", [&](Context& context) {
    context.launch(direct_kernel, {s.boards, ceil_div(s.out, tile_channels), sizeof(DirectShared)},
                   {f.x, static_cast<int>(s.in)}, f.weight, f.bias, {f.y, static_cast<int>(s.out)});
  });
}

const ladder::Rung<Cuda> direct_rung(20, "direct", convolve_directly);

}  // namespace maniera::cuda
