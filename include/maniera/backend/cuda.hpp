// The CUDA back end, for compute capability 8.0 and later. This header needs no toolkit; the code is in
// kernels/, which the CMake target maniera::cuda holds.
//
// Operations are queued on one stream and return at once. Only download() waits for the device.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "maniera/backend/fused.hpp"
#include "maniera/backend/ranks.hpp"

namespace maniera {
namespace cuda {

/// What matrix products round their operands to. Sums, parameters, gradients of parameters and the tensors on
/// the tape are always fp32; bf16 also stores the tensors inside fused blocks in two bytes.
enum class Precision : std::uint8_t { fp32, tf32, bf16 };

/// Each trusts less of our own code than the one before. `cudnn` uses none of our tensor-core kernels.
enum class Kernels : std::uint8_t { fused, unfused, cudnn };

constexpr const char* name(Precision precision) {
  return std::array{"fp32", "tf32", "bf16"}[static_cast<std::size_t>(precision)];
}
constexpr const char* name(Kernels kernels) {
  return std::array{"fused", "unfused", "cudnn"}[static_cast<std::size_t>(kernels)];
}

struct Options {
  Precision precision = Precision::fp32;
  Kernels kernels = Kernels::fused;
  /// Whether repeat() captures a CUDA graph.
  bool graphs = true;
};

struct Context;

}  // namespace cuda

class Cuda {
 public:
  using Scalar = float;

  /// Why no GPU can be used, or nothing if one can. It is safe to call without a driver.
  static std::optional<std::string> obstacle();
  /// Why cuBLAS, cuDNN or NCCL cannot be loaded, or nothing. They are otherwise loaded on first use.
  static std::optional<std::string> missing_library();

  /// Gives this thread the GPU of its rank among those on the machine. Without it, the GPU is the first
  /// that CUDA_VISIBLE_DEVICES leaves.
  static void choose_gpu(int local_rank);

  explicit Cuda(const cuda::Options& options = {});
  Cuda(const Cuda&) = delete;
  Cuda& operator=(const Cuda&) = delete;
  ~Cuda();

  /// Another back end on the same GPU, for the calling thread. Its work runs beside this one's.
  [[nodiscard]] std::shared_ptr<Cuda> sibling() const;

  [[nodiscard]] std::string name() const;
  [[nodiscard]] const cuda::Options& options() const;
  [[nodiscard]] Index boards_at_once() const;
  static constexpr bool is_asynchronous() { return true; }
  static Memory memory();

  /// `from` may be reused as soon as this returns.
  template <class T>
  void upload(T* to, const T* from, Index count) {
    upload_bytes(to, from, count * sizeof(T));
  }
  template <class T>
  void download(T* to, const T* from, Index count) {
    download_bytes(to, from, count * sizeof(T));
  }

  template <class Operation>
  void run(const Operation& operation);
  template <BringsKernel<Cuda> Operation>
  void run(const Operation& operation) {
    operation.run_on(*this);
  }

  /// For kernels of your own: launch(a cudaStream_t) counts as an operation of that name.
  void on_stream(const char* name, const std::function<void(void* stream)>& launch);

  /// The same for those that use our helpers: launch(the context of kernels/context.cuh).
  void queue(const char* name, const std::function<void(cuda::Context&)>& launch);

  [[nodiscard]] std::optional<Index> room_for(const op::ResidualBlock<float>& operation) const;
  [[nodiscard]] std::optional<Index> room_for(const op::ConvStack<float>& operation) const;
  [[nodiscard]] std::optional<Index> room_for(const op::Tower<float>& operation) const;
  [[nodiscard]] std::optional<Index> room_for(const op::TransformerBlock<float>& operation) const;

  /// Runs step() as usual the first time and captures it the second. From then on step() only gathers its
  /// uploads, and the graph does the rest. So it must not download, and only uploaded values may change.
  void repeat(Replay& replay, const std::function<void()>& step);

  /// Sets up NCCL among the ranks, each with a GPU of its own. All of them must call it.
  void join(Ranks& ranks);
  /// Sums over the ranks, in place and on a second stream, once what is queued so far has run.
  void begin_sum(float* values, Index count);
  /// What is queued from now on waits for the sums. The host does not.
  void finish_sums();

  /// The device's time for what work() queues.
  double seconds(const std::function<void()>& work);

 private:
  void upload_bytes(void* to, const void* from, std::size_t bytes);
  void download_bytes(void* to, const void* from, std::size_t bytes);

  std::unique_ptr<cuda::Context> context_;
};

}  // namespace maniera
