#include "own_kernel.hpp"

#include "simt.cuh"

namespace {

using namespace maniera::cuda;

MANIERA_KERNEL square(OwnSquare f) {
  if (const int i = thread(); i < f.size) f.y[i] = f.x[i] * f.x[i];
}

}  // namespace

void OwnSquare::run_on(maniera::Cuda& device) const {
  device.on_stream("OwnSquare",
                   [&](void* stream) { launch(static_cast<cudaStream_t>(stream), square, {1}, *this); });
}
