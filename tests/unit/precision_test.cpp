#include "maniera/backend/in_fp32.hpp"
#include "maniera/check/compare.hpp"
#include "support/cpus.hpp"

namespace {

using cpu::Precision;
constexpr std::array rounded_precisions{Precision::bf16, Precision::int16, Precision::int8};

/// The length of the difference over that of `expected`.
double relative_error(const std::vector<double>& actual, const std::vector<double>& expected) {
  double difference = 0, length = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    difference += std::pow(actual.at(i) - expected[i], 2);
    length += std::pow(expected[i], 2);
  }
  return std::sqrt(difference / length);
}

/// A convolution, or with a weight of two axes a dense layer. An empty `dy` means inference.
struct Layer {
  Shape input, weight;
  std::vector<float> x = normal_values<float>(input.size(), 1), w = normal_values<float>(weight.size(), 2);
  std::vector<float> dy = normal_values<float>(input.rows() * weight.channels(), 3);
  op::Wanted wanted{};

  /// The output, then the gradients of x, the weight and a bias of zeros.
  template <Backend B>
  check::Results on(B& device) const {
    const auto own = [](const std::vector<float>& values) {
      return std::vector<ScalarOf<B>>(values.begin(), values.end());
    };
    Tape tape(device, dy.empty() ? Gradients::off : Gradients::on);
    const std::array inputs{tape.variable(input, own(x)), tape.variable(weight, own(w)),
                            tape.variable({weight.channels()}, std::vector<ScalarOf<B>>(weight.channels()))};
    inputs[1].hints().version = ++detail::last_weight_version;
    const Var<B> y = weight.rank() == 2 ? linear(inputs[0], inputs[1], inputs[2])
                                        : conv(inputs[0], inputs[1], inputs[2], wanted);
    check::Results results;
    check::detail::append(results, tape, y.data(), y.size());
    if (dy.empty()) return results;
    tape.backward(y, tape.upload(own(dy)));
    for (const Var<B>& one : inputs) check::detail::append(results, tape, one.gradient().data, one.size());
    return results;
  }

  /// It is near `ref`, yet rounded wherever the precision says so.
  void check_against_ref(bool is_random = true) const {
    Ref<double> exact;
    const check::Results expected = on(exact);
    for_each_cpu([&](Cpu& device) {
      for (const Precision precision : rounded_precisions) {
        if (precision == Precision::int8 && !dy.empty()) continue;
        device.set_precision(precision);
        const check::Results actual = on(device);
        for (std::size_t i = 0; i < std::min<std::size_t>(expected.size(), 3); ++i) {
          INFO(cpu::name(precision) << ", result " << i << " on " << concat(input));
          const double error = relative_error(actual[i], expected[i]);
          const bool is_coarse = precision == Precision::int8 || (precision == Precision::bf16 && i > 0);
          CHECK(error < (weight.rank() == 2 ? 0.004 : is_coarse ? 0.04 : 0.012) * (is_random ? 1 : 3));
          if (is_random) CHECK(error > 2e-5);
        }
      }
    });
  }
};

}  // namespace

TEST_CASE("every precision passes the checks, and gives the same bits twice") {
  const check::Comparison compare;
  Cpu device(3);
  for (const Precision precision : {Precision::bf16, Precision::int8}) {
    device.set_precision(precision);
    const std::vector<check::Finding> again = compare(device, precision);
    for (std::size_t i = 0; const check::Finding& finding : compare(device, precision)) {
      INFO(device.name() << ": " << finding.name << " is off by " << finding.error);
      CHECK(finding.passed());
      CHECK((finding.results == again[i++].results));
    }
  }
}

TEST_CASE("rounded convolutions stay near ref on boards of any size") {
  Random random(0);
  const auto up_to = [&](Index most) { return 1 + random.below(most); };
  for (int round = 0; round < 6; ++round) {
    const Index in = 16 * up_to(3), out = 16 * up_to(round == 0 ? 1 : 5);
    Layer layer{round == 0 ? Shape{19, 8, 8, in} : Shape{up_to(3), 2 + up_to(9), 2 + up_to(9), in},
                {3, 3, in, out}};
    layer.check_against_ref();
    layer.dy.clear();
    layer.check_against_ref();
  }
}

TEST_CASE("rounded dense layers stay near ref across the blocks' edges") {
  Layer{{37, 531}, {531, 35}}.check_against_ref();
  Layer{{33, 101}, {101, 275}}.check_against_ref();
  Layer{{523, 40}, {40, 33}}.check_against_ref();
}

TEST_CASE("no integer sum overflows, whatever the signs and sizes") {
  // Each makes some point, or some sum, as large as it can be.
  const std::array<std::array<float, 4>, 4> lines{{{1, 1, 1, 1}, {1, -1, 1, -1}, {0, 0, 0, 1}, {1, 2, 4, 8}}};
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const float size = std::array{1.F, 1e-9F, 1e9F, 1.F}[i];
    for (Layer layer : {Layer{{16, 8, 8, 16}, {3, 3, 16, 16}}, Layer{{64, 512}, {512, 32}}}) {
      const bool is_dense = layer.weight.rank() == 2;
      for (std::vector<float>* values : {&layer.x, &layer.dy}) {
        for (std::size_t at = 0; at < values->size(); ++at)
          (*values)[at] =
              size * lines[i][at / (is_dense ? 512 : 16) % 4] * (is_dense ? 1 : lines[i][at / 128 % 4]);
      }
      std::ranges::fill(layer.w, 1.F);
      if (is_dense) layer.dy = std::vector(layer.x.begin(), layer.x.begin() + std::ssize(layer.dy));
      if (is_dense && i == 1) continue;  // Its weight's gradient is zero.
      layer.check_against_ref(false);
    }
  }
}

TEST_CASE("rounding hides no NaN or infinity, and keeps zeros") {
  const auto is_finite = [](const std::vector<double>& values) {
    return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
  };
  for_each_cpu([&](Cpu& device) {
    for (const Precision precision : rounded_precisions) {
      device.set_precision(precision);
      for (Layer layer : {Layer{{1, 8, 8, 16}, {3, 3, 16, 16}}, Layer{{32, 32}, {32, 32}}}) {
        INFO(cpu::name(precision) << " on " << concat(layer.input));
        layer.dy[7] = NAN;
        const check::Results results = layer.on(device);
        CHECK((is_finite(results[0]) && !is_finite(results[1]) && !is_finite(results[2])));
        layer.dy.clear();
        for (float* value : {&layer.x[40], &layer.w[40]}) {
          for (const float bad :
               {NAN, INFINITY, std::bit_cast<float>(0x7fffffff), std::bit_cast<float>(0xffffffff)}) {
            *value = bad;
            CHECK(!is_finite(layer.on(device)[0]));
          }
          *value = 0;
        }
        std::ranges::fill(layer.x, 0.F);
        CHECK(std::ranges::count(layer.on(device)[0], 0) == layer.input.rows() * layer.weight.channels());
      }
    }
  });
}

TEST_CASE("a first layer is not rounded, so a raw rating does not drown the other inputs") {
  for (Layer layer : {Layer{{1, 9, 9, 16}, {3, 3, 16, 16}}, Layer{{1, 9, 9, 32}, {1, 1, 32, 32}},
                      Layer{{32, 32}, {32, 32}}}) {
    const Index in = layer.input.channels(), out = layer.weight.channels();
    for (Index i = 0; i < layer.input.size(); i += in) layer.x[i] = 1500;
    for (Index i = 0; i < layer.weight.size(); ++i) layer.w[i] /= i / out % in == 0 ? 1500 : 1;
    const auto result = [&](Cpu& device) {
      Tape tape(device, Gradients::off);
      const Var<Cpu> x = relu(tape.input(layer.input, layer.x)),
                     weight = tape.variable(layer.weight, layer.w);
      weight.hints().version = ++detail::last_weight_version;
      return (layer.weight.rank() == 2 ? linear(x, weight) : conv(x, weight)).to_vector();
    };
    Cpu exact;
    for (const Precision precision : rounded_precisions) {
      Cpu device(1, precision);
      CHECK(result(device) == result(exact));
    }
  }
}

TEST_CASE("int8 reaches the blocks of a tower with any number of planes") {
  for (const Index planes : {16, 17}) {
    const auto tower = check::detail::tower<Cpu>(2, planes, 16, 1, true, {9, 9});
    Cpu exact, in_int8(1, Precision::int8), in_int16(1, Precision::int16);
    const auto error = [&](Cpu& device) { return relative_error(tower.run(device)[1], tower.run(exact)[1]); };
    CHECK((error(in_int8) != error(in_int16) && error(in_int8) < 0.04 && error(in_int16) > 0));
  }
}

TEST_CASE("wanted outputs and their gradients are those of the whole convolution") {
  Layer layer{{3, 5, 7, 32}, {3, 3, 32, 16}};
  constexpr std::int32_t size = 5 * 7 * 16;
  std::vector<std::int32_t> starts{0}, places;
  std::vector<double> is_wanted(layer.dy.size());
  for (std::int32_t i = 0; i < 3 * size; ++i) {
    is_wanted[i] = i / size != 1 && i % 13 == 0 ? 1 : 0;
    if (is_wanted[i] > 0) places.push_back(i % size);
    layer.dy[i] *= static_cast<float>(is_wanted[i]);
    if (i % size == size - 1) starts.push_back(static_cast<std::int32_t>(places.size()));
  }
  Ref<double> exact;
  check::Results expected = layer.on(exact);
  std::ranges::transform(expected[0], is_wanted, expected[0].begin(), std::multiplies());
  layer.wanted = {starts.data(), places.data()};
  for_each_cpu([&](Cpu& device) {
    for (std::size_t i = 0; const std::vector<double>& actual : layer.on(device))
      CHECK(relative_error(actual, expected[i++]) < 1e-5);
  });
  places[0] = size;
  CHECK_THROWS_AS(layer.on(exact), Error);
}

TEST_CASE("auto takes no twin that is slower than fp32, and InFp32 puts the precision back") {
  for_each_cpu([](Cpu& device) {
    device.set_precision(Precision::automatic);
    const cpu::Formats formats = device.formats();
    for (const cpu::Format format : {formats.dense, formats.forward, formats.backward, formats.inference})
      CHECK((cpu::has_dot_product(device.isa(), format) ||
             (format == cpu::Format::int16 && device.isa() != cpu::Isa::portable)));
    {
      const InFp32 exact(device);
      CHECK(device.formats().inference == cpu::Format::fp32);
    }
    CHECK(device.precision() == Precision::automatic);
    CHECK(device.name().find("auto") == std::string::npos);
  });
}
