#include <numeric>

#include "maniera/autograd/gradient_check.hpp"
#include "maniera/backend/cpu.hpp"
#include "maniera/backend/ref.hpp"
#include "maniera/optim/optimizer.hpp"
#include "support/operation_cases.hpp"

namespace {

using Exact = Ref<double>;

/// The result, then each input's gradient. The operation runs twice on a tape full of NaN, so that both
/// overwriting a gradient and adding to one are seen.
template <Backend B>
std::vector<std::vector<ScalarOf<B>>> results_of(B& device, const OperationCase<B>& c) {
  using T = ScalarOf<B>;
  Tape<B> tape(device);
  constexpr Index poisoned = 1 << 19;
  device.run(op::Fill<T>{poisoned, NAN, tape.allocate(poisoned)});
  tape.reset();
  std::vector<Var<B>> inputs;
  for (const Shape& shape : c.shapes)
    inputs.push_back(tape.variable(shape, normal_values<T>(shape.size(), inputs.size())));
  const Var<B> first = c.apply(inputs);
  const Var<B> y = first + 0.5 * c.apply(inputs);
  tape.backward(y, tape.upload(normal_values<T>(y.size(), 99)));
  std::vector<std::vector<T>> results{y.to_vector()};
  for (const Var<B>& input : inputs) results.push_back(input.gradient_to_vector());
  return results;
}

template <class Check>
void for_each_cpu(Check check) {
  for (const cpu::Isa isa : cpu::isas_best_first) {
    if (!cpu::is_supported(isa)) {
      WARN("skipped the " << cpu::name(isa) << " kernels: this processor or build lacks them");
      continue;
    }
    for (const int threads : {1, 3}) {
      INFO(cpu::name(isa) << " on " << threads << " threads");
      Cpu device(threads, isa);
      check(device);
    }
  }
}

template <Backend B>
std::vector<float> after_updates(B& device, OptimizerOptions::Method method) {
  Parameters<B> parameters(device);
  const Parameter<B>& kernel = parameters.declare("kernel", {5003}, Role::kernel, {.radius = 1});
  const Parameter<B>& offset = parameters.declare("offset", {7}, Role::offset, {.radius = 1});
  parameters.initialise(1);
  Optimizer optimizer(parameters,
                      {.method = method, .rate = constant_rate(0.1), .weight_decay = 0.2, .max_norm = 71});
  for (int step = 0; step < 6; ++step) {
    for (const Parameter<B>* p : {&kernel, &offset}) {
      device.upload(p->gradient, normal_values<ScalarOf<B>>(p->tensor.size(), step).data(),
                    p->tensor.size() - 1);
    }
    optimizer.step();
  }
  std::vector<float> values;
  for (const auto& [name, tensor] : parameters.to_weights().tensors)
    values.insert(values.end(), tensor.values.begin(), tensor.values.end());
  return values;
}

}  // namespace

TEST_CASE("every gradient matches finite differences in double") {
  Exact device;
  for (const OperationCase<Exact>& c : operation_cases<Exact>()) {
    if (c.is_large()) continue;
    INFO(c.name << " on " << c.shapes[0]);
    CHECK(gradient_error(device, c.shapes, c.apply) < 1e-6);
  }
}

TEST_CASE("the gradient check notices a wrong derivative") {
  Exact device;
  CHECK(gradient_error(device, {{3, 2}}, [](const auto& x) { return scale_gradient(x[0], 1.01); }) > 1e-3);
}

TEST_CASE("cpu matches ref, and gives the same bits twice") {
  Exact exact;
  std::vector<std::vector<std::vector<double>>> expected;
  for (const OperationCase<Exact>& c : operation_cases<Exact>()) expected.push_back(results_of(exact, c));
  const std::vector<OperationCase<Cpu>> cases = operation_cases<Cpu>();
  for_each_cpu([&](Cpu& device) {
    for (std::size_t i = 0; i < cases.size(); ++i) {
      const auto actual = results_of(device, cases[i]);
      for (std::size_t j = 0; j < actual.size(); ++j) {
        INFO(cases[i].name << " on " << cases[i].shapes[0] << ", result " << j);
        CHECK(mismatch(actual[j], expected[i][j]) < 2e-5);
      }
      CHECK((actual == results_of(device, cases[i])));
    }
  });
}

TEST_CASE("cpu's optimisers match ref's") {
  Exact exact;
  for (const auto method : {OptimizerOptions::sgd, OptimizerOptions::nesterov, OptimizerOptions::adamw}) {
    const std::vector<float> expected = after_updates(exact, method);
    for_each_cpu([&](Cpu& device) { CHECK(mismatch(after_updates(device, method), expected) < 1e-5); });
  }
}

TEST_CASE("planes expand square by square, channels last") {
  const auto check = [](auto& device) {
    Tape tape(device);
    const std::vector<std::uint64_t> sets{1, 1ULL << 63, 0, 6};
    const auto y = expand_planes(tape, sets, std::vector<float>{1, 2, 3, 4}, 2).to_vector();
    std::vector<double> expected(256);
    expected[0] = 1;
    expected[127] = 2;
    expected[131] = expected[133] = 4;
    CHECK(mismatch(y, expected) == 0);
  };
  Exact exact;
  check(exact);
  for_each_cpu(check);
}

TEST_CASE("batch norm keeps its precision under a large mean") {
  for_each_cpu([](Cpu& device) {
    Tape tape(device);
    float* statistics = tape.allocate(2);
    batch_norm(tape.input({2, 2, 1}, {9999, 10001, 10002, 9998}), tape.input({1}, {1}), tape.input({1}, {0}),
               {statistics, statistics + 1}, Segments::uniform(2, 2), false);
    CHECK(tape.download(statistics, 2) == std::vector<float>{10000, 2.5});
  });
}
