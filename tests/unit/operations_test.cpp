#include <numbers>
#include <numeric>

#include "support/cpus.hpp"
#include "support/pytorch.hpp"

namespace {

using Exact = Ref<double>;

}  // namespace

TEST_CASE("cpu matches ref, and gives the same bits twice") {
  const check::Comparison compare;
  for_each_cpu([&](Cpu& device) {
    const std::vector<check::Finding> again = compare(device);
    for (std::size_t i = 0; const check::Finding& finding : compare(device)) {
      INFO(finding.name);
      CHECK(finding.error < 2e-5);
      CHECK((finding.results == again[i++].results));
    }
  });
}

TEST_CASE("planes expand square by square, channels last") {
  const auto test = [](auto& device) {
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
  test(exact);
  for_each_cpu(test);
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

TEST_CASE("cpu agrees with PyTorch, also on what it refuses") {
  for_each_cpu([](Cpu& device) { check_against_pytorch(device, 2e-5); });
}

TEST_CASE("the vectorised functions follow the C library over all of float's normal range") {
  std::vector<float> values{0, -0.F, INFINITY, -INFINITY, NAN, 2e-38F, 1, 88.7F, 89, -87, -100, -200};
  for (Random random(0); values.size() < 4000;)
    values.push_back(
        std::ldexp(static_cast<float>(random.normal()), static_cast<int>(random.below(230)) - 105));
  for (Random random(1); values.size() < 6000;) values.push_back(static_cast<float>(20 * random.normal()));
  for_each_cpu([&](Cpu& device) {
    Tape tape(device);
    const Var<Cpu> x = tape.input({std::ssize(values)}, values);
    const auto first_wrong = [&](const Var<Cpu>& y, double (*function)(double)) {
      for (Index i = 0; i < y.size(); ++i) {
        const float actual = y.data()[i], expected = static_cast<float>(function(values[i]));
        const bool is_near = std::abs(actual - expected) <= 1e-6F * std::abs(expected) + 1e-37F;
        if (std::isnan(expected) ? !std::isnan(actual)
                                 : actual != expected && (std::isinf(expected) || !is_near))
          return concat(values[i], " gives ", actual, ", not ", expected);
      }
      return std::string("none");
    };
    CHECK(first_wrong(exp(x), [](double v) { return std::exp(v); }) == "none");
    CHECK(first_wrong(log(x), [](double v) { return std::log(v); }) == "none");
    CHECK(first_wrong(sqrt(x), [](double v) { return std::sqrt(v); }) == "none");
    CHECK(first_wrong(log_sigmoid(x), [](double v) {
            return v < 0 ? v - std::log1p(std::exp(v)) : -std::log1p(std::exp(-v));
          }) == "none");
  });
}

TEST_CASE("a logit of minus infinity masks its class, and a NaN is not hidden") {
  const auto test = [](auto& device) {
    Tape tape(device);
    const auto logits = tape.variable({1, 3}, {0, -INFINITY, 0});
    const auto loss = cross_entropy(logits, tape.input({1, 3}, {1, 0, 0}));
    tape.backward(loss);
    CHECK(softmax(logits).to_vector()[1] == 0);
    CHECK(std::abs(loss.item() - std::numbers::ln2) < 1e-6);
    CHECK(mismatch(logits.gradient_to_vector(), std::vector{-0.5, 0.0, 0.5}) < 1e-6);
    const auto diverged = tape.input({3}, {1, NAN, 2});
    CHECK((std::isnan(max(diverged).item()) && std::isnan(softmax(diverged).to_vector()[0])));
    check_query_without_keys(device);
  };
  Exact exact;
  test(exact);
  for_each_cpu(test);
}

TEST_CASE("dropout drops its share, keeps the mean, and follows its seed") {
  Cpu device(2);
  Tape tape(device), inference(device, Gradients::off);
  const std::vector<float> ones(40'000, 1);
  const Var<Cpu> x = tape.input({40'000}, ones), y = dropout(x, 0.25, 1);
  CHECK(std::abs(std::ranges::count(y.to_vector(), 0) - 10'000) < 300);
  CHECK(std::abs(mean(y).item() - 1) < 0.01);
  CHECK((dropout(x, 0.25, 1).to_vector() == y.to_vector()));
  CHECK(std::abs(mean(y * dropout(x, 0.25, 2)).item() - 1) < 0.02);
  CHECK((dropout(inference.input({40'000}, ones), 0.25, 1).to_vector() == ones));
}

TEST_CASE("a sum too large for the caches is whole") {
  std::vector<float> values((1 << 22) + 5);
  std::iota(values.begin(), values.end(), 0.F);
  for_each_cpu([&](Cpu& device) {
    Tape tape(device);
    const Var<Cpu> x = tape.constant({values.data(), {std::ssize(values)}});
    const float* y = (x + x).data();
    CHECK(std::equal(values.data(), values.data() + values.size(), y,
                     [](float v, float sum) { return sum == 2 * v; }));
  });
}

TEST_CASE("many short rows, and a vector times a wide matrix, match ref") {
  const auto results = [](auto& device) {
    Tape tape(device);
    const auto random = [&](const Shape& shape) {
      std::vector<ScalarOf<std::remove_reference_t<decltype(device)>>> values(shape.size());
      for (Random dice(shape.size()); auto& value : values) value = static_cast<float>(dice.normal());
      return tape.variable(shape, values);
    };
    const auto rows = random({2, 301, 3}), row = random({3}), column = random({301, 1});
    const auto vectors = random({2, 1, 19}), matrices = random({2, 19, 2101});
    const auto y = (rows - row) * column + row * column, product = matmul(vectors, matrices);
    tape.backward(sum(y * y) + sum(product * product) + sum(matmul(transpose(matrices), transpose(vectors))));
    return std::array{y.to_vector(),
                      product.to_vector(),
                      rows.gradient_to_vector(),
                      row.gradient_to_vector(),
                      column.gradient_to_vector(),
                      vectors.gradient_to_vector()};
  };
  Exact exact;
  const auto expected = results(exact);
  for_each_cpu([&](Cpu& device) {
    for (std::size_t i = 0; const auto& actual : results(device))
      CHECK(mismatch(actual, expected[i++]) < 2e-5);
  });
}

TEST_CASE("a sparse linear layer matches ref, from empty rows to full ones") {
  constexpr Index rows = 270, in = 300, out = 147;
  const auto results = [](auto& device) {
    using T = ScalarOf<std::remove_reference_t<decltype(device)>>;
    Tape tape(device);
    std::vector<T> values = normal_values<T>(rows * in, 1);
    for (Index i = 0; i < rows * in; ++i) {
      if (i / in != 1 && (i / in == 0 || i % in == 5 || i % 7 != 0)) values[i] = 0;
    }
    const auto x = tape.input({rows, in}, values);
    x.hints().planes.sets = tape.upload(std::vector<std::uint64_t>{0});
    const auto weight = tape.variable({in, out}, normal_values<T>(in * out, 2));
    const auto y = linear(x, weight, tape.input({out}, normal_values<T>(out, 3))) + linear(x, weight);
    tape.backward(y, tape.upload(normal_values<T>(y.size(), 4)));
    return std::array{y.to_vector(), weight.gradient_to_vector()};
  };
  Exact exact;
  const auto expected = results(exact);
  for_each_cpu([&](Cpu& device) {
    for (std::size_t i = 0; const auto& actual : results(device))
      CHECK(mismatch(actual, expected[i++]) < 2e-5);
  });
}
