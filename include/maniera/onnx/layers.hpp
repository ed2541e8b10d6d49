// The layers of nn/ as ONNX's operators. Boards are channels-first there: [boards, channels, 8, 8].
#pragma once

#include <cmath>
#include <numbers>
#include <string>

#include "maniera/nn/layers.hpp"
#include "maniera/onnx/graph.hpp"

namespace maniera::onnx {

/// A place among a model's tensors, as a Scope is among parameters. Each layer checks its tensors' shapes.
struct Layers {
  Graph& graph;
  const Weights& weights;
  std::string prefix{};

  Layers operator/(const std::string& name) const { return {graph, weights, prefix + name + '.'}; }
  Layers operator/(Index number) const { return *this / format_number(number); }

  [[nodiscard]] const HostTensor& tensor(const std::string& name, const Shape& shape) const {
    return weights.tensor(prefix + name, shape);
  }
  [[nodiscard]] Value parameter(const std::string& name, const Shape& shape) const {
    return graph.floats(tensor(name, shape), prefix + name);
  }

  [[nodiscard]] Value linear(const Value& x, Index in, Index out, Bias bias = Bias::yes) const {
    const Value product = graph.matmul(x, parameter("weight", {in, out}));
    return bias == Bias::yes ? graph.add(product, parameter("bias", {out})) : product;
  }

  [[nodiscard]] Value conv(const Value& x, Index in, Index out, Index side, Bias bias) const {
    const std::vector<float>& ours = tensor("weight", {side, side, in, out}).values;
    HostTensor filters{{out, in, side, side}, ours};
    for (Index i = 0; i < std::ssize(ours); ++i)
      filters.values[(i % out * in + i / out % in) * side * side + i / (out * in)] = ours[i];
    std::vector<Value> inputs{x, graph.floats(filters, prefix + "weight")};
    if (bias == Bias::yes) inputs.push_back(parameter("bias", {out}));
    return graph.node("Conv", inputs, {{"kernel_shape", Integers(2, side)}, {"pads", Integers(4, side / 2)}});
  }

  /// Without its ReLU.
  [[nodiscard]] Value conv_block(const Value& x, Index in, Index out, Index side = 3) const {
    std::vector<Value> inputs{(*this / "conv").conv(x, in, out, side, Bias::no)};
    for (const char* name : {"norm.gamma", "norm.beta", "norm.mean", "norm.variance"})
      inputs.push_back(parameter(name, {out}));
    return graph.node("BatchNormalization", inputs, {{"epsilon", op::norm_epsilon}});
  }

  [[nodiscard]] Value tower(const Value& planes, Index in, Index channels, Index blocks,
                            Index se_channels) const {
    Value x = graph.relu((*this / "stem").conv_block(planes, in, channels));
    for (Index i = 0; i < blocks; ++i) {
      const Layers block = *this / "blocks" / i;
      Value y = graph.relu((block / "first").conv_block(x, channels, channels));
      y = (block / "second").conv_block(y, channels, channels);
      Value gates = graph.relu((block / "se.squeeze").linear(graph.mean(y, {2, 3}), channels, se_channels));
      gates = graph.reshape((block / "se.excite").linear(gates, se_channels, 2 * channels),
                            {-1, 2 * channels, 1, 1});
      y = graph.times(y, graph.node("Sigmoid", {graph.slice(gates, 1, 0, channels)}));
      x = graph.relu(graph.add(graph.add(y, graph.slice(gates, 1, channels, 2 * channels)), x));
    }
    return x;
  }

  /// [boards, 64 channels], in the order of our own layout.
  [[nodiscard]] Value flatten(const Value& x, Index channels) const {
    return graph.reshape(graph.transpose(x, {0, 2, 3, 1}), {-1, 64 * channels});
  }

  [[nodiscard]] Value layer_norm(const Value& x, Index width) const {
    return graph.node("LayerNormalization", {x, parameter("gamma", {width}), parameter("beta", {width})},
                      {{"epsilon", op::norm_epsilon}});
  }

  [[nodiscard]] Value rms_norm(const Value& x, Index width, double epsilon) const {
    const Value mean_square = graph.mean(graph.times(x, x), {-1}, true);
    const Value unit =
        graph.node("Div", {x, graph.node("Sqrt", {graph.add(mean_square, graph.scalar(epsilon))})});
    return graph.times(unit, parameter("gamma", {width}));
  }

  [[nodiscard]] Value gelu(const Value& x) const {
    const Value erf = graph.node("Erf", {graph.node("Div", {x, graph.scalar(std::numbers::sqrt2)})});
    return graph.times(graph.times(x, graph.add(erf, graph.scalar(1))), 0.5);
  }

  [[nodiscard]] Value mlp(const Value& x, Index width, Index hidden) const {
    return (*this / "down").linear(gelu((*this / "up").linear(x, width, hidden)), hidden, width);
  }

  /// x is [batch, places, width]. `bias` is added to the scores, unless it is empty.
  [[nodiscard]] Value attention(const Value& x, Index width, Index heads, Index head_width, Bias out_bias,
                                const Value& bias = {}) const {
    const Index inner = heads * head_width;
    const Value qkv =
        graph.reshape((*this / "qkv").linear(x, width, 3 * inner, Bias::no), {0, 0, 3 * heads, head_width});
    const auto part = [&](Index i, const Integers& order) {
      return graph.transpose(graph.slice(qkv, 2, i * heads, (i + 1) * heads), order);
    };
    const Value queries = part(0, {0, 2, 1, 3}), keys = part(1, {0, 2, 3, 1}), values = part(2, {0, 2, 1, 3});
    Value scores = graph.times(graph.matmul(queries, keys), 1 / std::sqrt(head_width));
    if (!bias.empty()) scores = graph.add(scores, bias);
    const Value mixed = graph.transpose(graph.matmul(graph.softmax(scores), values), {0, 2, 1, 3});
    return (*this / "out").linear(graph.reshape(mixed, {0, 0, inner}), inner, width, out_bias);
  }
};

}  // namespace maniera::onnx
