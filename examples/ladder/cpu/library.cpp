// The library's own two: kernels/winograd.inl, and kernels/board_conv.inl inside the fused blocks.
#include "ladder/rung.hpp"
#include "maniera/backend/cpu.hpp"

namespace maniera::ladder {
namespace {

/// Without its hints, a convolution gets the general kernel, which transforms the weights each time.
void convolve_without_hints(Cpu& device, const op::Conv<float>& f) {
  device.run(op::Conv<float>{f.shape, f.x, f.weight, f.bias, f.y});
}

const Rung<Cpu> winograd(40, "winograd", convolve_without_hints);
const Rung<Cpu> fused(50, "fused", nullptr);

}  // namespace
}  // namespace maniera::ladder
