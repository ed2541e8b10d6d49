// What a launcher works with: the stream, scratch memory and the libraries.
#pragma once

#include <optional>

#include "cublas.hpp"
#include "cudnn.hpp"
#include "maniera/backend/prepared.hpp"
#include "nccl.hpp"
#include "recording.hpp"

namespace maniera::cuda {

struct Context {
  explicit Context(const Options& chosen) : options(chosen) {
    MANIERA_CUDA_CALL(cudaGetDevice, &device);
    MANIERA_CUDA_CALL(cudaGetDeviceProperties, &properties, device);
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() {
    // An abort ends the sums that a lost rank would leave the stream waiting for.
    if (std::uncaught_exceptions() > 0) nccl.reset();
    static_cast<void>(cudaStreamSynchronize(stream.get()));
  }

  [[nodiscard]] bool half() const { return options.precision == Precision::bf16; }

  /// Valid until the operation ends. The stream's order keeps the next one from overwriting it early.
  float* floats(Index count) { return scratch.allocate<float>(count); }
  Pair* pairs(Index count) { return scratch.allocate<Pair>(count); }
  Values values(Index count) { return {scratch.allocate<char>(count * (half() ? 2 : 4)), half()}; }

  template <class... Parameters>
  void launch(void (*kernel)(Parameters...), Grid grid, std::type_identity_t<Parameters>... arguments) {
    cuda::launch<Parameters...>(stream.get(), kernel, grid, arguments...);
  }

  Cublas& cublas() { return cublas_ ? *cublas_ : cublas_.emplace(stream.get(), options.precision); }
  Cudnn& cudnn() { return cudnn_ ? *cudnn_ : cudnn_.emplace(stream.get(), options.precision, scratch); }

  Options options;
  int device = 0;
  cudaDeviceProp properties{};
  Stream stream = make_stream();
  Uploads uploads{stream.get()};
  Arena scratch{Cuda::memory()};
  Prepared prepared{Cuda::memory()};
  /// The step that is being repeated, if any.
  Recording* recording = nullptr;
  /// Once it has joined other ranks.
  std::optional<Nccl> nccl;

 private:
  std::optional<Cublas> cublas_;
  std::optional<Cudnn> cudnn_;
};

}  // namespace maniera::cuda
