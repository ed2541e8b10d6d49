// Kernels and whole steps, on all the threads that the process may use. compare.py sets them beside PyTorch.
#include <benchmark/benchmark.h>

#include "maniera/backend/cpu.hpp"
#include "maniera/chess/simulate.hpp"
#include "maniera/tasks/evaluate.hpp"
#include "maniera/tasks/finetune.hpp"

namespace {

using namespace maniera;

/// Times operation(x, weight), and its backward pass too if the last argument is 1. FLOPs are those of the
/// direct method, whatever the kernel does.
template <class Operation>
void time_layer(benchmark::State& state, const Shape& input, const Shape& weight, bool backward,
                Operation operation) {
  Cpu device;
  Parameters<Cpu> parameters(device);
  const auto& x = parameters.declare("x", input, Role::kernel, {.radius = 1});
  const auto& w = parameters.declare("w", weight, Role::kernel, {.radius = 1});
  parameters.initialise(0);
  Tape tape(device);
  while (state.KeepRunning()) {
    tape.reset();
    const Var<Cpu> y = operation(x.on(tape), w.on(tape));
    if (backward) tape.backward(y, y.data());
  }
  const auto flops = static_cast<double>((backward ? 6 : 2) * input.rows() * weight.size());
  state.counters["FLOP/s"] = {flops, benchmark::Counter::kIsIterationInvariantRate};
}

void linear_layer(benchmark::State& state) {
  time_layer(state, {state.range(0), state.range(1)}, {state.range(1), state.range(2)}, state.range(3) == 1,
             [](const Var<Cpu>& x, const Var<Cpu>& w) { return linear(x, w); });
}

void conv_layer(benchmark::State& state) {
  time_layer(state, {state.range(0), 8, 8, state.range(1)}, {3, 3, state.range(1), 64}, state.range(2) == 1,
             [](const Var<Cpu>& x, const Var<Cpu>& w) { return conv(x, w); });
}

/// A step of the paper's recipe, from sampling the games to the update.
void maia_training_step(benchmark::State& state) {
  Cpu device;
  Maia model(device, MaiaConfig{}, 0);
  const auto games = chess::simulated_games(200, 80, 0);
  Finetuner run(model, games, FinetuneRecipe::paper({.batch_size = state.range(0)}), 0);
  run.step();
  while (state.KeepRunning()) run.step();
  state.SetItemsProcessed(static_cast<Index>(state.iterations()) * state.range(0));
}

void maia_evaluation(benchmark::State& state) {
  Cpu device;
  const Maia model(device, MaiaConfig{}, 0);
  const auto games = chess::simulated_games(50, 80, 0);
  Index positions = 0;
  while (state.KeepRunning()) positions += total(evaluate_games(model, games)).positions;
  state.SetItemsProcessed(positions);
}

BENCHMARK(linear_layer)
    ->ArgNames({"rows", "in", "out", "backward"})
    ->ArgsProduct({{640}, {1024}, {2048}, {0, 1}})
    ->UseRealTime();
BENCHMARK(conv_layer)
    ->ArgNames({"boards", "in", "backward"})
    ->ArgsProduct({{64, 256}, {64, 112}, {0, 1}})
    ->UseRealTime();
BENCHMARK(maia_training_step)->Arg(256)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK(maia_evaluation)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
