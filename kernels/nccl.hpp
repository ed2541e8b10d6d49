// Sums over the GPUs of several ranks, on a stream of its own so that they overlap the backward pass.
//
// NCCL's rules: a communicator's ranks have distinct GPUs and share one unique id; all issue the same calls
// in the same order, and either all capture a call in a graph or none does; one thread at a time uses a
// communicator; asynchronous errors are polled for; graphs are destroyed before their communicator.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <exception>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "library.hpp"
#include "maniera/backend/ranks.hpp"
#include "status.hpp"

#if defined(MANIERA_NCCL)
#include <nccl.h>
#endif

namespace maniera::cuda {

#if defined(MANIERA_NCCL)

struct NcclFunctions {
  Library library{concat("libnccl.so.", NCCL_MAJOR), "ncclGetErrorString"};
  MANIERA_LIBRARY_CALL(ncclGetUniqueId);
  MANIERA_LIBRARY_CALL(ncclCommInitRank);
  MANIERA_LIBRARY_CALL(ncclAllReduce);
  MANIERA_LIBRARY_CALL(ncclCommGetAsyncError);
  MANIERA_LIBRARY_CALL(ncclCommDestroy);
  MANIERA_LIBRARY_CALL(ncclCommAbort);
};

class Nccl : NcclFunctions {
 public:
  Nccl(Ranks& ranks, cudaStream_t work, const cudaUUID_t& gpu) : work_(work) {
    const std::string own_gpu(gpu.bytes, sizeof gpu.bytes);
    const std::vector<std::string> gpus = ranks.exchange(own_gpu);
    for (const std::string& each : gpus)
      require(std::count(gpus.begin(), gpus.end(), each) == 1,
              "two ranks share a GPU; start one rank for each GPU, or use the CPU");
    ncclUniqueId id{};
    if (ranks.is_first()) ncclGetUniqueId(&id);
    std::memcpy(&id, ranks.exchange({id.internal, sizeof id})[0].data(), sizeof id);
    ncclCommInitRank(&communicator_, ranks.size(), id, ranks.rank());
    watchdog_ = std::thread([this] { watch(); });
  }
  Nccl(const Nccl&) = delete;
  Nccl& operator=(const Nccl&) = delete;
  /// After an error the other ranks may never finish their part.
  ~Nccl() {
    {
      const std::lock_guard lock(calls_);
      closing_ = true;
    }
    closed_.notify_one();
    watchdog_.join();
    if (problem_ != ncclSuccess) return;
    (std::uncaught_exceptions() > 0 ? ncclCommAbort.unchecked : ncclCommDestroy.unchecked)(communicator_);
  }

  /// In a capture, the two events fork and join the graph.
  void begin_sum(float* values, Index count) {
    const std::lock_guard lock(calls_);
    check();
    MANIERA_CUDA_CALL(cudaEventRecord, ready_.get(), work_);
    MANIERA_CUDA_CALL(cudaStreamWaitEvent, sums_.get(), ready_.get(), 0);
    ncclAllReduce(values, values, static_cast<std::size_t>(count), ncclFloat, ncclSum, communicator_,
                  sums_.get());
  }

  void finish_sums() {
    MANIERA_CUDA_CALL(cudaEventRecord, summed_.get(), sums_.get());
    MANIERA_CUDA_CALL(cudaStreamWaitEvent, work_, summed_.get(), 0);
  }

  /// Fails if a sum has. Call it before trusting what the device gives.
  void check() const { library.check(problem_, "a sum over the ranks"); }

 private:
  /// A lost rank would leave the device, and every wait for it, hanging. An abort ends that.
  void watch() {
    std::unique_lock lock(calls_);
    while (problem_ == ncclSuccess &&
           !closed_.wait_for(lock, std::chrono::milliseconds(100), [this] { return closing_; })) {
      ncclResult_t status = ncclSuccess;
      ncclCommGetAsyncError.unchecked(communicator_, &status);
      problem_ = status;
      if (status != ncclSuccess) ncclCommAbort.unchecked(communicator_);
    }
  }

  cudaStream_t work_;
  Stream sums_ = make_stream();
  Event ready_ = make_event(), summed_ = make_event();
  ncclComm_t communicator_ = nullptr;
  std::mutex calls_;
  std::atomic<ncclResult_t> problem_ = ncclSuccess;
  std::condition_variable closed_;
  bool closing_ = false;
  std::thread watchdog_;
};

#else

/// Without its header at build time, there can be no such object.
struct Nccl {
  Nccl(Ranks& /*ranks*/, cudaStream_t /*work*/, const cudaUUID_t& /*gpu*/) {
    fail(ErrorKind::device, "this build has no NCCL; install it and build again, or use the CPU");
  }
  static void begin_sum(float* /*values*/, Index /*count*/) {}
  static void finish_sums() {}
  static void check() {}
};

#endif

}  // namespace maniera::cuda
