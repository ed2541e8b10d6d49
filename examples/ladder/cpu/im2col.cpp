// Copies each square's 3x3 patch into a row, and lets the matrix product do the rest. The copy is nine times
// the input, which no cache holds for long.
#include <vector>

#include "ladder/rung.hpp"
#include "maniera/backend/cpu.hpp"

namespace maniera::ladder {
namespace {

void convolve_patches(Cpu& device, const op::Conv<float>& f) {
  const op::ConvShape& s = f.shape;
  thread_local std::vector<float> room;
  room.resize(s.squares() * 9 * s.in);
  float* patches = room.data();
  device.pool().split(s.squares() * 9, [&](Share share) {
    for (Index i = share.begin; i < share.end; ++i) {
      const Index source = s.source(i / 9, i % 9);
      source < 0 ? std::fill_n(patches + i * s.in, s.in, 0.F)
                 : std::copy_n(f.x + source * s.in, s.in, patches + i * s.in);
    }
  });
  device.run(op::Linear<float>{s.squares(), 9 * s.in, s.out, patches, f.weight, f.bias, f.y});
}

const Rung<Cpu> im2col(20, "im2col", convolve_patches);

}  // namespace
}  // namespace maniera::ladder
