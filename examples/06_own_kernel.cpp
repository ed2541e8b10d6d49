// A kernel of your own, checked against the reference and timed beside the library's.
#include <algorithm>
#include <cmath>
#include <iostream>

#include "maniera/autograd/operations.hpp"
#include "maniera/backend/cpu.hpp"
#include "maniera/backend/ref.hpp"
#include "maniera/core/random.hpp"

using namespace maniera;

// A back end is whatever runs the operations. This one brings its own Linear, and any model can run on it.
struct MyCpu : Cpu {
  using Cpu::run;

  // Eight sums at a time stay in registers, and rows of the weights are read in order.
  void run(const op::Linear<float>& f) {
    if (f.out % 8 != 0) return Cpu::run(f);
    pool().split(f.rows, [&](Share share) {
      for (Index row = share.begin; row < share.end; ++row) {
        for (Index column = 0; column < f.out; column += 8) {
          std::array<float, 8> sums{};
          if (f.bias != nullptr) std::copy_n(f.bias + column, 8, sums.begin());
          for (Index k = 0; k < f.in; ++k) {
            for (Index i = 0; i < 8; ++i) sums[i] += f.x[row * f.in + k] * f.weight[k * f.out + column + i];
          }
          std::ranges::copy(sums, f.y + row * f.out + column);
        }
      }
    });
  }
};

constexpr Index size = 256;

template <Backend B>
std::vector<float> timed(const char* name, const std::vector<float>& expected = {}) {
  B device;
  Tape tape(device, Gradients::off);
  const auto x = tape.input({size, size}, normal_values<float>(size * size, 1));
  const auto weight = tape.input({size, size}, normal_values<float>(size * size, 2));
  const auto bias = tape.input({size}, normal_values<float>(size, 3));
  Var<B> y;
  // The fastest of several runs is the one that was disturbed least.
  double seconds = HUGE_VAL;
  for (int run = 0; run < 5; ++run)
    seconds = std::min(seconds, B::seconds([&] { y = linear(x, weight, bias); }));

  float error = 0;
  for (std::size_t i = 0; i < expected.size(); ++i)
    error = std::max(error, std::abs(y.data()[i] - expected[i]));
  std::cout << name << ": " << 2e-9 * size * size * size / seconds << " GFLOP/s, off by " << error << '\n';
  return y.to_vector();
}

int main() {
  const std::vector<float> expected = timed<Ref<float>>("reference");
  timed<MyCpu>("mine", expected);
  timed<Cpu>("library", expected);
}
