// The definition: one output at a time, one product at a time. Bound by the latency of an addition.
#include "ladder/rung.hpp"
#include "maniera/backend/cpu.hpp"

namespace maniera::ladder {
namespace {

void convolve_naively(Cpu& device, const op::Conv<float>& f) {
  const op::ConvShape& s = f.shape;
  device.pool().split(s.squares() * s.out, [&](Share share) {
    for (Index i = share.begin; i < share.end; ++i) {
      const Index out = i % s.out;
      float sum = f.bias ? f.bias[out] : 0;
      for (Index tap = 0; tap < 9; ++tap) {
        const Index source = s.source(i / s.out, tap);
        for (Index in = 0; source >= 0 && in < s.in; ++in)
          sum += f.x[source * s.in + in] * f.weight[(tap * s.in + in) * s.out + out];
      }
      f.y[i] = sum;
    }
  });
}

const Rung<Cpu> naive(10, "naive", convolve_naively);

}  // namespace
}  // namespace maniera::ladder
