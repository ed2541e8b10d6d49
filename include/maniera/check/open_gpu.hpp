// Opens the GPU with the most ambitious kernels that give right answers on it.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "maniera/backend/device.hpp"
#include "maniera/check/compare.hpp"

namespace maniera::check {

#if defined(MANIERA_EXTERN_CHECKS)
extern template std::vector<Check<Device>> all_checks<Device>();
#endif

/// Why no GPU can be used, or nothing if one can.
inline std::optional<std::string> gpu_obstacle() {
#if defined(MANIERA_CUDA)
  return Cuda::obstacle();
#else
  return "this build has no CUDA back end";
#endif
}

inline std::optional<std::string> missing_gpu_library() {
#if defined(MANIERA_CUDA)
  return Cuda::missing_library();
#else
  return std::nullopt;
#endif
}

inline std::vector<cuda::Options> all_gpu_paths() {
  std::vector<cuda::Options> paths;
  for (const auto kernels : {cuda::Kernels::fused, cuda::Kernels::unfused, cuda::Kernels::cudnn}) {
    for (const auto precision : {cuda::Precision::fp32, cuda::Precision::tf32, cuda::Precision::bf16})
      paths.push_back({precision, kernels});
  }
  return paths;
}

inline std::shared_ptr<Cuda> open_unchecked_gpu([[maybe_unused]] const cuda::Options& options) {
#if defined(MANIERA_CUDA)
  return std::make_shared<Cuda>(options);
#else
  fail(ErrorKind::device, "cannot use a GPU: ", *gpu_obstacle());
#endif
}

/// Runs the quick checks. On a mismatch it calls warn(what happened) and tries the next kernels.
inline std::shared_ptr<Cuda> open_gpu(cuda::Options options,
                                      const std::function<void(const std::string&)>& warn) {
  std::shared_ptr<Cuda> gpu = open_unchecked_gpu(options);
  const Comparison compare(Depth::quick);
  while (true) {
    Device device(1, gpu);
    const std::vector<Finding> findings = compare(device, options.precision);
    const auto failure = std::ranges::find(findings, false, &Finding::passed);
    if (failure == findings.end()) return gpu;
    const std::string problem =
        concat("the ", name(options.kernels), " kernels disagree with the reference on '", failure->name,
               "' by ", failure->error);
    require(options.kernels != cuda::Kernels::cudnn, ErrorKind::device, "cannot use the GPU: ", problem);
    options.kernels = options.kernels == cuda::Kernels::fused ? cuda::Kernels::unfused : cuda::Kernels::cudnn;
    warn(concat(problem, "; taking the ", name(options.kernels), " path"));
    gpu = open_unchecked_gpu(options);
  }
}

}  // namespace maniera::check
