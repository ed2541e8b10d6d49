// Small computations that every back end must answer as `ref` does: each operation, each fused block, and the
// optimisers. The tests and `maniera doctor` share them.
#pragma once

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "maniera/check/operation_cases.hpp"
#include "maniera/nn/post_norm_block.hpp"
#include "maniera/nn/residual.hpp"
#include "maniera/nn/transformer.hpp"
#include "maniera/optim/optimizer.hpp"

namespace maniera::check {

/// The output, then whatever gradients there are.
using Results = std::vector<std::vector<double>>;

template <Backend B>
struct Check {
  std::string name;
  /// Whether it belongs to the few that run before a GPU's first use.
  bool quick;
  /// Whether a ReLU follows a matrix product, so that rounding the product can switch a gradient on or off.
  bool kinked;
  std::function<Results(B&)> run;
  /// If it is kinked: the same with other weights, where the same ReLU will not be on its edge.
  std::function<Results(B&)> run_another{};
};

namespace detail {

template <Backend B>
void append(Results& results, const Tape<B>& tape, const ScalarOf<B>* values, Index count) {
  const auto host = tape.download(values, count);
  results.emplace_back(host.begin(), host.end());
}

/// The operation runs twice on a tape full of NaN, so that both overwriting a gradient and adding to one are
/// seen.
template <Backend B>
Results results_of(B& device, const OperationCase<B>& c) {
  using T = ScalarOf<B>;
  Tape<B> tape(device);
  constexpr Index poisoned = 1 << 19;
  device.run(op::Fill<T>{poisoned, NAN, tape.allocate(poisoned)});
  tape.reset();
  std::vector<Var<B>> inputs;
  inputs.reserve(c.shapes.size());
  for (const Shape& shape : c.shapes)
    inputs.push_back(tape.variable(shape, normal_values<T>(shape.size(), inputs.size())));
  const Var<B> first = c.apply(inputs);
  const Var<B> y = first + 0.5 * c.apply(inputs);
  tape.backward(y, tape.upload(normal_values<T>(y.size(), 99)));
  Results results;
  append(results, tape, y.data(), y.size());
  for (const Var<B>& input : inputs) append(results, tape, input.gradient().data, input.size());
  return results;
}

/// Away from their starting values, at which a forgotten bias or statistic would not show.
template <Backend B>
void scramble(Parameters<B>& parameters, std::uint64_t seed = 1) {
  parameters.initialise(seed);
  Weights weights = parameters.to_weights();
  for (auto& [name, tensor] : weights.tensors) {
    Random random(2, hash_text(name));
    if (tensor.shape.rank() > 1) continue;
    for (float& value : tensor.values) value += static_cast<float>(random.uniform() - 0.5);
    // Firmly on or off: there are so few of these ReLUs that rounding must not switch one.
    for (std::size_t i = 0; name.ends_with("squeeze.bias") && i < tensor.values.size(); ++i)
      tensor.values[i] += i % 2 == 0 ? 2.F : -2.F;
  }
  parameters.load(weights);
}

template <Backend B>
Results with_parameters(const Parameters<B>& parameters, const Shape& shape,
                        const std::function<Var<B>(const Var<B>&)>& layer) {
  Results results =
      results_of<B>(parameters.device(), {"", {shape}, [&](const auto& x) { return layer(x[0]); }});
  const Tape<B> tape(parameters.device());
  for (const Parameter<B>& entry : parameters.entries())
    append(results, tape, entry.gradient, entry.tensor.size());
  return results;
}

/// `groups` are boundaries between boards; none freezes the batch norms.
template <Backend B>
Check<B> residual_block(Index boards, Index channels, Index hidden, std::vector<std::int32_t> groups,
                        bool quick, BoardSize board = {}) {
  const Shape shape{boards, board.height, board.width, channels};
  const auto with_seed = [=](std::uint64_t seed) {
    return [=](B& device) {
      Parameters<B> parameters(device);
      const ResidualBlock<B> block({parameters}, channels, hidden);
      scramble(parameters, seed);
      return with_parameters<B>(parameters, shape, [&](const Var<B>& x) {
        return block(x, groups.empty() ? NormMode{} : NormMode{make_segments(x.tape(), groups), 0.25});
      });
    };
  };
  return {concat("residual block, ", groups.empty() ? "frozen" : "training", ", on ", shape), quick, true,
          with_seed(1), with_seed(2)};
}

/// It runs again after the weights have changed, which a back end that keeps them rearranged has to notice.
template <Backend B>
Check<B> tower(Index boards, Index planes, Index channels, Index blocks, bool quick, BoardSize board = {}) {
  const Shape shape{boards, board.height, board.width, planes};
  return {concat("tower of ", channels, " channels on ", shape), quick, false, [=](B& device) {
            Parameters<B> parameters(device);
            const ResidualTower<B> layers({parameters}, planes, channels, blocks, 5);
            Tape<B> tape(device, Gradients::off);
            const Var<B> x = tape.input(shape, normal_values<ScalarOf<B>>(shape.size(), 0));
            Results results;
            parameters.initialise(3);
            for (const bool change : {false, true, false}) {
              if (change) scramble(parameters);
              append(results, tape, layers(x, {}).data(), shape.rows() * channels);
            }
            return results;
          }};
}

/// A tower with both kinds of head, which a back end may take as one operation. `groups` are as above.
template <Backend B>
Check<B> conv_stack(const Shape& shape, Index channels, Index head_channels,
                    const std::vector<std::int32_t>& groups, bool is_pooled, bool quick) {
  const auto with_seed = [=](std::uint64_t seed) {
    return [=](B& device) {
      Parameters<B> parameters(device);
      const Scope<B> scope{parameters};
      const ResidualTower<B> layers(scope, shape.channels(), channels, 1, 5);
      const ConvBlock<B> side(scope / "side", channels, 4, {1, 1}),
          pooled(scope / "pooled", channels, head_channels);
      const Conv<B> logits(scope / "logits", channels, head_channels);
      scramble(parameters, seed);
      Tape<B> tape(device);
      const Var<B> x = tape.input(shape, normal_values<ScalarOf<B>>(shape.size(), 0));
      const NormMode mode = groups.empty() ? NormMode{} : NormMode{make_segments(tape, groups), 0.25};
      auto outputs = ConvStack<B>::try_on(x, mode, [&](auto& stack) {
        layers.add_to(stack);
        side.add_to(stack).is_side = true;
        (is_pooled ? pooled.add_to(stack) : stack.add(logits, nullptr, Trains::all)).is_pooled = is_pooled;
      });
      if (!outputs) {
        const Var<B> y = layers(x, mode);
        outputs = {is_pooled ? mean_over_squares(pooled(y, mode)) : logits(y), side(y.detached(), mode)};
      }
      const Var<B> both = concat(
          {(*outputs)[0].reshaped({(*outputs)[0].size()}), (*outputs)[1].reshaped({(*outputs)[1].size()})},
          0);
      tape.backward(both, tape.upload(normal_values<ScalarOf<B>>(both.size(), 1)));
      Results results;
      append(results, tape, both.data(), both.size());
      for (const Parameter<B>& entry : parameters.entries())
        append(results, tape, entry.gradient, entry.tensor.size());
      return results;
    };
  };
  return {concat("tower with heads, ", groups.empty() ? "frozen" : "training", ", on ", shape), quick, true,
          with_seed(1), with_seed(2)};
}

template <Backend B>
Check<B> transformer_block(std::vector<std::int32_t> offsets, Index width, Index heads, Index head_width,
                           bool quick) {
  const Shape shape{offsets.back(), width};
  return {concat("transformer block on ", shape), quick, false, [=](B& device) {
            Parameters<B> parameters(device);
            const TransformerBlock<B> block({parameters}, width, heads, head_width, 2 * width + width % 2);
            scramble(parameters);
            return with_parameters<B>(parameters, shape, [&](const Var<B>& x) {
              return block(x, make_segments(x.tape(), offsets));
            });
          }};
}

/// With the layers that make its codes. A back end may take another way when no gradient follows.
template <Backend B>
Check<B> post_norm_block(const Shape& shape, Index heads, Index templates) {
  return {concat("post-norm block on ", shape), false, false, [=](B& device) {
            Parameters<B> parameters(device);
            const Scope<B> scope{parameters};
            const PostNormBlock<B> block(
                scope / "block", shape[2], heads, shape[2] + 5,
                scope.declare("templates", {templates, shape[1] * shape[1]}, Role::weight, {.radius = 0.3}));
            const BiasCodes<B> codes(scope / "codes", {shape[1], shape[2], heads, templates, 9, 0});
            scramble(parameters);
            const auto layer = [&](const Var<B>& x) { return block(x, codes(x)); };
            Results results = with_parameters<B>(parameters, shape, layer);
            Tape<B> tape(device, Gradients::off);
            const Var<B> y = layer(tape.input(shape, normal_values<ScalarOf<B>>(shape.size(), 0)));
            append(results, tape, y.data(), y.size());
            return results;
          }};
}

template <Backend B>
Check<B> optimizer(const std::string& name, OptimizerOptions::Method method) {
  return {name + " with clipping", true, false, [=](B& device) {
            Parameters<B> parameters(device);
            const Parameter<B>& kernel = parameters.declare("kernel", {5003}, Role::weight, {.radius = 1});
            const Parameter<B>& offset = parameters.declare("offset", {7}, Role::bias, {.radius = 1});
            parameters.initialise(1);
            Optimizer steps(
                parameters,
                {.method = method, .rate = constant_rate(0.1), .weight_decay = 0.2, .max_norm = 71});
            for (int step = 0; step < 6; ++step) {
              for (const Parameter<B>* p : {&kernel, &offset})
                device.upload(p->gradient, normal_values<ScalarOf<B>>(p->tensor.size(), step).data(),
                              p->tensor.size() - 1);
              steps.step();
            }
            Results results;
            append(results, Tape<B>(device), parameters.trainable().values, parameters.trainable().size);
            return results;
          }};
}

template <Backend B>
Check<B> conv_layer(Index boards, Index in, Index out) {
  const Shape shape{boards, 8, 8, in};
  return {concat("conv layer on ", shape), false, false, [=](B& device) {
            Parameters<B> parameters(device);
            const Conv<B> layer({parameters}, in, out);
            scramble(parameters);
            return with_parameters<B>(parameters, shape, layer);
          }};
}

/// Every kind of layer that a back end may feed with the bits themselves.
template <Backend B>
Results layers_on_planes(B& device) {
  constexpr Index planes = 16;
  Random random(0);
  std::vector<std::uint64_t> sets(11 * planes);
  for (std::uint64_t& set : sets)
    set = std::array{std::uint64_t{0}, ~std::uint64_t{0}, random.bits()}[random.below(3)];
  const std::vector<float> values = normal_values<float>(std::ssize(sets), 1);
  Parameters<B> parameters(device);
  const Conv<B> conv(Scope<B>{parameters} / "conv", planes, 32);
  const Linear<B> dense(Scope<B>{parameters} / "dense", 64 * planes, 19);
  const ResidualTower<B> layers(Scope<B>{parameters} / "tower", planes, 16, 0, 1);
  scramble(parameters);
  Tape<B> inference(device, Gradients::off);
  Tape<B> tape(device);
  const Var<B> x = expand_planes(tape, sets, values, planes);
  Results results;
  for (const Var<B>& y : {conv(x), dense(x.reshaped({11, 64 * planes})),
                          layers(expand_planes(inference, sets, values, planes), {})}) {
    append(results, tape, y.data(), y.size());
    if (y.needs_gradient()) tape.backward(y, tape.upload(normal_values<ScalarOf<B>>(y.size(), 2)));
  }
  append(results, tape, parameters.trainable().gradients, parameters.trainable().size);
  return results;
}

template <Backend B>
Results expanded_planes(B& device) {
  constexpr Index planes = 37;
  Random random(0);
  Tape<B> tape(device);
  Results results;
  for (const BoardSize board : {BoardSize{8, 8}, {9, 15}, {3, 5}}) {
    std::vector<std::uint64_t> sets(2 * planes * ceil_div(board.height * board.width, 64));
    for (std::uint64_t& set : sets) set = random.bits();
    const Var<B> y = expand_planes(tape, sets, normal_values<float>(2 * planes, 1), planes, board);
    append(results, tape, y.data(), y.size());
  }
  return results;
}

}  // namespace detail

/// The same list for every back end.
template <Backend B>
std::vector<Check<B>> all_checks() {
  std::vector<Check<B>> checks;
  for (const OperationCase<B>& c : operation_cases<B>()) {
    // The quick ones leave out the shapes that only cuDNN covers, since it is slow to load.
    const Shape& s = c.shapes[0];
    const bool needs_cudnn = c.name.starts_with("conv") && (s[1] != 8 || s[2] != 8);
    checks.push_back({concat(c.name, " on ", s), !c.is_large() && !needs_cudnn, false,
                      [c](B& device) { return detail::results_of(device, c); }});
  }
  checks.push_back({"bitboards to planes", true, false, detail::expanded_planes<B>});
  checks.push_back({"layers on bit planes", false, false, detail::layers_on_planes<B>});
  checks.push_back(detail::conv_layer<B>(2, 16, 80));
  checks.push_back(detail::residual_block<B>(14, 16, 3, {0, 5, 14}, false));
  checks.push_back(detail::residual_block<B>(3, 24, 5, {0, 1, 3}, true));
  checks.push_back(detail::residual_block<B>(2, 64, 8, {}, false));
  checks.push_back(detail::residual_block<B>(2, 70, 11, {0, 2}, false));
  checks.push_back(detail::residual_block<B>(47, 3, 2, {0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 47}, false));
  checks.push_back(detail::residual_block<B>(2, 6, 3, {0, 2}, false, {9, 7}));
  checks.push_back(detail::residual_block<B>(3, 16, 3, {0, 3}, false, {9, 9}));
  checks.push_back(detail::residual_block<B>(1, 16, 3, {}, false, {19, 19}));
  checks.push_back(detail::tower<B>(2, 16, 16, 1, false, {9, 5}));
  checks.push_back(detail::tower<B>(2, 5, 19, 1, true));
  checks.push_back(detail::tower<B>(1, 112, 64, 2, false));
  checks.push_back(detail::tower<B>(27, 16, 16, 1, false));
  checks.push_back(detail::conv_stack<B>({2, 8, 8, 5}, 12, 8, {0, 2}, false, true));
  checks.push_back(detail::conv_stack<B>({2, 8, 8, 70}, 64, 80, {}, false, false));
  checks.push_back(detail::conv_stack<B>({3, 8, 8, 34}, 20, 68, {0, 1, 3}, true, false));
  checks.push_back(detail::transformer_block<B>({0, 32, 33, 51}, 16, 2, 64, true));
  checks.push_back(detail::transformer_block<B>({0, 3, 4, 21}, 21, 2, 9, true));
  checks.push_back(
      detail::transformer_block<B>({0, 32, 64, 96, 128, 160, 192, 224, 256, 281}, 40, 1, 64, false));
  checks.push_back(detail::post_norm_block<B>({4, 16, 32}, 2, 3));
  checks.push_back(detail::post_norm_block<B>({1, 32, 32}, 1, 33));
  checks.push_back(detail::optimizer<B>("SGD", OptimizerOptions::sgd));
  checks.push_back(detail::optimizer<B>("Nesterov", OptimizerOptions::nesterov));
  checks.push_back(detail::optimizer<B>("AdamW", OptimizerOptions::adamw));
  return checks;
}

}  // namespace maniera::check
