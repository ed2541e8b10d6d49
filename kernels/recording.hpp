// A training step as a CUDA graph.
//
// The host's part of the step runs every time, and only its uploads count: they are gathered in one pinned
// buffer, cross on a second stream while the step before still runs, and land in an inbox from which the
// graph copies them to their places.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <functional>

#include "maniera/core/random.hpp"
#include "uploads.hpp"

namespace maniera::cuda {

class Recording {
 public:
  Recording(cudaStream_t stream, Uploads& uploads) : stream_(stream), uploads_(uploads) {}

  /// The first pass lets arenas grow and libraries choose their algorithms, which a capture forbids.
  void run(const std::function<void()>& step) {
    used_ = 0;
    trace_ = 0;
    if (phase_ == Phase::warming) {
      step();
      inbox_bytes_ = used_;
      first_trace_ = trace_;
      inbox_ = device_bytes(inbox_bytes_ + 1);
      for (Slot& each : slots_) each = {pinned_bytes(inbox_bytes_ + 1), device_bytes(inbox_bytes_ + 1)};
      phase_ = Phase::capturing;
      return;
    }
    MANIERA_CUDA_CALL(cudaEventSynchronize, slot().emptied.get());  // Two steps ago: bounds the host's lead.
    phase_ == Phase::capturing ? capture(step) : step();
    precondition(trace_ == first_trace_, changed);
    phase_ = Phase::replaying;
    launch();
  }

  /// Whether the operation has to be queued, rather than left to the graph.
  bool note(const char* operation) {
    trace_ = hash(trace_, reinterpret_cast<std::uintptr_t>(operation));
    return phase_ != Phase::replaying;
  }

  void upload(char* to, const char* from, std::size_t bytes) {
    trace_ = hash(trace_, reinterpret_cast<std::uintptr_t>(to), bytes);
    const std::size_t offset = std::exchange(used_, used_ + round_up(static_cast<Index>(bytes), 256));
    if (phase_ == Phase::warming) return uploads_.copy(to, from, bytes);
    precondition(used_ <= inbox_bytes_, changed);
    std::memcpy(slot().pinned.get() + offset, from, bytes);
    if (phase_ == Phase::capturing)
      MANIERA_CUDA_CALL(cudaMemcpyAsync, to, inbox_.get() + offset, bytes, cudaMemcpyDeviceToDevice, stream_);
  }

 private:
  enum class Phase : std::uint8_t { warming, capturing, replaying };
  static constexpr const char* changed = "a repeated step must run the same operations on the same shapes";

  struct Slot {
    PinnedBytes pinned{};
    DeviceBytes landed{};
    Event filled = make_event(), emptied = make_event();
  };
  using Graph = Owner<cudaGraph_t, cudaGraphDestroy>;

  /// Leaves the stream usable if the step fails.
  struct Capture {
    cudaStream_t stream;
    ~Capture() {
      cudaGraph_t graph = nullptr;
      if (stream != nullptr && cudaStreamEndCapture(stream, &graph) == cudaSuccess) Graph{graph}.reset();
    }
  };

  Slot& slot() { return slots_[launches_ % slots_.size()]; }

  void capture(const std::function<void()>& step) {
    const auto turn = take_turn();
    MANIERA_CUDA_CALL(cudaStreamBeginCapture, stream_, cudaStreamCaptureModeThreadLocal);
    Capture open{stream_};
    step();
    cudaGraph_t captured = nullptr;
    MANIERA_CUDA_CALL(cudaStreamEndCapture, std::exchange(open.stream, nullptr), &captured);
    const Graph graph(captured);
    cudaGraphExec_t executable = nullptr;
    MANIERA_CUDA_CALL(cudaGraphInstantiate, &executable, captured, 0);
    graph_.reset(executable);
  }

  void launch() {
    const Slot& s = slot();
    MANIERA_CUDA_CALL(cudaMemcpyAsync, s.landed.get(), s.pinned.get(), inbox_bytes_, cudaMemcpyHostToDevice,
                      copies_.get());
    MANIERA_CUDA_CALL(cudaEventRecord, s.filled.get(), copies_.get());
    MANIERA_CUDA_CALL(cudaStreamWaitEvent, stream_, s.filled.get(), 0);
    MANIERA_CUDA_CALL(cudaMemcpyAsync, inbox_.get(), s.landed.get(), inbox_bytes_, cudaMemcpyDeviceToDevice,
                      stream_);
    MANIERA_CUDA_CALL(cudaEventRecord, s.emptied.get(), stream_);
    MANIERA_CUDA_CALL(cudaGraphLaunch, graph_.get(), stream_);
    ++launches_;
  }

  cudaStream_t stream_;
  Uploads& uploads_;
  Stream copies_ = make_stream();
  Owner<cudaGraphExec_t, cudaGraphExecDestroy> graph_;
  std::array<Slot, 2> slots_;
  /// Last, so that it is freed first: cudaFree waits for the device, which may still be using the rest.
  DeviceBytes inbox_;
  Phase phase_ = Phase::warming;
  std::size_t inbox_bytes_ = 0, used_ = 0, launches_ = 0;
  std::uint64_t trace_ = 0, first_trace_ = 0;
};

}  // namespace maniera::cuda
