// For gpu_budget.py: the share of activation bytes that the kernels move in 128-bit accesses, on the
// emulator.
//
// Activations are what grows with the batch, so it takes the difference between two sizes. A byte counts once
// for each launch that reads it and each that writes it. cuBLAS's accesses are not seen.
#include <iostream>

#include "emulator/machine.hpp"
#include "maniera/backend/device.hpp"
#include "maniera/chess/simulate.hpp"
#include "maniera/maia/finetune.hpp"
#include "maniera/style/trainer.hpp"

namespace {

using namespace maniera;

template <class Step>
void print_wide_share(const char* name, const Step& step_of_size) {
  std::array<emulator::Counts, 2> counts;
  for (const Index size : {1, 2}) {
    Device device(1, std::make_shared<Cuda>(cuda::Options{cuda::Precision::bf16}));
    emulator::counts = {};
    step_of_size(device, size);
    counts[size - 1] = emulator::counts;
  }
  const auto wide = static_cast<double>(counts[1].wide_bytes - counts[0].wide_bytes);
  std::cout << name << "_wide_share "
            << wide / (wide + static_cast<double>(counts[1].narrow_bytes - counts[0].narrow_bytes)) << '\n';
}

}  // namespace

int main(int argc, char** /*argv*/) try {
  // With one multiprocessor, the weights' sums have one slice at any size.
  emulator::settings = {.multiprocessors = 1, .counts_traffic = true};
  const auto games = chess::simulated_games(4, 20, 7);
  const auto maia = [&](bool is_paper) {
    return [&, is_paper](Device& device, Index size) {
      Maia model(device, MaiaConfig{}, 0);
      const RecipeOverrides one{.steps = 1, .batch_size = size};
      finetune(model, games, is_paper ? FinetuneRecipe::paper(one) : FinetuneRecipe::blended(games, one), 0);
    };
  };
  print_wide_share("maia_default", maia(false));
  if (argc == 1) return 0;
  print_wide_share("maia", maia(true));
  const auto players = chess::simulated_players(2, 2, 20);
  print_wide_share("style", [&](Device& device, Index size) {
    // Half as deep in both parts, for the emulator's sake.
    style::Trainer run(device, {.blocks = 3, .layers = 6, .window = size}, {.players = 2, .games = 2},
                       players, 0);
    run.backward(run.sampler().draw(0));
    run.take_loss();
  });
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
