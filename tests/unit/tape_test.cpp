#include "maniera/autograd/sequence.hpp"
#include "maniera/backend/ref.hpp"
#include "maniera/nn/layers.hpp"
#include "maniera/optim/optimizer.hpp"
#include "support/helpers.hpp"

namespace {

using Values = std::vector<double>;

struct TapeFixture {
  Ref<double> device;
  Tape<Ref<double>> tape{device};

  Var<Ref<double>> zeros(const Shape& shape) { return tape.input(shape, Values(shape.size())); }

  /// A kernel and an offset that both start at 1, after a step for each of `gradients`.
  Values optimised(const OptimizerOptions& options, const Values& gradients) {
    Parameters parameters(device);
    const auto& kernel = parameters.declare("kernel", {1}, Role::weight, {.centre = 1});
    const auto& offset = parameters.declare("offset", {1}, Role::bias, {.centre = 1});
    parameters.initialise(0);
    Optimizer optimizer(parameters, options);
    for (const double gradient : gradients) {
      tape.backward(gradient * (kernel.on(tape) + offset.on(tape)));
      optimizer.step();
    }
    return {*kernel.tensor.data, *offset.tensor.data};
  }
};

}  // namespace

TEST_CASE_METHOD(TapeFixture, "a convolution is a zero-padded cross-correlation") {
  const auto x = tape.input({1, 2, 3, 1}, {1, 2, 3, 4, 5, 6});
  const auto takes_next_rank_and_previous_file = tape.input({3, 3, 1, 1}, {0, 0, 0, 0, 0, 0, 1, 0, 0});
  CHECK(conv(x, takes_next_rank_and_previous_file).to_vector() == Values{0, 4, 5, 0, 0, 0});
}

TEST_CASE_METHOD(TapeFixture, "cross-entropy ignores masked classes and skipped rows") {
  const auto logits = tape.variable({2, 3}, {0, std::log(3.0), 50, 1, 2, 3});
  const auto loss = cross_entropy(logits, std::vector{0, -1}, std::vector<std::uint8_t>{1, 1, 0, 1, 1, 1});
  tape.backward(loss);
  CHECK(std::abs(loss.item() - std::log(4.0) / 2) < 1e-12);
  CHECK(mismatch(logits.gradient_to_vector(), Values{-0.375, 0.375, 0, 0, 0, 0}) < 1e-12);
}

TEST_CASE_METHOD(TapeFixture, "gradients add over uses and passes, and stop where detached") {
  const auto x = tape.variable({1}, {2});
  const auto y = 3 * x + x + 10 * x.detached();
  tape.backward(y);
  CHECK(y.item() == 28);
  CHECK(x.gradient_to_vector() == Values{4});
  tape.backward(5 * x);
  CHECK(x.gradient_to_vector() == Values{9});
}

TEST_CASE_METHOD(TapeFixture, "errors name the operation and the shapes") {
  CHECK_FAILS_WITH(linear(zeros({2, 3}), zeros({4, 5})), "linear: x [2, 3], weight [4, 5]");
  CHECK_FAILS_WITH(conv(zeros({1, 8, 8, 2}), zeros({2, 2, 2, 1})), "must be odd");
  CHECK_FAILS_WITH(zeros({2}) + zeros({3}), "cannot add [2] and [3]");
  CHECK_FAILS_WITH(cross_entropy(zeros({1, 3}), std::vector{3}), "not among 3 classes");
  CHECK_FAILS_WITH(cross_entropy(zeros({1, 2}), std::vector{1}, std::vector<std::uint8_t>{1, 0}),
                   "is masked");
  CHECK_FAILS_WITH(gather(zeros({1, 2}), std::vector{2}), "no column 2");
  CHECK_FAILS_WITH(attention(zeros({2, 7}), 1, Segments::uniform(2, 2)), "attention: qkv [2, 7]");
  CHECK_FAILS_WITH(tape.backward(zeros({2})), "single value");
}

TEST_CASE_METHOD(TapeFixture, "the gradient of an input or of a result is kept on request") {
  const auto x = tape.variable(tape.input({2}, {1, 2}));
  const auto squares = tape.variable(x * x);
  const auto y = 3 * squares;
  tape.backward(sum(y * y));
  CHECK(squares.gradient_to_vector() == Values{18, 72});
  CHECK(x.gradient_to_vector() == Values{36, 288});
  CHECK_FAILS_WITH(y.gradient_to_vector(), "make it with Tape::variable()");
}

TEST_CASE_METHOD(TapeFixture, "a Var that is empty, stale or of another tape is refused") {
  Tape other(device);
  const auto x = zeros({2});
  CHECK_FAILS_WITH(x * other.input({2}, {1, 2}), "must be on one tape");
  CHECK_FAILS_WITH(exp(Var<Ref<double>>()), "an empty Var");
  CHECK_FAILS_WITH(mse(zeros({2, 1}), x), "mse: [2, 1] and [2] differ");
  CHECK_FAILS_WITH(mean(zeros({2, 0}), 1), "has no elements");
  CHECK_FAILS_WITH(dropout(x, 1, 0), "below 1");
  tape.reset();
  CHECK_FAILS_WITH(x + zeros({2}), "after its tape was reset");
  CHECK_FAILS_WITH(x.to_vector(), "after its tape was reset");
}

TEST_CASE_METHOD(TapeFixture, "bit planes fill a board of any size") {
  const std::vector<std::uint64_t> corners{1, 0, 0, 0, 0, std::uint64_t{1} << (360 - 320)};
  const auto y = expand_planes(tape, corners, std::vector<float>{3}, 1, {19, 19});
  CHECK(y.shape() == Shape{1, 19, 19, 1});
  CHECK((y.data()[0] == 3 && y.data()[360] == 3 && sum(y).item() == 6));
}

TEST_CASE_METHOD(TapeFixture, "running statistics move once a step, toward the groups' mean") {
  Parameters parameters(device);
  const BatchNorm<Ref<double>> norm({parameters}, 1);
  parameters.initialise(0);
  const auto x = tape.input({4, 1}, {0, 2, 10, 16});
  CHECK(mismatch(norm(x, NormMode::training(4, 2)).to_vector(), Values{-1, 1, -1, 1}) < 1e-5);
  norm(x, {Segments::uniform(4, 2), 0});
  CHECK(mismatch(norm(x, {}).to_vector(), Values{0, 2, 10, 16}) < 1e-5);
  parameters.update_statistics(0.75);
  CHECK(parameters.to_weights().tensors["mean"].values[0] == 0.25 * 7);
  CHECK(parameters.to_weights().tensors["variance"].values[0] == 0.75 + 0.25 * 5);
}

TEST_CASE_METHOD(TapeFixture, "optimisers take the steps worked out by hand") {
  OptimizerOptions options{.method = OptimizerOptions::sgd, .rate = constant_rate(0.1), .momentum = 0.5};
  CHECK(mismatch(optimised(options, {1, 2}), Values{0.65, 0.65}) < 1e-12);
  options.method = OptimizerOptions::nesterov;
  CHECK(mismatch(optimised(options, {1, 2}), Values{0.525, 0.525}) < 1e-12);
  options.weight_decay = 1;
  CHECK(mismatch(optimised(options, {1}), Values{0.7, 0.85}) < 1e-12);
  options.max_norm = std::numbers::sqrt2;
  CHECK(mismatch(optimised(options, {100}), Values{0.7, 0.85}) < 1e-12);
  // With a steady gradient, Adam's step is the rate.
  options = {.rate = constant_rate(0.1), .weight_decay = 0.5};
  CHECK(mismatch(optimised(options, {7, 7}), Values{0.7075, 0.8}) < 1e-8);
}

TEST_CASE("schedules") {
  const auto rates = [](const Schedule& schedule) {
    return Values{schedule(0), schedule(1), schedule(2), schedule(3), schedule(4)};
  };
  CHECK(rates(step_decay(8, 0.5, {1, 3})) == Values{8, 4, 4, 2, 2});
  CHECK(rates(periodic_decay(8, 0.5, 2)) == Values{8, 8, 4, 4, 2});
  CHECK(rates(warmup_then_linear(8, 5, 0.4)) == Values{4, 8, 6, 4, 2});
  CHECK(rates(warmup_then_linear(8, 1)) == Values{8, 0, 0, 0, 0});
}
