// One table of cases drives both the finite differences and the comparison of back ends.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "maniera/autograd/sequence.hpp"
#include "maniera/core/random.hpp"

namespace maniera::check {

template <Backend B>
struct OperationCase {
  using Inputs = const std::vector<Var<B>>&;

  std::string name;
  std::vector<Shape> shapes;
  std::function<Var<B>(Inputs)> apply;

  /// Too large to nudge every input; such a case is there to cross the kernels' block sizes.
  [[nodiscard]] bool is_large() const {
    return std::ranges::any_of(shapes, [](const Shape& shape) { return shape.size() > 400; });
  }
};

template <Backend B>
void add_dense_cases(std::vector<OperationCase<B>>& cases) {
  using Inputs = typename OperationCase<B>::Inputs;
  for (const Shape s :
       {Shape{1, 1, 1}, {5, 7, 3}, {13, 17, 19}, {3, 20, 32}, {7, 300, 65}, {109, 33, 270}, {263, 101, 47}}) {
    cases.push_back(
        {"linear", {{s[0], s[1]}, {s[1], s[2]}, {s[2]}}, [](Inputs x) { return linear(x[0], x[1], x[2]); }});
  }
  cases.push_back({"linear without bias", {{2, 3, 5}, {5, 4}}, [](Inputs x) { return linear(x[0], x[1]); }});
  const std::vector<std::pair<Shape, Shape>> convolutions{
      {{2, 3, 5, 3}, {3, 3, 3, 2}},    {{1, 1, 1, 2}, {3, 3, 2, 3}},    {{2, 4, 3, 2}, {1, 1, 2, 5}},
      {{1, 4, 6, 2}, {5, 3, 2, 3}},    {{1, 8, 8, 2}, {3, 3, 2, 2}},    {{15, 8, 8, 17}, {3, 3, 17, 5}},
      {{2, 9, 13, 7}, {3, 3, 7, 67}},  {{1, 8, 8, 64}, {3, 3, 64, 80}}, {{3, 7, 2, 19}, {1, 5, 19, 21}},
      {{5, 8, 8, 33}, {1, 1, 33, 18}}, {{2, 8, 8, 67}, {3, 3, 67, 9}}};
  for (const auto& [input, kernel] : convolutions) {
    cases.push_back({"conv", {input, kernel, {kernel[3]}}, [](Inputs x) { return conv(x[0], x[1], x[2]); }});
  }
  cases.push_back(
      {"conv without bias", {{1, 5, 2, 3}, {3, 3, 3, 4}}, [](Inputs x) { return conv(x[0], x[1]); }});
}

template <Backend B>
void add_board_cases(std::vector<OperationCase<B>>& cases, const Shape& s) {
  using Inputs = typename OperationCase<B>::Inputs;
  using T = ScalarOf<B>;
  const Index channels = s.channels();
  for (const bool then_relu : {false, true}) {
    for (const std::string mode : {"frozen", "whole", "grouped", "ragged"}) {
      cases.push_back({"batch norm, " + mode, {s, {channels}, {channels}}, [=](Inputs x) {
                         Tape<B>& tape = x[0].tape();
                         Segments groups = Segments::uniform(s[0], mode == "whole" ? s[0] : 2);
                         if (mode == "frozen") groups = {};
                         if (mode == "ragged")
                           groups = make_segments(tape, std::vector{0, 1, static_cast<int>(s[0])});
                         std::vector<T> start = normal_values<T>(s[0] * channels, 1);
                         for (T& value : start) value = std::abs(value);
                         return batch_norm(x[0], x[1], x[2], {tape.upload(start), tape.upload(start)}, groups,
                                           then_relu);
                       }});
    }
  }
  cases.push_back(
      {"gated skip", {s, {s[0], 2 * channels}, s}, [](Inputs x) { return gated_skip(x[0], x[1], x[2]); }});
  cases.push_back({"gated skip of itself", {s, {s[0], 2 * channels}}, [](Inputs x) {
                     return gated_skip(x[0], x[1], x[0]);
                   }});
  cases.push_back({"mean over squares", {s}, [](Inputs x) { return mean_over_squares(x[0]); }});
}

template <Backend B>
void add_row_cases(std::vector<OperationCase<B>>& cases, const Shape& s) {
  using Inputs = typename OperationCase<B>::Inputs;
  cases.push_back({"add and scale", {s, s}, [](Inputs x) { return x[0] + -2.5 * x[1] + x[0]; }});
  cases.push_back({"relu", {s}, [](Inputs x) { return relu(x[0]); }});
  cases.push_back({"gelu", {s}, [](Inputs x) { return gelu(3 * x[0]); }});
  cases.push_back({"tanh", {s}, [](Inputs x) { return tanh(3 * x[0]); }});
  cases.push_back({"sigmoid", {s}, [](Inputs x) { return sigmoid(40 * x[0]); }});
  cases.push_back({"gather", {s}, [](Inputs x) { return gather(x[0], std::vector{4, 0, 2, 4}); }});
  cases.push_back({"layer norm", {s, {s[1]}, {s[1]}}, [](Inputs x) { return layer_norm(x[0], x[1], x[2]); }});
  cases.push_back({"unit rows", {s}, [](Inputs x) { return unit_rows(x[0]); }});
  for (const bool masked : {false, true}) {
    cases.push_back({masked ? "masked cross-entropy" : "cross-entropy", {s}, [=](Inputs x) {
                       std::vector<std::int32_t> targets(s[0], -1);
                       std::vector<std::uint8_t> mask(s.size());
                       for (Index i = 0; i < s.size(); ++i) mask[i] = i % 3 == 0;
                       for (Index row = 1; row < s[0]; ++row) {
                         targets[row] = static_cast<std::int32_t>(row * 7 % s[1]);
                         mask[row * s[1] + targets[row]] = 1;
                       }
                       if (!masked) mask.clear();
                       return cross_entropy(5 * x[0], targets, mask);
                     }});
  }
}

template <Backend B>
void add_sequence_cases(std::vector<OperationCase<B>>& cases, const std::vector<std::int32_t>& offsets,
                        Index heads, Index head_width) {
  using Inputs = typename OperationCase<B>::Inputs;
  const Index rows = offsets.back();
  const Index width = heads * head_width;
  const auto segments = [=](Inputs x) { return make_segments(x[0].tape(), offsets); };
  cases.push_back(
      {"attention", {{rows, 3 * width}}, [=](Inputs x) { return attention(x[0], heads, segments(x)); }});
  cases.push_back(
      {"segment mean", {{rows, width}}, [=](Inputs x) { return segment_mean(x[0], segments(x)); }});
  cases.push_back({"add positions", {{rows, width}, {rows, width}}, [=](Inputs x) {
                     return add_positions(x[0], x[1], segments(x));
                   }});
  cases.push_back({"centroid logits", {{heads + 1, rows, width}, {2}}, [](Inputs x) {
                     return centroid_logits(unit_rows(x[0]), x[1]);
                   }});
}

template <Backend B>
std::vector<OperationCase<B>> operation_cases() {
  std::vector<OperationCase<B>> cases;
  add_dense_cases(cases);
  for (const Shape& s : {Shape{5, 2, 3, 3}, Shape{7, 5, 7, 37}}) add_board_cases(cases, s);
  for (const Shape& s : {Shape{3, 5}, Shape{67, 131}}) add_row_cases(cases, s);
  add_sequence_cases(cases, {0, 3, 4, 8}, 2, 3);
  add_sequence_cases(cases, {0, 33, 34, 51, 83}, 3, 21);
  add_sequence_cases(cases, {0, 2, 165}, 1, 2);
  for (const auto examples : {arithmetic_examples<B>, reduce_examples<B>, rearrange_examples<B>,
                              matmul_examples<B>, normalise_examples<B>, attention_examples<B>}) {
    for (const Example<B>& example : examples())
      cases.push_back({example.name, example.shapes, example.apply});
  }
  return cases;
}

}  // namespace maniera::check
