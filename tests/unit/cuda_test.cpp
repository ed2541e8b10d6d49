// The CUDA back end's real sources, on the emulator.
#include "maniera/backend/cuda.hpp"
#include "emulator/machine.hpp"
#include "emulator/own_kernel.hpp"
#include "maniera/maia/evaluate.hpp"
#include "maniera/maia/finetune.hpp"
#include "maniera/style/trainer.hpp"
#include "support/models.hpp"
#include "support/pytorch.hpp"

namespace {

using cuda::Kernels;
using cuda::Precision;

constexpr MaiaConfig small_maia{
    .channels = 5, .blocks = 1, .se_channels = 3, .value_channels = 2, .value_hidden = 7};

/// What the steps did to the weights and the running statistics, and their mean loss.
struct Outcome {
  std::vector<double> changes;
  double loss;
};

template <Backend B, class Run>
Outcome outcome_of(Parameters<B>& parameters, Run& run, Index steps) {
  const std::vector<float> before = all_values(parameters.to_weights());
  for (Index step = 0; step < steps; ++step) run.step();
  const std::vector<float> after = all_values(parameters.to_weights());
  Outcome outcome{{}, run.take_loss()};
  for (std::size_t i = 0; i < after.size(); ++i) outcome.changes.push_back(after[i] - before[i]);
  return outcome;
}

/// Relative to the size of the expected changes.
double deviation(const Outcome& actual, const Outcome& expected) {
  double difference = 0;
  double scale = 0;
  for (std::size_t i = 0; i < expected.changes.size(); ++i) {
    difference += std::pow(actual.changes[i] - expected.changes[i], 2);
    scale += std::pow(expected.changes[i], 2);
  }
  return std::sqrt(difference / scale) + std::abs(actual.loss / expected.loss - 1);
}

template <class B>
Outcome maia_steps(B&& device, bool paper, const MaiaConfig& config = small_maia) {
  Maia model(device, config, 1);
  const auto games = simulated_games(6, 30, 1);
  const RecipeOverrides few{.steps = 6, .batch_size = 3, .rate = 0.003};
  FinetuneRecipe recipe = paper ? FinetuneRecipe::paper(few) : FinetuneRecipe::one_pass(games, few);
  recipe.optimizer.epsilon = 1e-3;  // Or Adam would make a whole step of a gradient that is only rounding.
  Finetuner run(model, games, recipe, 2);
  return outcome_of(model.parameters(), run, recipe.steps);
}

template <class B>
Outcome style_steps(B&& device, bool paper) {
  const StyleConfig config{.channels = paper ? 3 : 0,
                           .blocks = 1,
                           .se_channels = 2,
                           .move_channels = 4,
                           .keep_squares = 1,
                           .width = 12,
                           .layers = 2,
                           .heads = 2,
                           .head_width = 4,
                           .mlp_width = 9,
                           .embedding = 8,
                           .learned_positions = paper ? 0 : 1,
                           .window = 3};
  const style::Recipe recipe{.players = 3,
                             .games = 2,
                             .loss = paper ? style::Recipe::ge2e : style::Recipe::player_vectors,
                             .opening_weight = paper ? 0.0 : 1.0,
                             .rate = 0.001};
  const std::vector<chess::Player> players = simulated_players(4, 3, 12);
  style::Trainer trainer(device, config, recipe, players, 1);
  return outcome_of(trainer.parameters(), trainer, 3);
}

/// Each parameter's gradient after two backward passes from one forward pass, of which one leaves out the
/// value head. Every channel's ReLU is firmly on or off, so that rounding switches none.
template <class B>
std::map<std::string, std::vector<double>> maia_gradients(B&& device, Index boards, Index group) {
  Weights weights =
      Maia(device, {.channels = 18, .blocks = 2, .se_channels = 3, .value_channels = 4, .value_hidden = 5}, 1)
          .to_weights();
  for (auto& [name, tensor] : weights.tensors) {
    const bool is_offset =
        name.ends_with("beta") || name.ends_with("squeeze.bias") || name.ends_with("hidden.bias");
    for (std::size_t i = 0; i < tensor.values.size(); ++i) {
      if (is_offset) tensor.values[i] = i % 3 == 2 ? -2.F : 2.F;
      if (name.ends_with("gamma")) tensor.values[i] = 0.4F;
      if (name.ends_with("weight")) tensor.values[i] *= name.ends_with("conv.weight") ? 0.4F : 0.2F;
    }
  }
  Maia model(device, weights);
  Tape tape(device);
  using T = typename std::remove_cvref_t<B>::Scalar;
  const Shape shape{boards, 8, 8, chess::maia_planes};
  const auto output = model(tape.input(shape, normal_values<T>(shape.size(), 0)),
                            group > 0 ? NormMode::training(boards, group) : NormMode{});
  const auto weighted = [&](const auto& y, std::uint64_t seed) {
    return sum(y * tape.input(y.shape(), normal_values<T>(y.size(), seed)));
  };
  tape.backward(weighted(output.policy, 1) + weighted(output.value, 2));
  tape.backward(weighted(output.policy, 3));
  std::map<std::string, std::vector<double>> gradients;
  for (const auto& entry : model.parameters().entries()) {
    const std::vector<T> values = tape.download(entry.gradient, entry.tensor.size());
    gradients[entry.name].assign(values.begin(), values.end());
  }
  return gradients;
}

}  // namespace

TEST_CASE("every check matches ref on every path, with the same bits in any order of threads",
          "[operations]") {
  const check::Comparison compare;
  for (const cuda::Options options : {cuda::Options{Precision::fp32},
                                      {Precision::tf32},
                                      {Precision::bf16},
                                      {Precision::fp32, Kernels::cudnn},
                                      {Precision::bf16, Kernels::cudnn}}) {
    emulator::settings.seed = 0;
    Cuda device(options);
    const std::vector<check::Finding> findings = compare(device, options.precision);
    // These run the code of other paths, so they need not run twice.
    const bool is_repeat = options.precision == Precision::tf32 ||
                           (options.kernels == Kernels::cudnn && options.precision == Precision::bf16);
    emulator::settings.seed = 1;
    const std::vector<check::Finding> again = is_repeat ? findings : compare(device, options.precision);
    for (std::size_t i = 0; i < findings.size(); ++i) {
      INFO(device.name() << ": " << findings[i].name);
      CHECK(findings[i].error <= findings[i].tolerance);
      if (!is_repeat) CHECK((findings[i].results == again[i].results));
    }
    const double worst = std::ranges::max(findings, {}, &check::Finding::error).error;
    CHECK((worst > 1e-4) == (options.precision != Precision::fp32));
  }
}

TEST_CASE("the general operations agree with PyTorch on the GPU", "[operations]") {
  Cuda device;
  check_against_pytorch(device, 2e-5);
  check_query_without_keys(device);
}

TEST_CASE("an operation brings its own GPU kernel, which a graph replays", "[operations]") {
  Cuda device;
  Tape tape(device);
  Replay replay;
  for (const float value : {2.F, 3.F, 4.F, 5.F}) {
    Var<Cuda> y;
    device.repeat(replay, [&] {
      tape.reset();
      const Var<Cuda> x = 2 * tape.input({2}, {1, value});
      y = tape.result(x.shape(), x);
      tape.run(OwnSquare{x.size(), x.data(), y.data()});
    });
    CHECK(y.to_vector() == std::vector{4.F, 4 * value * value});
  }
}

TEST_CASE("Maia's steps track ref, captured or not", "[training]") {
  for (const bool paper : {true, false}) {
    const Outcome expected = maia_steps(Ref<double>(), paper);
    emulator::settings.seed = 0;
    const Outcome captured = maia_steps(Cuda(), paper);
    CHECK(deviation(captured, expected) < 1e-3);
    emulator::settings.seed = 1;
    CHECK((maia_steps(Cuda({.graphs = paper}), paper).changes == captured.changes));
    CHECK(deviation(maia_steps(Cuda({Precision::fp32, paper ? Kernels::cudnn : Kernels::unfused}), paper),
                    expected) < 1e-3);
    CHECK(deviation(maia_steps(Cuda({Precision::bf16}), paper), expected) < 0.15);
  }
}

TEST_CASE("each gradient of a stack of convolutions is ref's, to the rounding of bf16", "[training]") {
  const auto check_close = [](auto actual, const auto& all_expected, double tolerance) {
    for (const auto& [name, expected] : all_expected) {
      INFO(name);
      const bool is_unused = std::ranges::count(expected, 0) == std::ssize(expected);
      CHECK((!is_unused || actual[name] == expected));
      // The next norm takes away a group's mean, so this one is a small difference of large sums.
      const double allowance = name.starts_with("blocks.1.se.squeeze") ? 5 : 1;
      if (!is_unused) CHECK(deviation({actual[name], 1}, {expected, 1}) < allowance * tolerance);
    }
  };
  const auto on_gpu = [](int multiprocessors, Index boards, Index group) {
    emulator::settings = {.seed = 1, .multiprocessors = multiprocessors};
    emulator::counts = {};
    return maia_gradients(Cuda({Precision::bf16}), boards, group);
  };
  check_close(on_gpu(24, 2, 0), maia_gradients(Ref<double>(), 2, 0), 0.03);
  check_close(on_gpu(6, 3, 2), maia_gradients(Ref<double>(), 3, 2), 0.05);
  // With many boards for its size, a device merges groups and sums weights in launches of their own.
  const auto merged_inside = on_gpu(6, 9, 5);
  const long launches = emulator::counts.launches;
  check_close(on_gpu(1, 9, 5), merged_inside, 0.01);
  CHECK(emulator::counts.launches > launches + 40);
  emulator::settings = {};
}

TEST_CASE("a stack declines the orders of layers that its kernels do not know", "[training]") {
  Cuda device({Precision::bf16});
  Parameters parameters(device);
  const Scope<Cuda> scope{parameters};
  const ConvBlock<Cuda> plain(scope / "plain", 4, 4), wide(scope / "wide", 8, 4),
      even(scope / "even", 4, 4, {2, 2});
  const ResidualBlock<Cuda> block(scope / "block", 4, 2), bare_block(scope / "bare", 4, 0);
  const Conv<Cuda> unnormed(scope / "unnormed", 4, 4);
  parameters.initialise(0);
  Tape tape(device, Gradients::off);
  const Var<Cuda> x = tape.input({1, 8, 8, 4}, normal_values<float>(256, 0));
  const auto run = [&](std::string_view layers) {
    return ConvStack<Cuda>::try_on(x, {}, [&](ConvStack<Cuda>& stack) {
      for (const char layer : layers) {
        if (layer == 'b' || layer == '0') (layer == 'b' ? block : bare_block).add_to(stack);
        if (layer == 'u') stack.add(unnormed, nullptr, Trains::all);
        if (std::string_view("pswe").find(layer) < 4)
          (layer == 'w' ? wide : layer == 'e' ? even : plain).add_to(stack).is_side = layer == 's';
      }
    });
  };
  for (const char* layers : {"p", "pb", "pbsu"}) CHECK(run(layers).has_value());
  for (const char* layers : {"", "b", "pup", "psb", "pspsp", "ps", "sp", "pw", "pe"})
    CHECK(!run(layers).has_value());
  CHECK(check::mismatch(run("p0").value_or(std::array{x, x})[0].to_vector(),
                        bare_block(plain(x, {}), {}).to_vector()) < 0.02);
}

TEST_CASE("a stack's steps track ref in a graph, whatever the order of threads", "[training]") {
  const MaiaConfig config{
      .channels = 8, .blocks = 1, .se_channels = 3, .value_channels = 4, .value_hidden = 7};
  emulator::settings.seed = 0;
  const Outcome captured = maia_steps(Cuda({Precision::bf16}), true, config);
  CHECK(deviation(captured, maia_steps(Ref<double>(), true, config)) < 0.15);
  emulator::settings.seed = 1;
  CHECK((maia_steps(Cuda({.precision = Precision::bf16, .graphs = false}), true, config).changes ==
         captured.changes));
}

TEST_CASE("the style encoder's steps track ref", "[training]") {
  for (const bool paper : {true, false}) {
    const Outcome expected = style_steps(Ref<double>(), paper);
    CHECK(deviation(style_steps(Cuda(), paper), expected) < 1e-3);
    CHECK(deviation(style_steps(Cuda({Precision::bf16}), paper), expected) < 0.15);
  }
}

TEST_CASE("a steady Maia step is one graph launch, and neither waits nor allocates", "[training]") {
  Cuda device({Precision::bf16});
  Maia model(device, small_maia, 1);
  const auto games = simulated_games(6, 30, 1);
  Finetuner run(model, games, FinetuneRecipe::paper({.batch_size = 2}), 0);
  for (int step = 0; step < 2; ++step) run.step();
  emulator::counts = {};
  for (int step = 0; step < 3; ++step) run.step();
  const emulator::Counts counts = emulator::counts;
  CHECK(counts.graph_launches == 3);
  CHECK(counts.launches + counts.waits_for_all + counts.allocations + counts.cudnn_calls == 0);
  CHECK(run.take_loss() > 1);
}

TEST_CASE("the official tower is one launch, and predicts as ref does", "[training]") {
  const auto games = simulated_games(1, 14, 1);
  Ref<double> exact;
  Cuda device;
  const Maia model(device, MaiaConfig{}, 1);
  CHECK(std::abs(total(evaluate_games(model, games)).nll() -
                 total(evaluate_games(Maia(exact, MaiaConfig{}, 1), games)).nll()) < 1e-4);

  Parameters parameters(device);
  const ResidualTower<Cuda> tower({parameters}, 3, 8, 2, 2);
  parameters.initialise(0);
  Tape tape(device, Gradients::off);
  const auto x = tape.input({1, 8, 8, 3}, normal_values<float>(192, 0));
  const std::vector<float> first = tower(x, {}).to_vector();
  emulator::counts = {};
  CHECK(tower(x, {}).to_vector() == first);
  CHECK(emulator::counts.launches == 1);
}

TEST_CASE("a repeated step may not change or download", "[training]") {
  Cuda device;
  Tape tape(device);
  Replay replay;
  const auto step = [&](Index size) {
    device.repeat(replay, [&] {
      tape.reset();
      relu(tape.input({size}, std::vector<float>(size)));
    });
  };
  for (int i = 0; i < 3; ++i) step(2);
  CHECK_FAILS_WITH(step(3), "same operations on the same shapes");
  Replay another;
  CHECK_FAILS_WITH(device.repeat(another, [&] { std::ignore = tape.input({1}, {1}).item(); }),
                   "cannot download");
}

TEST_CASE("uploads larger than the ring arrive whole", "[training]") {
  Cuda device;
  Tape tape(device);
  std::vector<float> values(10'000'000);
  std::iota(values.begin(), values.end(), 0.F);
  CHECK((tape.input({std::ssize(values)}, values).to_vector() == values));
}

TEST_CASE("running out of memory names the batch size", "[training]") {
  Cuda device;
  Maia model(device, MaiaConfig{}, 1);
  const auto games = simulated_games(6, 30, 1);
  Finetuner run(model, games, FinetuneRecipe::paper({.batch_size = 512}), 0);
  emulator::settings.memory_bytes = std::size_t{20} << 20;
  CHECK_FAILS_WITH(run.step(), "more; lower the batch size (batch_size, now 512)");
  emulator::settings = {};
}
