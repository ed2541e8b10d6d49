// Checks each rung against `ref`, then times it over a sweep of shapes.
#include <iomanip>
#include <iostream>

#include "ladder/select.hpp"
#include "maniera/check/open_gpu.hpp"

namespace {

using namespace maniera;

/// Alone with odd sizes and a bias, and inside a residual block.
template <Backend B>
check::Results results_of(B& device) {
  check::Results results = check::detail::conv_layer<B>(2, 67, 19).run(device);
  for (auto& more : check::detail::residual_block<B>(3, 16, 3, {0, 1, 3}, true).run(device))
    results.push_back(std::move(more));
  return results;
}

double error_of(Device& device, const check::Results& expected) {
  const check::Results actual = results_of(device);
  double error = 0;
  for (std::size_t i = 0; i < expected.size(); ++i)
    error = std::max(error, check::mismatch(actual[i], expected[i]));
  return error;
}

/// The fastest forward pass of a residual block in training, as GFLOP/s of the direct method. A `stack` is a
/// tower of one block, so it has a third convolution.
double speed_of(Device& device, Index boards, Index channels, bool stack = false) {
  Parameters parameters(device);
  const ResidualBlock<Device> block({parameters}, channels, 8);
  const ResidualTower<Device> tower({parameters}, channels, channels, 1, 8);
  const auto& x = parameters.declare("x", {boards, 8, 8, channels}, Role::weight, {.radius = 1});
  parameters.initialise(0);
  Tape tape(device);
  double fastest = HUGE_VAL;
  for (double spent = 0; spent < 0.1;) {
    tape.reset();
    const double seconds = device.seconds([&] {
      const NormMode mode = NormMode::training(boards, 64);
      stack ? tower(tape.constant(x.tensor), mode) : block(x.on(tape), mode);
    });
    fastest = std::min(fastest, seconds);
    spent += std::min(seconds, 0.05);
  }
  return (stack ? 3 : 2) * 2 * 9 * static_cast<double>(x.tensor.size() * channels) / fastest / 1e9;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto said = [&](const char* word) { return std::ranges::count(words, word); };
  require(said("cuda") + said("bf16") + said("check") == std::ssize(words),
          "usage: conv_ladder [cuda [bf16]] [check]");
  const bool on_gpu = said("cuda") > 0;
  const auto open = [&](const std::string& rung, cuda::Precision precision) {
    return Device(0, on_gpu ? check::open_unchecked_gpu({precision}) : nullptr, ladder::select(rung, on_gpu));
  };
  const cuda::Precision timed = said("bf16") > 0 ? cuda::Precision::bf16 : cuda::Precision::fp32;
  std::vector<std::pair<Index, Index>> shapes{{1, 64}, {64, 16}, {64, 64}, {256, 64}, {64, 128}};
  if (said("check") > 0) shapes.clear();

  std::cout << "GFLOP/s by boards x channels on " << open("fused", timed).name() << "\n\n| Rung | Error |";
  for (const auto& [boards, channels] : shapes) std::cout << ' ' << boards << " x " << channels << " |";
  std::cout << "\n|---|---|";
  for (std::size_t i = 0; i < shapes.size(); ++i) std::cout << "---|";
  Ref<double> exact;
  const check::Results expected = results_of(exact);
  for (const std::string& rung : ladder::names(on_gpu)) {
    Device checked = open(rung, cuda::Precision::fp32);
    const double error = error_of(checked, expected);
    require(error < 5e-5, "\nthe rung ", in_quotes(rung), " is off by ", error);
    std::cout << "\n| " << rung << " | " << std::setprecision(1) << error << " |";
    Device device = open(rung, timed);
    for (const auto& [boards, channels] : shapes)
      std::cout << ' ' << std::lround(speed_of(device, boards, channels)) << " |" << std::flush;
  }
  if (on_gpu && timed == cuda::Precision::bf16) {
    Device device = open("fused", timed);
    std::cout << "\n| stack | see doctor |";
    for (const auto& [boards, channels] : shapes)
      std::cout << ' '
                << (channels > 64 ? "-" : concat(std::lround(speed_of(device, boards, channels, true))))
                << " |" << std::flush;
  }
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
