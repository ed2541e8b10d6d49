// Kernels and whole steps, on all the threads that the process may use. compare.py sets them beside the
// peers.
#include <benchmark/benchmark.h>

#include <map>
#include <tuple>

#include "maniera/backend/cpu.hpp"
#include "maniera/report/workloads.hpp"

namespace {

using namespace maniera;

Cpu& device(cpu::Precision precision = cpu::Precision::fp32) {
  static Cpu cpu(0);
  cpu.set_precision(precision);
  return cpu;
}

/// A workload is made once, since Google Benchmark calls this again for each guess at the number of
/// iterations.
void whole_step(benchmark::State& state, const std::string& name, cpu::Precision precision) {
  Cpu& cpu = device(precision);
  static std::map<std::tuple<std::string, Index, cpu::Precision>, profile::Workload> made;
  profile::Workload& workload = made[{name, state.range(0), precision}];
  if (!workload.step) (workload = profile::make_workload(cpu, name, state.range(0))).step();
  while (state.KeepRunning()) workload.step();
  state.SetItemsProcessed(static_cast<Index>(state.iterations()) * workload.batch);
}

/// Four residual blocks of 64 channels on 8,192 squares, or as near as whole boards come. An item is a
/// square.
void tower(benchmark::State& state, Gradients gradients, cpu::Precision precision) {
  constexpr Index channels = 64;
  const Index side = state.range(0), boards = round_up(8192 / (side * side), 2);
  const Shape shape{boards, side, side, channels};
  Parameters parameters(device(precision));
  const ResidualTower<Cpu> layers({parameters}, channels, channels, 4, 8);
  parameters.initialise(0);
  std::vector<float> x = normal_values<float>(shape.size(), 0);
  Tape tape(parameters.device(), gradients);
  const auto run = [&] {
    tape.reset();
    const Var<Cpu> input = tape.constant({x.data(), shape});
    if (gradients == Gradients::off) return static_cast<void>(layers(input, {}));
    parameters.changed();
    tape.backward(layers(input, NormMode::training(boards, boards)), x.data());
  };
  run();
  while (state.KeepRunning()) run();
  state.SetItemsProcessed(static_cast<Index>(state.iterations()) * shape.rows());
}

const bool steps_are_registered = [] {
  using enum cpu::Precision;
  for (const cpu::Precision precision : {fp32, bf16, int16, int8, automatic}) {
    const auto add = [=](const std::string& label, auto function, const auto& argument) {
      return benchmark::RegisterBenchmark(concat(name(precision), '/', label).c_str(), function, argument,
                                          precision)
          ->UseRealTime();
    };
    for (const auto& [work, batch] : {std::pair("maia-train", 256),
                                      {"maia-finetune", 128},
                                      {"maia-predict", 1},
                                      {"maia-predict", 256},
                                      {"maia3-finetune", 64},
                                      {"maia3-predict", 1},
                                      {"maia3-predict", 64},
                                      {"style-small", 256},
                                      {"style-paper", 20},
                                      {"go-train", 128}})
      add(work, whole_step, std::string(work))->Arg(batch);
    add("tower-train", tower, Gradients::on)->Arg(8)->Arg(9)->Arg(19);
    add("tower-predict", tower, Gradients::off)->Arg(8)->Arg(9)->Arg(19);
  }
  return true;
}();

/// A linear layer's three products: the output, and the gradients of the input and the weight.
void linear_layer(benchmark::State& state) {
  const Index rows = state.range(0), in = state.range(1), out = state.range(2);
  Arena memory;
  const auto matrix = [&](Index size) {
    auto* values = memory.allocate<float>(size);
    Random random(size);
    std::generate_n(values, size, [&] { return static_cast<float>(random.uniform() - 0.5); });
    return values;
  };
  const op::Linear<float> forward{
      rows, in, out, matrix(rows * in), matrix(in * out), nullptr, matrix(rows * out)};
  const op::LinearBackward<float> backward{forward, forward.y, {matrix(rows * in)}, {matrix(in * out)}};
  device().run(forward);
  while (state.KeepRunning()) {
    device().run(forward);
    device().run(backward);
  }
  state.counters["FLOP/s"] = {static_cast<double>(6 * rows * in * out),
                              benchmark::Counter::kIsIterationInvariantRate};
}

using Operation = Var<Cpu> (*)(const Var<Cpu>& a, const Var<Cpu>& b);

/// A general operation as a user calls it, on positive values. peers.py has the same list.
void operation(benchmark::State& state, const Shape& a, const Shape& b, Operation apply) {
  Tape inputs(device()), tape(device(), Gradients::off);
  const auto tensor = [&](const Shape& shape) {
    auto* values = inputs.allocate(shape.size());
    Random random(shape.size());
    std::generate_n(values, shape.size(), [&] { return static_cast<float>(random.uniform() + 0.5); });
    return Tensor<float>{values, shape};
  };
  const Tensor<float> x = tensor(a), y = tensor(b);
  const auto run = [&] {
    tape.reset();
    apply(tape.constant(x), tape.constant(y));
  };
  run();
  while (state.KeepRunning()) run();
}

const bool operations_are_registered = [] {
  using X = const Var<Cpu>&;
  const Shape large{2048, 2048};
  const auto add = [](const char* name, const Shape& a, const Shape& b, Operation apply) {
    benchmark::RegisterBenchmark(concat("operation/", name).c_str(), operation, a, b, apply)->UseRealTime();
  };
  add("add", large, large, [](X a, X b) { return a + b; });
  add("multiply_row", large, {2048}, [](X a, X b) { return a * b; });
  add("divide_column", large, {2048, 1}, [](X a, X b) { return a / b; });
  add("add_short_rows", {1400000, 3}, {3}, [](X a, X b) { return a + b; });
  add("exp", large, {}, [](X a, X) { return exp(a); });
  add("log", large, {}, [](X a, X) { return log(a); });
  add("sqrt", large, {}, [](X a, X) { return sqrt(a); });
  add("log_sigmoid", large, {}, [](X a, X) { return log_sigmoid(a); });
  add("sum_rows", large, {}, [](X a, X) { return sum(a, 1); });
  add("sum_columns", large, {}, [](X a, X) { return sum(a, 0); });
  add("softmax", large, {}, [](X a, X) { return softmax(a); });
  add("transpose", large, {}, [](X a, X) { return transpose(a); });
  add("matmul", {1024, 1024}, {1024, 1024}, [](X a, X b) { return matmul(a, b); });
  add("matmul_vector", {4096}, {4096, 4096}, [](X a, X b) { return matmul(a, b); });
  add("matmul_batched", {64, 128, 64}, {64, 64, 128}, [](X a, X b) { return matmul(a, b); });
  return true;
}();

void multiply_adds(benchmark::State& state) {
  constexpr Index count = Index{1} << 28;
  float result = 0;
  while (state.KeepRunning()) device().run(op::MultiplyAdds<float>{count, 0.5F, &result});
  state.counters["FLOP/s"] = {2.0 * count, benchmark::Counter::kIsIterationInvariantRate};
}

BENCHMARK(linear_layer)
    ->Args({640, 1024, 1536})
    ->Args({640, 512, 1024})
    ->Args({640, 1024, 2048})
    ->Args({640, 2048, 1024})
    ->UseRealTime();
BENCHMARK(multiply_adds)->UseRealTime();

}  // namespace
