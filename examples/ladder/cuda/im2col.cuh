// Copies each square's 3x3 patch into a row for cuBLAS. Bound by writing and reading nine times the input.
#include "ladder/rung.hpp"
#include "loops.cuh"

namespace maniera::cuda {

inline void launch_im2col(Context& context, const op::Conv<float>& f) {
  const op::ConvShape s = f.shape;
  const Index depth = 9 * s.in;
  const Values patches = context.values(s.squares() * depth);
  const Values weights = context.values(depth * s.out);
  for_each(context, s.squares() * depth, [=] __device__(Index i) {
    const Index source = s.source(i / depth, i / s.in % 9);
    patches.set(i, source < 0 ? 0 : f.x[source * s.in + i % s.in]);
  });
  for_each(context, depth * s.out, [=] __device__(Index i) { weights.set(i, f.weight[i]); });
  if (f.bias != nullptr)
    for_each(context, s.squares() * s.out, [=] __device__(Index i) { f.y[i] = f.bias[i % s.out]; });
  context.cublas().multiply({patches, s.squares(), depth}, {weights, depth, s.out}, f.y, f.bias != nullptr);
}

inline void convolve_patches(Cuda& device, const op::Conv<float>& f) {
  device.queue("im2col", [&](Context& context) { launch_im2col(context, f); });
}

const ladder::Rung<Cuda> im2col_rung(30, "im2col", convolve_patches);

}  // namespace maniera::cuda
