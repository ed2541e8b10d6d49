// cuDNN, and the library's kernels/conv.cuh alone and inside the fused blocks.
#include "context.cuh"
#include "ladder/rung.hpp"

namespace maniera::cuda {

inline void convolve_with_cudnn(Cuda& device, const op::Conv<float>& f) {
  Kernels usual = Kernels::cudnn;
  const auto swap = [&](Context& context) { std::swap(context.options.kernels, usual); };
  device.queue("to cuDNN", swap);
  device.run(f);
  device.queue("from cuDNN", swap);
}

inline void convolve_unfused(Cuda& device, const op::Conv<float>& f) { device.run(f); }

const ladder::Rung<Cuda> cudnn_rung(40, "cudnn", convolve_with_cudnn);
const ladder::Rung<Cuda> tensor_core_rung(50, "tensor-cores", convolve_unfused);
const ladder::Rung<Cuda> fused_rung(60, "fused", nullptr);

}  // namespace maniera::cuda
