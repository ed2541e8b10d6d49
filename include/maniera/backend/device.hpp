// A back end that is chosen at run time, so that a program compiles its models once for CPU and GPU.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "maniera/backend/cpu.hpp"
#include "maniera/backend/cuda.hpp"

namespace maniera {

class Device {
  template <class Visit>
  decltype(auto) visit(Visit visitor) {
#if defined(MANIERA_CUDA)
    if (gpu_) return visitor(*gpu_);
#endif
    return visitor(cpu_);
  }

 public:
  using Scalar = float;

  /// On the CPU unless given a GPU.
  explicit Device(int threads = 0, std::shared_ptr<Cuda> gpu = {}) : cpu_(threads), gpu_(std::move(gpu)) {}

  /// For work on the host's memory, whichever is in use.
  Cpu& host() { return cpu_; }

  std::string name() {
    return visit([](auto& device) { return device.name(); });
  }
  Memory memory() {
    return visit([](auto& device) { return device.memory(); });
  }
  Index boards_at_once() {
    return visit([](auto& device) { return device.boards_at_once(); });
  }
  [[nodiscard]] bool is_asynchronous() const { return gpu_ != nullptr; }

  template <class T>
  void upload(T* to, const T* from, Index count) {
    visit([&](auto& device) { device.upload(to, from, count); });
  }
  template <class T>
  void download(T* to, const T* from, Index count) {
    visit([&](auto& device) { device.download(to, from, count); });
  }

  template <class Operation>
  void run(const Operation& operation) {
    visit([&]<class B>(B& device) {
      if constexpr (Runs<B, Operation>) device.run(operation);
    });
  }

  template <class Operation>
  std::optional<Index> room_for(const Operation& operation) {
    return visit([&]<class B>(B& device) -> std::optional<Index> {
      if constexpr (MayFuse<B, Operation>) return device.room_for(operation);
      return std::nullopt;
    });
  }

  template <class Step>
  void repeat(Replay& replay, const Step& step) {
    visit([&](auto& device) { device.repeat(replay, step); });
  }

  template <class Work>
  double seconds(const Work& work) {
    return visit([&](auto& device) { return device.seconds(work); });
  }

 private:
  Cpu cpu_;
  std::shared_ptr<Cuda> gpu_;
};

}  // namespace maniera
