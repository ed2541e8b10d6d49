// Makes a convolution and its gradients of release 0.1's building blocks, and checks them by the reference.
#include <cstdio>

#include "maniera/backend/cpu/dispatch.hpp"

int main() {
  using namespace maniera;
  using namespace cpu::portable;
  const op::ConvShape s{7, 8, 8, 16, 32, 3, 3};
  const auto waves = [](Index count, float pace) {
    std::vector<float> values(count);
    for (Index i = 0; i < count; ++i) values[i] = std::sin(pace * static_cast<float>(i * i % 1009));
    return values;
  };
  const std::vector<float> x = waves(s.squares() * s.in, 1), weight = waves(9 * s.in * s.out, 2),
                           dy = waves(s.squares() * s.out, 3);
  const std::size_t dx_start = dy.size(), dweight_start = dx_start + x.size();
  std::vector<float> own(dweight_start + weight.size()), expected = own;

  cpu::Context context(2);
  convolve_boards(context, s.boards, {x.data(), s.in},
                  board_weights(context, {}, weight.data(), s.in, s.out, false), {own.data(), s.out});
  convolve_boards(context, s.boards, {dy.data(), s.out},
                  board_weights(context, {}, weight.data(), s.in, s.out, true), {&own[dx_start], s.in});
  board_weight_gradient(context, s.boards, {x.data(), s.in}, {dy.data(), s.out}, {&own[dweight_start]});

  Ref<float> reference;
  const op::Conv<float> forward{s, x.data(), weight.data(), nullptr, expected.data()};
  reference.run(forward);
  reference.run(
      op::ConvBackward<float>{forward, dy.data(), {&expected[dx_start]}, {&expected[dweight_start]}, {}});
  if (std::ranges::equal(own, expected, [](float a, float b) { return std::abs(a - b) < 0.01F; }))
    std::puts("as the reference");
}
