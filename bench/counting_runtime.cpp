#include "counting_runtime.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

RuntimeCounts& runtime_counts() {
  static RuntimeCounts counts;
  return counts;
}

// Whatever their arguments, these succeed and count. NOLINTBEGIN(bugprone-macro-parentheses)
#define SUCCEEDS(name, ...)         \
  long stub_of_##name() asm(#name); \
  long stub_of_##name() {           \
    __VA_ARGS__;                    \
    return 0;                       \
  }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format off
SUCCEEDS(__cudaRegisterFatBinary) SUCCEEDS(__cudaRegisterFatBinaryEnd) SUCCEEDS(__cudaUnregisterFatBinary)
SUCCEEDS(__cudaRegisterFunction) SUCCEEDS(__cudaRegisterVar) SUCCEEDS(__cudaInitModule)
SUCCEEDS(__cudaPopCallConfiguration) SUCCEEDS(__cudaGetKernel) SUCCEEDS(__cudaLaunchKernel)
SUCCEEDS(cudaGetLastError) SUCCEEDS(cudaGetErrorString) SUCCEEDS(cudaGetDevice) SUCCEEDS(cudaSetDevice)
SUCCEEDS(cudaFuncSetAttribute) SUCCEEDS(cudaFree)
SUCCEEDS(cudaStreamCreateWithFlags) SUCCEEDS(cudaStreamDestroy) SUCCEEDS(cudaStreamSynchronize)
SUCCEEDS(cudaStreamWaitEvent) SUCCEEDS(cudaStreamQuery) SUCCEEDS(cudaStreamBeginCapture) SUCCEEDS(cudaStreamEndCapture)
SUCCEEDS(cudaEventCreateWithFlags) SUCCEEDS(cudaEventDestroy) SUCCEEDS(cudaEventRecord)
SUCCEEDS(cudaEventSynchronize) SUCCEEDS(cudaEventElapsedTime)
SUCCEEDS(cudaGraphInstantiate) SUCCEEDS(cudaGraphLaunch) SUCCEEDS(cudaGraphDestroy) SUCCEEDS(cudaGraphExecDestroy)
SUCCEEDS(cublasGetStatusString) SUCCEEDS(cublasCreate_v2) SUCCEEDS(cublasDestroy_v2) SUCCEEDS(cublasSetStream_v2)
SUCCEEDS(cublasSetWorkspace_v2) SUCCEEDS(cublasSetMathMode)
SUCCEEDS(cublasGemmEx, ++runtime_counts().products) SUCCEEDS(cublasGemmStridedBatchedEx, ++runtime_counts().products)
    // clang-format on

    cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

/// Those of an H100 that the launchers look at.
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  *properties = {};
  properties->major = 9;
  properties->multiProcessorCount = 132;
  properties->totalGlobalMem = std::size_t{79} << 30;
  return cudaSuccess;
}

/// Addresses that are never touched.
cudaError_t cudaMalloc(void** start, std::size_t bytes) {
  static std::size_t next = std::size_t{1} << 40;
  *start = std::bit_cast<void*>(next);
  next += (bytes / 256 + 1) * 256;
  runtime_counts().device_bytes += bytes;
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** start, std::size_t bytes, unsigned) {
  *start = std::malloc(bytes);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* start) {
  std::free(start);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void*, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t) {
  if (kind == cudaMemcpyDeviceToHost) std::memset(to, 0, bytes);
  runtime_counts().device_copies += kind == cudaMemcpyDeviceToDevice ? 1 : 0;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void*, dim3, dim3, void**, std::size_t shared_bytes, cudaStream_t) {
  ++runtime_counts().launches;
  runtime_counts().most_shared_bytes = std::max(runtime_counts().most_shared_bytes, shared_bytes);
  return cudaSuccess;
}
