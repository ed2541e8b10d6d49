// Copies to the device that do not make the host wait.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "status.hpp"

namespace maniera::cuda {

/// A ring of pinned buffers. The host waits only if it gets a whole ring ahead of the device.
class Uploads {
 public:
  explicit Uploads(cudaStream_t stream) : stream_(stream) {}

  void copy(char* to, const char* from, std::size_t bytes) {
    for (std::size_t done = 0; done < bytes;) {
      if (used_ == slot_bytes) next_slot();
      const std::size_t count = std::min(bytes - done, slot_bytes - used_);
      char* staged = slots_[current_].bytes.get() + used_;
      std::memcpy(staged, from + done, count);
      MANIERA_CUDA_CALL(cudaMemcpyAsync, to + done, staged, count, cudaMemcpyHostToDevice, stream_);
      used_ += round_up(static_cast<Index>(count), 256);
      done += count;
    }
  }

 private:
  static constexpr std::size_t slot_bytes = std::size_t{8} << 20;

  struct Slot {
    PinnedBytes bytes = pinned_bytes(slot_bytes);
    Event copied = make_event();
  };

  void next_slot() {
    MANIERA_CUDA_CALL(cudaEventRecord, slots_[current_].copied.get(), stream_);
    current_ = (current_ + 1) % slots_.size();
    MANIERA_CUDA_CALL(cudaEventSynchronize, slots_[current_].copied.get());
    used_ = 0;
  }

  cudaStream_t stream_;
  std::array<Slot, 4> slots_;
  std::size_t current_ = 0;
  std::size_t used_ = 0;
};

}  // namespace maniera::cuda
