// The CPU back end: SIMD kernels on a thread pool, for the best instruction set that the processor has.
//
// The kernels are written once and compiled for each instruction set, so no -march flag is needed. To
// compile them once for a whole program, define MANIERA_EXTERN_KERNELS everywhere and include
// "maniera/backend/cpu/instantiate.hpp" in one file.
#pragma once

#include "maniera/backend/cpu/context.hpp"
#include "maniera/backend/cpu/isa.hpp"
#include "maniera/backend/cpu/residual_state.hpp"

namespace maniera {

class Cpu : public HostBackend {
 public:
  using Scalar = float;

  /// Zero threads means all that the process may use.
  explicit Cpu(int threads = 0, cpu::Isa isa = cpu::default_isa()) : context_(threads), isa_(isa) {
    require(cpu::is_supported(isa), "this processor cannot run the ", cpu::name(isa), " kernels");
  }

  [[nodiscard]] cpu::Isa isa() const { return isa_; }
  [[nodiscard]] std::string name() const {
    const int threads = context_.pool.size();
    return concat("CPU, ", cpu::name(isa_), ", ", threads, threads == 1 ? " thread" : " threads");
  }
  /// Enough for each thread to make up for fetching a layer's weights, and few enough to stay in L3.
  [[nodiscard]] Index boards_at_once() const { return Index{64} * context_.pool.size(); }
  ThreadPool& pool() { return context_.pool; }

  template <class Operation>
  void run(const Operation& operation);

  static std::optional<Index> room_for(const op::ResidualBlock<float>& f) {
    return cpu::fills_vectors(f.weights.se.channels) ? std::optional(cpu::ResidualState(f).size())
                                                     : std::nullopt;
  }
  static std::optional<Index> room_for(const op::Tower<float>& f) {
    return cpu::fills_vectors(f.stem.in) && cpu::fills_vectors(f.stem.out) ? std::optional<Index>(0)
                                                                           : std::nullopt;
  }

 private:
  cpu::Context context_;
  cpu::Isa isa_;
};

}  // namespace maniera

#if !defined(MANIERA_EXTERN_KERNELS)
#include "maniera/backend/cpu/dispatch.hpp"
#endif
