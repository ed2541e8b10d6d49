// Parameters: misuse, tying, freezing, and batch norm's running statistics.
#include <map>

#include "maniera/backend/ref.hpp"
#include "maniera/optim/optimizer.hpp"
#include "support/models.hpp"

namespace {

/// Counts the operations that it runs, by name.
struct Counting : Ref<double> {
  template <class Operation>
  void run(const Operation& operation) {
    ++runs[op::name_of(operation)];
    Ref<double>::run(operation);
  }

  std::map<std::string, int> runs;
};

struct ParametersFixture {
  using B = Ref<double>;

  B device;
  Tape<B> tape{device};
  Parameters<B> parameters{device};
  Scope<B> scope{parameters};

  double value_of(const std::string& name) const { return parameters.to_weights().tensors[name].values[0]; }
};

/// With x = {0, 4} the batch's mean is 2 and its variance 4.
struct NormFixture : ParametersFixture {
  NormFixture() { parameters.initialise(0); }

  void train_on(const std::vector<double>& x) {
    tape.backward(sum(norm(tape.input({2, 1}, x), NormMode::training(2, 2))));
  }
  [[nodiscard]] bool has_statistics(double mean, double variance) const {
    return std::abs(value_of("mean") - mean) + std::abs(value_of("variance") - variance) < 1e-6;
  }
  void step() { Optimizer(parameters, {}).step(); }

  BatchNorm<B> norm{scope, 1};
};

}  // namespace

TEST_CASE_METHOD(ParametersFixture, "parameters without values are an error wherever they are used") {
  const Linear<B> layer(scope / "layer", 2, 3);
  const ResidualBlock<B> block(scope / "block", 1, 1);
  CHECK_FAILS_WITH(layer(tape.input({1, 2}, {1, 2})), "has no values yet; call initialise() or load()");
  CHECK_FAILS_WITH(block(tape.input({1, 8, 8, 1}, std::vector<double>(64)), {}), "has no values yet");
  CHECK_FAILS_WITH(Optimizer(parameters, {}), "before making an Optimizer");
  CHECK_FAILS_WITH(parameters.to_weights(), "no values yet");
  parameters.initialise(0);
  CHECK_FAILS_WITH(Linear<B>(scope / "late", 2, 3), "cannot declare 'late.weight' after");
}

TEST_CASE_METHOD(ParametersFixture, "two parameters cannot have one name") {
  const Linear<B> first(scope / "layer", 2, 3);
  CHECK_FAILS_WITH(Linear<B>(scope / "layer", 2, 3), "two parameters are named 'layer.weight'");
  CHECK_FAILS_WITH(scope.declare("listed", {3}, Role::bias, Init::values({1, 2})),
                   "cannot start from 2 values");
}

TEST_CASE_METHOD(ParametersFixture, "tied weights get the gradient of all their uses") {
  const Embedding<B> tokens(scope / "tokens", 5, 3);
  const Linear<B> layer(scope / "layer", 3, 3);
  parameters.initialise(1);
  CHECK(parameter_gradient_error(parameters, [&](Tape<B>& on) {
          return cross_entropy(tokens.logits(layer(layer(tokens(on, std::vector{4, 0, 4})))),
                               std::vector{1, 4, 2});
        }) < 1e-6);
}

TEST_CASE("frozen layers stay as they are, and their backward pass is not run") {
  Counting device;
  Parameters parameters(device);
  const Scope<Counting> scope{parameters};
  const Linear<Counting> first(scope / "first", 2, 2), second(scope / "second", 2, 2),
      third(scope / "third", 2, 1);
  parameters.initialise(1);
  Optimizer optimizer(parameters, {.weight_decay = 0.5});
  const auto step = [&] {
    const Weights before = parameters.to_weights();
    Tape tape(device);
    device.runs.clear();
    tape.backward(third(second(first(tape.input({1, 2}, {1, 2})))));
    optimizer.step();
    std::string moved;
    for (const auto& [name, tensor] : parameters.to_weights().tensors)
      moved += tensor.values == before.tensors.at(name).values ? '-' : name[0];
    return concat(moved, ' ', device.runs["LinearBackward"]);
  };
  CHECK(step() == "ffsstt 3");
  parameters.freeze("second.");
  CHECK(step() == "ff--tt 3");
  parameters.freeze("first.");
  CHECK(step() == "----tt 1");
  parameters.unfreeze();
  CHECK(step() == "ffsstt 3");
  CHECK_FAILS_WITH(parameters.freeze("fourth."), "no parameter's name starts with 'fourth.'");
}

TEST_CASE_METHOD(NormFixture, "the optimiser's step moves the running statistics") {
  train_on({0, 4});
  step();
  CHECK(has_statistics(0.2, 1.3));
}

TEST_CASE_METHOD(NormFixture, "two training passes in a step count as their mean") {
  train_on({0, 4});
  train_on({4, 8});
  step();
  CHECK(has_statistics(0.4, 1.3));
}

TEST_CASE_METHOD(NormFixture, "running statistics stay after a frozen pass, and in a frozen layer") {
  train_on({0, 4});
  step();
  tape.backward(sum(norm(tape.input({2, 1}, {7, 9}), {})));
  parameters.update_statistics(0.5);
  step();
  CHECK(has_statistics(0.2, 1.3));
  parameters.freeze();
  train_on({4, 8});
  step();
  CHECK(has_statistics(0.2, 1.3));
}

TEST_CASE_METHOD(NormFixture, "a momentum of one's own counts once, before or after the step") {
  train_on({0, 4});
  parameters.update_statistics(0.5);
  step();
  CHECK(has_statistics(1, 2.5));
  train_on({0, 4});
  step();
  parameters.update_statistics(0.5);
  CHECK(has_statistics(1.5, 3.25));
}

TEST_CASE_METHOD(NormFixture, "loaded statistics owe nothing to a pass before the load") {
  const Weights start = parameters.to_weights();
  train_on({0, 4});
  parameters.load(start);
  step();
  CHECK(has_statistics(0, 1));
}

TEST_CASE_METHOD(ParametersFixture, "a layer frozen between the two passes keeps no gradient") {
  const Linear<B> layer(scope, 1, 1);
  parameters.initialise(0);
  Optimizer optimizer(parameters, {});
  const double before = value_of("weight");
  const Var<B> loss = sum(layer(tape.input({1, 1}, {3})));
  parameters.freeze("weight");
  tape.backward(loss);
  optimizer.step();
  parameters.unfreeze();
  optimizer.step();
  CHECK(value_of("weight") == before);
}

TEST_CASE_METHOD(NormFixture, "sizes that cannot be right are errors") {
  CHECK_FAILS_WITH(NormMode::training(2, 0), "2 boards in groups of 0");
  CHECK_FAILS_WITH(Shape({1 << 30, 1 << 30, 1 << 30}), "too many elements");
  Weights weights = parameters.to_weights();
  weights.tensors["mean"].values.clear();
  CHECK_FAILS_WITH(parameters.load(weights), "but has 0 values");
}
