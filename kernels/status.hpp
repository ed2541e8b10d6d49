// Checked calls to the CUDA runtime, and owners for what it hands out.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <mutex>
#include <type_traits>

#include "maniera/core/arena.hpp"

#define MANIERA_CUDA_CALL(function, ...) maniera::cuda::check_status(function(__VA_ARGS__), #function)

namespace maniera::cuda {

inline void check_status(cudaError_t status, const char* call) {
  if (status != cudaSuccess)
    fail(ErrorKind::device, "CUDA error in ", call, ": ", cudaGetErrorString(status));
}

/// Allocating and freeing may wait for the whole device, which would spoil another thread's capture. So
/// threads take turns at all three.
[[nodiscard]] inline std::unique_lock<std::recursive_mutex> take_turn() {
  static std::recursive_mutex mutex;
  return std::unique_lock(mutex);
}

/// A destructor cannot report. An error that matters is sticky, so the next checked call sees it.
template <auto Destroy>
struct Destroyer {
  template <class T>
  void operator()(T* handle) const {
    const auto turn = take_turn();
    static_cast<void>(Destroy(handle));
  }
};

template <class Handle, auto Destroy>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

using Stream = Owner<cudaStream_t, cudaStreamDestroy>;
using Event = Owner<cudaEvent_t, cudaEventDestroy>;
using DeviceBytes = Owner<char*, cudaFree>;
using PinnedBytes = Owner<char*, cudaFreeHost>;

inline Stream make_stream() {
  cudaStream_t stream = nullptr;
  MANIERA_CUDA_CALL(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
  return Stream(stream);
}

inline Event make_event(unsigned flags = cudaEventDisableTiming) {
  cudaEvent_t event = nullptr;
  MANIERA_CUDA_CALL(cudaEventCreateWithFlags, &event, flags);
  return Event(event);
}

inline DeviceBytes device_bytes(std::size_t bytes) {
  void* start = nullptr;
  const auto turn = take_turn();
  const cudaError_t status = cudaMalloc(&start, bytes);
  if (status == cudaErrorMemoryAllocation) {
    static_cast<void>(cudaGetLastError());  // Clears it, or a library's next call could be blamed.
    MemoryAdvice::fail_for("GPU memory", bytes);
  }
  check_status(status, "cudaMalloc");
  return DeviceBytes(static_cast<char*>(start));
}

inline PinnedBytes pinned_bytes(std::size_t bytes) {
  void* start = nullptr;
  const auto turn = take_turn();
  MANIERA_CUDA_CALL(cudaHostAlloc, &start, bytes, cudaHostAllocDefault);
  return PinnedBytes(static_cast<char*>(start));
}

}  // namespace maniera::cuda
