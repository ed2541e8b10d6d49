// A fine-tuning loop, on a simulated player who always heads for their favourite squares.
#include <iostream>

#include "maniera/backend/cpu.hpp"
#include "maniera/chess/simulate.hpp"
#include "maniera/io/safetensors.hpp"
#include "maniera/maia/dataset.hpp"
#include "maniera/maia/evaluate.hpp"
#include "maniera/optim/optimizer.hpp"

using namespace maniera;

int main(int argc, char** argv) try {
  require(argc == 2, "usage: 04_finetune_loop MODEL.safetensors");
  constexpr Index steps = 120, batch_size = 32, plies = 30, habit = 7;
  const Split games = split_games(chess::simulated_games(300, plies, habit), 0);
  PositionSampler sampler(games.train, 0);
  MaiaBatch batch;

  Cpu device;
  Maia model(device, io::load_safetensors(argv[1]));
  std::cout << "accuracy before: " << total(evaluate_games(model, games.test)).accuracy() << '\n';

  // A real player differs far less from the base, and wants a twentieth of this rate.
  Optimizer optimizer(model.parameters(), {.rate = warmup_then_linear(5e-3, steps)});
  Tape tape(device);
  for (Index step = 0; step < steps; ++step) {
    sampler(batch, step * batch_size, batch_size);
    tape.reset();
    auto loss = cross_entropy(model(tape, batch.planes).policy, batch.moves, batch.legal);
    tape.backward(loss);
    optimizer.step();
    if (step % 20 == 0) std::cout << "step " << step << ", loss " << loss.item() << '\n';
  }
  std::cout << "accuracy after: " << total(evaluate_games(model, games.test)).accuracy() << '\n';
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
