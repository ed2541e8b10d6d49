// The general operations against PyTorch's stored answers: see fixtures/make_pytorch_fixtures.py.
#pragma once

#include "support/helpers.hpp"

template <class Number>
std::vector<Number> numbers_in(std::string_view text) {
  std::vector<Number> numbers;
  for (const std::string_view word : split(text)) numbers.push_back(parse_number<Number>(word).value());
  return numbers;
}

inline Shape shape_in(std::string_view text) {
  Shape shape;
  for (const Index extent : numbers_in<Index>(text)) shape.append(extent);
  return shape;
}

template <class T>
std::vector<T> values_of_fixture(Index count, Index salt) {
  std::vector<T> values(count);
  for (Index i = 0; i < count; ++i) values[i] = static_cast<T>((i * 7 + salt * 3) % 5) * T{0.75} - T{1.25};
  return values;
}

template <Backend B>
Var<B> apply_by_name(std::string_view name, const std::vector<Var<B>>& x, std::span<const Index> n) {
  if (name == "add") return x[0] + x[1];
  if (name == "subtract") return x[0] - x[1];
  if (name == "multiply") return x[0] * x[1];
  if (name == "divide") return x[0] / x[1];
  if (name == "matmul") return matmul(x[0], x[1]);
  if (name == "sum") return sum(x[0], n.subspan(1), KeepAxes{n[0] == 1});
  if (name == "mean") return mean(x[0], n.subspan(1), KeepAxes{n[0] == 1});
  if (name == "max") return max(x[0], n.subspan(1), KeepAxes{n[0] == 1});
  if (name == "permute") return permute(x[0], n);
  if (name == "concat") return concat(x, n[0]);
  if (name == "slice") return slice(x[0], n[0], n[1], n[2]);
  if (name == "gather") return gather(x[0], std::vector<std::int32_t>(n.begin() + 1, n.end()), n[0]);
  if (name == "exp") return exp(x[0]);
  if (name == "log") return log(x[0] * x[0]);
  if (name == "sqrt") return sqrt(x[0] * x[0]);
  if (name == "log_sigmoid") return log_sigmoid(static_cast<double>(n[0]) * x[0]);
  if (name == "softmax") return softmax(static_cast<double>(n[0]) * x[0]);
  if (name == "log_softmax") return log_softmax(static_cast<double>(n[0]) * x[0]);
  if (name == "rms_norm") return rms_norm(x[0], x[1], 0.01);
  if (name == "mse") return mse(x[0], x[1]);
  if (name == "cross_entropy") return cross_entropy(x[0], softmax(x[1]));
  require(name == "attention", "no operation is named ", name);
  return attention(x[0], x[1], x[2], {.bias = x[3], .causal = n[0] == 1});
}

template <Backend B>
void check_against_pytorch(B& device, double tolerance) {
  using T = ScalarOf<B>;
  const std::string file = contents(FIXTURES "/pytorch_operations.txt");
  const std::vector<std::string_view> lines = split(file, "\n");
  REQUIRE(lines.size() > 700);
  Tape tape(device);
  for (const std::string_view line : lines) {
    INFO(line.substr(0, 100));
    const std::vector<std::string_view> fields = split(line, "|");
    tape.reset();
    std::vector<Var<B>> x;
    for (const std::string_view extents : split(fields[2], ";")) {
      const Shape shape = shape_in(extents);
      x.push_back(tape.variable(shape, values_of_fixture<T>(shape.size(), std::ssize(x))));
    }
    Var<B> y;
    const std::optional<Error> error =
        catch_error([&] { y = apply_by_name(split(fields[0])[0], x, numbers_in<Index>(fields[1])); });
    INFO((error ? error->what() : ""));
    REQUIRE((error && error->kind == ErrorKind::misuse) == (fields[3] == " refused"));
    if (fields[3] == " refused") continue;
    CHECK(y.shape() == shape_in(fields[3]));
    CHECK(mismatch(y.to_vector(), numbers_in<double>(fields[4])) < tolerance);
    tape.backward(y, tape.upload(values_of_fixture<T>(y.size(), 9)));
    for (std::size_t i = 0; i < x.size(); ++i)
      CHECK(mismatch(x[i].gradient_to_vector(), numbers_in<double>(fields[5 + i])) < tolerance);
  }
}

/// Left padding: the first query's one key is hidden. PyTorch gives the same.
template <Backend B>
void check_query_without_keys(B& device) {
  Tape tape(device);
  const Var<B> x = tape.variable({2, 1}, {1, 2});
  const Var<B> y = attention(x, x, x, {.bias = tape.input({2}, {-INFINITY, 0}), .causal = true});
  tape.backward(sum(y));
  CHECK(mismatch(y.to_vector(), std::vector{0.0, 2.0}) < 1e-6);
  CHECK(mismatch(x.gradient_to_vector(), std::vector{0.0, 1.0}) < 1e-6);
}
