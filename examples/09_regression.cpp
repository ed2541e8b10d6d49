// A regression on arrays: a small network learns y = sin(3 a) b + c^2 from noisy samples.
#include <cmath>
#include <iostream>

#include "maniera/backend/cpu.hpp"
#include "maniera/nn/layers.hpp"
#include "maniera/optim/optimizer.hpp"

using namespace maniera;

struct Samples {
  Samples(Index count, std::uint64_t seed) : rows(count) {
    Random random(seed);
    for (Index row = 0; row < rows; ++row) {
      const double a = 2 * random.uniform() - 1, b = 2 * random.uniform() - 1, c = 2 * random.uniform() - 1;
      for (const double feature : {a, b, c}) x.push_back(static_cast<float>(feature));
      y.push_back(static_cast<float>(std::sin(3 * a) * b + c * c + 0.05 * random.normal()));
    }
  }

  Index rows;
  std::vector<float> x, y;
};

int main() {
  Cpu cpu;
  Parameters parameters(cpu);
  const Scope<Cpu> scope{parameters};
  const Linear<Cpu> first(scope / "first", 3, 32), second(scope / "second", 32, 32),
      last(scope / "last", 32, 1);
  parameters.initialise(1);

  Tape tape(cpu);
  const auto loss_on = [&](const Samples& samples) {
    tape.reset();
    const Var<Cpu> x = tape.input({samples.rows, 3}, samples.x);
    return mse(last(relu(second(relu(first(x))))), tape.input({samples.rows, 1}, samples.y));
  };

  constexpr Index steps = 2000;
  const Samples train(1000, 1), test(1000, 2);
  Optimizer optimizer(parameters, {.rate = warmup_then_linear(0.01, steps), .weight_decay = 0.1});
  // The noise alone leaves 0.0025.
  std::cout << "step 0: mean squared error on unseen samples " << loss_on(test).item() << '\n';
  for (Index step = 1; step <= steps; ++step) {
    tape.backward(loss_on(train));
    optimizer.step();
    if (step % 500 == 0) std::cout << "step " << step << ": " << loss_on(test).item() << '\n';
  }
}
