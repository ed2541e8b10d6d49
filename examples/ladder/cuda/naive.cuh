// One thread for each output, reading straight from global memory. Bound by L1.
#include "ladder/rung.hpp"
#include "loops.cuh"

namespace maniera::cuda {

inline void launch_naive(Context& context, const op::Conv<float>& f) {
  const op::ConvShape s = f.shape;
  for_each(context, s.squares() * s.out, [=] __device__(Index i) {
    const Index out = i % s.out;
    float sum = f.bias ? f.bias[out] : 0;
    for (Index tap = 0; tap < 9; ++tap) {
      const Index source = s.source(i / s.out, tap);
      for (Index in = 0; source >= 0 && in < s.in; ++in)
        sum += f.x[source * s.in + in] * f.weight[(tap * s.in + in) * s.out + out];
    }
    f.y[i] = sum;
  });
}

inline void convolve_naively(Cuda& device, const op::Conv<float>& f) {
  device.queue("naive", [&](Context& context) { launch_naive(context, f); });
}

const ladder::Rung<Cuda> naive_rung(10, "naive", convolve_naively);

}  // namespace maniera::cuda
