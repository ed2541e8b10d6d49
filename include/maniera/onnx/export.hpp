// Maia, Maia-3 and the style encoders as ONNX. Each follows its header in models/, layer by layer.
#pragma once

#include <cmath>
#include <string>
#include <utility>

#include "maniera/backend/ref.hpp"
#include "maniera/maia/official.hpp"
#include "maniera/models/maia.hpp"
#include "maniera/models/maia3.hpp"
#include "maniera/models/style.hpp"
#include "maniera/onnx/layers.hpp"

namespace maniera::onnx {

namespace detail {

struct Logits {
  Value policy, value;
};

/// network(Layers) gives one network's logits. A teacher's are added, as a Predictor does.
template <class Network>
Logits with_teachers(Graph& graph, const Weights& model, Network network) {
  Logits logits = network(Layers{graph, model});
  for (const std::string& prefix : persona::teachers_in(model)) {
    const Value theirs = network(Layers{graph, model, prefix}).policy;
    logits.policy =
        graph.add(logits.policy, graph.times(theirs, model.number(prefix + "exponent", -1.0, 1.0)));
  }
  return logits;
}

inline Weights settings_at(const Layers& at) {
  return {at.weights.source, without_prefix(at.weights.metadata, at.prefix), {}};
}

inline Logits maia(const Layers& root, const Value& planes) {
  Graph& graph = root.graph;
  const MaiaConfig c = MaiaConfig::of(settings_at(root));
  const Value x = root.tower(planes, chess::maia_planes, c.channels, c.blocks, c.se_channels);

  Value policy = graph.relu((root / "policy.block").conv_block(x, c.channels, c.channels));
  policy = (root / "policy.logits").conv(policy, c.channels, chess::policy_planes, 3, Bias::yes);
  policy = graph.gather(root.flatten(policy, chess::policy_planes), 1,
                        {chess::policy_locations.begin(), chess::policy_locations.end()});
  if (!root.prefix.empty()) return {policy, {}};

  Value value = graph.relu((root / "value.block").conv_block(x, c.channels, c.value_channels, 1));
  value = (root / "value.hidden")
              .linear(root.flatten(value, c.value_channels), 64 * c.value_channels, c.value_hidden);
  return {policy, (root / "value.logits").linear(graph.relu(value), c.value_hidden, 3)};
}

/// The names and the planes are those of lc0's converter.
inline void add_maia(Graph& graph, const Weights& model) {
  // lc0 gives the fifty-move clock as it is.
  HostTensor scales{{chess::maia_planes, 1, 1}, std::vector<float>(chess::maia_planes, 1)};
  scales.values[chess::maia_rule50_plane] /= chess::maia_rule50_scale;
  const Value input = graph.input("/input/planes", {"batch", chess::maia_planes, 8, 8});
  const Value planes = graph.times(input, graph.floats(scales));
  const Logits logits = with_teachers(graph, model, [&](const Layers& root) { return maia(root, planes); });
  graph.output("/output/policy", logits.policy, {"batch", chess::policy_size});
  graph.output("/output/wdl", graph.softmax(logits.value), {"batch", 3});
}

/// [batch, heads, 64, 64].
inline Value attention_bias(const Layers& codes, const Maia3Config& c, const Value& x,
                            const Value& templates) {
  Graph& graph = codes.graph;
  const Index summary = c.square_summary > 0 ? 64 * c.square_summary : c.channels,
              all = c.heads * c.templates;
  Value y = c.square_summary > 0
                ? graph.reshape((codes / "place").linear(x, c.channels, c.square_summary), {-1, summary})
                : graph.mean(x, {1});
  y = codes.gelu((codes / "hidden").linear(y, summary, c.summary_width));
  y = (codes / "hidden_norm").layer_norm(y, c.summary_width);
  y = (codes / "out_norm").layer_norm(codes.gelu((codes / "out").linear(y, c.summary_width, all)), all);
  return graph.reshape(graph.matmul(graph.reshape(y, {-1, c.heads, c.templates}), templates),
                       {-1, c.heads, 64, 64});
}

/// `shares` is [batch, 2, 2]: for each player, their rating's share of the highest, and the rest.
inline Logits maia3(const Layers& root, const Value& tokens, const Value& shares) {
  Graph& graph = root.graph;
  const Maia3Config c = Maia3Config::of(settings_at(root));
  const Index width = c.channels;
  Value ratings = (root / "stem.rating_vector").linear(shares, 2, c.rating_width, Bias::no);
  ratings = (root / "stem.ratings")
                .linear(graph.reshape(ratings, {-1, 1, 2 * c.rating_width}), 2 * c.rating_width, width);
  Value x = graph.add((root / "stem.pieces").linear(tokens, chess::SquareTokens::features, width, Bias::no),
                      ratings);
  const Value templates = root.parameter("stem.templates", {c.templates, 4096});
  for (Index i = 0; i < c.blocks; ++i) {
    constexpr double epsilon = PostNormBlock<Ref<float>>::epsilon;
    const Layers block = root / "blocks" / i;
    const Value bias = attention_bias(block / "codes", c, x, templates);
    x = graph.add(x, (block / "attention").attention(x, width, c.heads, width / c.heads, Bias::no, bias));
    x = (block / "norm1").rms_norm(x, width, epsilon);
    x = (block / "norm2").rms_norm(graph.add(x, (block / "mlp").mlp(x, width, c.mlp_width)), width, epsilon);
  }
  x = (root / "norm").layer_norm(x, width);

  const Value from = (root / "policy.from").linear(x, width, width, Bias::no);
  const Value to = (root / "policy.to").linear(x, width, width, Bias::no);
  const Value moves = graph.times(graph.matmul(from, graph.transpose(to, {0, 2, 1})), 1 / std::sqrt(width));
  const Value pawn_moves =
      graph.reshape(graph.slice(graph.slice(moves, 1, 48, 56), 2, 56, 64), {-1, 8, 8, 1});
  Value pieces = (root / "policy.promotion").linear(graph.slice(to, 1, 56, 64), width, 4, Bias::no);
  pieces = graph.reshape(graph.times(pieces, std::sqrt(width)), {-1, 1, 8, 4});
  const Value promotions = graph.reshape(graph.add(pawn_moves, pieces), {-1, 256});
  const Value policy = graph.concat({graph.reshape(moves, {-1, 4096}), promotions}, 1);
  if (!root.prefix.empty()) return {policy, {}};

  const Value value = (root / "value.hidden")
                          .linear((root / "value.norm").layer_norm(graph.mean(x, {1}), width), width, width);
  return {policy, (root / "value.logits").linear(graph.relu(value), width, 3)};
}

/// The names, and the order of the value's logits, are those of its authors' export.
inline void add_maia3(Graph& graph, const Weights& model) {
  const RatingScale scale = RatingScale::of(model);
  const Value tokens = graph.input("tokens", {"batch", 64, chess::SquareTokens::features});
  const Value zero = graph.scalar(0), one = graph.scalar(1);
  const auto rating = [&](const char* name, const Value& otherwise) {
    const Value given = graph.reshape(graph.input(name, {"batch"}), {-1, 1, 1});
    return graph.node("Where", {graph.node("Greater", {given, zero}), given, otherwise});
  };
  const Value own = rating("elo_self", graph.scalar(scale.usual));
  Value share = graph.concat({own, rating("elo_oppo", own)}, 1);
  share = graph.times(graph.add(share, graph.scalar(scale.offset)), 1.0 / RatingScale::highest);
  share = graph.node("Clip", {share, zero, one});
  const Value shares = graph.concat({share, graph.node("Sub", {one, share})}, 2);
  const Logits logits =
      with_teachers(graph, model, [&](const Layers& root) { return maia3(root, tokens, shares); });
  graph.output("logits_move", logits.policy, {"batch", chess::Maia3Encoding::moves});
  graph.output("logits_value", graph.gather(logits.value, 1, {2, 1, 0}), {"batch", 3});
}

/// From [moves, 34, 8, 8] to [moves, width].
inline Value move_encoder(const Layers& moves, const StyleConfig& c, const Value& planes) {
  Graph& graph = moves.graph;
  if (c.channels == 0) {
    const std::vector<std::int32_t> inputs = distinct_style_inputs();
    const Value x =
        graph.gather(moves.flatten(planes, chess::style_planes), 1, {inputs.begin(), inputs.end()});
    return graph.relu((moves / "project").linear(x, std::ssize(inputs), c.width));
  }
  Value x = moves.tower(planes, chess::style_planes, c.channels, c.blocks, c.se_channels);
  x = graph.relu((moves / "mix").conv_block(x, c.channels, c.channels));
  x = graph.relu((moves / "features").conv_block(x, c.channels, c.move_channels));
  return c.keep_squares != 0
             ? (moves / "project").linear(moves.flatten(x, c.move_channels), 64 * c.move_channels, c.width)
             : (moves / "project").linear(graph.mean(x, {2, 3}), c.move_channels, c.width);
}

inline void add_style_encoder(Graph& graph, const Weights& model) {
  const StyleConfig c = StyleConfig::of(model);
  const Layers root{graph, model};
  const Value planes = graph.input("/input/planes", {"batch", "moves", chess::style_planes, 8, 8});
  Value x = move_encoder(root / "moves", c, graph.reshape(planes, {-1, chess::style_planes, 8, 8}));
  const Value batch_and_moves = graph.extents(planes, 0, 2);
  x = graph.node("Reshape", {x, graph.concat({batch_and_moves, graph.integers({c.width})}, 0)});
  const Value table = c.learned_positions != 0
                          ? root.parameter("positions.table", {c.window, c.width})
                          : graph.floats({{c.window, c.width}, sinusoids<float>(c.window, c.width)});
  x = graph.add(x, graph.node("Slice", {table, graph.integers({0}), graph.extents(planes, 1, 2)}));
  for (Index i = 0; i < c.layers; ++i) {
    const Layers block = root / "layers" / i;
    const Value normal = (block / "norm1").layer_norm(x, c.width);
    x = graph.add(x, (block / "attention").attention(normal, c.width, c.heads, c.head_width, Bias::yes));
    x = graph.add(x, (block / "mlp").mlp((block / "norm2").layer_norm(x, c.width), c.width, c.mlp_width));
  }
  x = (root / "norm").layer_norm(graph.mean(x, {1}), c.width);
  x = graph.node("Tanh", {(root / "embed").linear(x, c.width, c.embedding)});
  const Value length = graph.node("ReduceL2", {x}, {{"axes", Integers{1}}});
  graph.output("/output/vector", graph.node("Div", {x, length}), {"batch", c.embedding});
}

}  // namespace detail

/// The bytes of a .onnx file. It holds a personal model's teacher, but not its book, search or pace; and an
/// encoder's network, but not its scorers.
inline std::string serialise(const Weights& model) {
  Graph graph;
  const std::string& kind = model.text("kind");
  Metadata properties{{"kind", kind}};
  if (kind == "maia") {
    detail::add_maia(graph, model);
  } else if (is_maia3(model)) {
    detail::add_maia3(graph, model);
  } else {
    require(kind == "style encoder", model.source, " holds a ", in_quotes(kind),
            "; only a Maia, a Maia-3 or a style encoder can be written as ONNX");
    detail::add_style_encoder(graph, model);
    properties.insert({{"window", model.text("window")}, {"stride", model.text("stride")}});
  }
  if (model.metadata.contains("license")) properties["license"] = model.text("license");
  if (is_official_maia(model)) properties["license"] = OfficialMaia::license;
  return graph.model(kind, properties);
}

}  // namespace maniera::onnx
