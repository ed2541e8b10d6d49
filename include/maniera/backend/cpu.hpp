// The CPU back end: SIMD kernels on a thread pool, for the best instruction set that the processor has.
//
// The kernels are written once and compiled for each instruction set, so no -march flag is needed. To
// compile them once for a whole program, define MANIERA_EXTERN_KERNELS everywhere and include
// "maniera/backend/cpu/instantiate.hpp" in one file.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <type_traits>

#include "maniera/backend/cpu/context.hpp"
#include "maniera/backend/cpu/isa.hpp"
#include "maniera/backend/cpu/post_norm_state.hpp"
#include "maniera/backend/cpu/residual_state.hpp"
#include "maniera/backend/cpu/transformer_state.hpp"

namespace maniera {
namespace cpu {

/// A convolution without the general Winograd kernel, which is slow to compile. Those that it would take,
/// whose channels are not multiples of 16, become matrix products.
struct LeanConv {
  op::Conv<float> conv;
};

}  // namespace cpu

class Cpu : public HostBackend {
 public:
  using Scalar = float;

  /// The caller counts as one thread, so by default none is started. Zero means all that the process may use.
  explicit Cpu(int threads = 1, cpu::Isa isa = cpu::default_isa()) : context_(threads), isa_(isa) {
    require(cpu::is_supported(isa), "this processor cannot run the ", cpu::name(isa), " kernels");
  }

  Cpu(int threads, cpu::Precision precision, cpu::Isa isa = cpu::default_isa()) : Cpu(threads, isa) {
    set_precision(precision);
  }

  [[nodiscard]] cpu::Isa isa() const { return isa_; }
  /// It is fp32 unless you say otherwise.
  [[nodiscard]] cpu::Precision precision() const { return precision_; }
  [[nodiscard]] const cpu::Formats& formats() const { return context_.formats; }
  void set_precision(cpu::Precision precision) {
    const std::lock_guard lock(turn_);
    context_.formats = cpu::Formats::of(precision_ = precision, isa_);
  }
  /// It names what `automatic` has come to, so that equal names give equal bits.
  [[nodiscard]] std::string name() const {
    const int threads = context_.pool.size();
    const cpu::Format dense = formats().dense;
    return concat("CPU, ", cpu::name(isa_), ", ",
                  dense == cpu::Format::fp32 ? "" : concat(cpu::name(dense), ", "),
                  formats().inference == cpu::Format::int8 ? "int8, " : "", threads,
                  threads == 1 ? " thread" : " threads");
  }
  /// Enough for each thread to make up for fetching a layer's weights, and few enough to stay in L3.
  [[nodiscard]] Index boards_at_once() const { return Index{64} * context_.pool.size(); }
  ThreadPool& pool() { return context_.pool; }

  /// Threads that share a Cpu take turns, an operation at a time.
  template <class Operation>
  void run(const Operation& operation);

  template <BringsKernel<Cpu> Operation>
  void run(const Operation& operation) {
    const std::lock_guard lock(turn_);
    operation.run_on(*this);
  }

  using FullyFused = Cpu;
  static std::optional<Index> room_for(const op::ResidualBlock<float>& f) {
    if (!cpu::fills_vectors(f.weights.se.channels) || !cpu::suits_tiles(f.board)) return std::nullopt;
    return cpu::ResidualState(f).size();
  }
  static std::optional<Index> room_for(const op::Tower<float>& f) {
    if (!cpu::fills_vectors(f.stem.in) || !cpu::fills_vectors(f.stem.out) || !cpu::suits_tiles(f.board))
      return std::nullopt;
    return 0;
  }
  static std::optional<Index> room_for(const op::TransformerBlock<float>& f) {
    if (f.may_have_own_kernels) return std::nullopt;
    return cpu::TransformerState(f).size();
  }
  static std::optional<Index> room_for(const op::PostNormBlock<float>& f) {
    if (f.places % 16 != 0 || f.width % (16 * f.heads) != 0) return std::nullopt;
    return f.is_inference ? 0 : cpu::PostNormState(f, nullptr, f.batch).size();
  }

 protected:
  /// Whatever isa() is.
  template <class Operation>
  void run_portable(const Operation& operation);

 private:
  cpu::Context context_;
  cpu::Isa isa_;
  cpu::Precision precision_ = cpu::Precision::fp32;
  /// Recursive, since a kernel of your own may run ours.
  std::recursive_mutex turn_;
};

/// A Cpu for playing with a Maia, which is quicker to compile. It has no backward kernels, and only
/// those that do nearly all of Maia's arithmetic come in every instruction set.
class InferenceCpu : public Cpu {
 public:
  using Cpu::Cpu;
  using FullyFused = InferenceCpu;

  template <class Operation>
  void run(const Operation& operation) {
    if constexpr (requires { operation.forward; }) {
      fail(ErrorKind::misuse, "an InferenceCpu cannot run a backward pass; train on a Cpu");
    } else if constexpr (std::is_same_v<Operation, op::Conv<float>>) {
      Cpu::run(cpu::LeanConv{operation});
    } else if constexpr (std::is_same_v<Operation, op::Tower<float>> ||
                         std::is_same_v<Operation, op::Linear<float>> ||
                         std::is_same_v<Operation, op::PostNormBlock<float>> ||
                         BringsKernel<Operation, Cpu>) {
      Cpu::run(operation);
    } else {
      run_portable(operation);
    }
  }

  /// Whole towers only: single blocks are fused for training.
  static std::optional<Index> room_for(const op::Tower<float>& f) { return Cpu::room_for(f); }
  static std::optional<Index> room_for(const op::PostNormBlock<float>& f) { return Cpu::room_for(f); }
};

}  // namespace maniera

#if !defined(MANIERA_EXTERN_KERNELS)
#include "maniera/backend/cpu/dispatch.hpp"
#endif
