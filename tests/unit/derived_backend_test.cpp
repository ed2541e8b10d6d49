#include "maniera/nn/residual.hpp"
#include "maniera/nn/transformer.hpp"
#include "support/cpus.hpp"

namespace {

template <bool AsksForBlocks>
struct CountingCpu : Cpu {
  using Cpu::run;
  using FullyFused = std::conditional_t<AsksForBlocks, CountingCpu, Cpu>;
  void run(const op::Linear<float>& f) { ++linears, Cpu::run(f); }
  void run(const op::Conv<float>& f) { ++convolutions, Cpu::run(f); }
  int linears = 0, convolutions = 0;
};

/// Its own dense layers in a transformer block, and its own convolutions in a residual block on 9x9.
template <class B>
std::pair<int, int> own_kernels_run() {
  B device;
  Parameters parameters(device);
  const TransformerBlock<B> transformer(Scope<B>{parameters} / "transformer", 16, 2, 8, 32);
  const ResidualBlock<B> residual(Scope<B>{parameters} / "residual", 16, 4);
  parameters.initialise(0);
  Tape tape(device, Gradients::off);
  const auto x = tape.input({81, 16}, normal_values<float>(Index{81} * 16, 0));
  transformer(x, make_segments(tape, std::array{0, 81}));
  const int linears = device.linears;
  residual(x.reshaped({1, 9, 9, 16}), {});
  return {linears, device.convolutions};
}

}  // namespace

TEST_CASE("a class derived from Cpu keeps its own kernels, unless it asks for every fused block") {
  CHECK(own_kernels_run<CountingCpu<false>>() == std::pair(4, 2));
  CHECK(own_kernels_run<CountingCpu<true>>() == std::pair(0, 0));
}
