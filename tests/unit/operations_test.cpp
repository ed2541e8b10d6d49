#include <numeric>

#include "maniera/autograd/gradient_check.hpp"
#include "maniera/backend/cpu.hpp"
#include "support/helpers.hpp"

namespace {

using Exact = Ref<double>;

template <class Test>
void for_each_cpu(Test test) {
  for (const cpu::Isa isa : cpu::isas_best_first) {
    if (!cpu::is_supported(isa)) {
      WARN("skipped the " << cpu::name(isa) << " kernels: this processor or build lacks them");
      continue;
    }
    for (const int threads : {1, 3}) {
      INFO(cpu::name(isa) << " on " << threads << " threads");
      Cpu device(threads, isa);
      test(device);
    }
  }
}

}  // namespace

TEST_CASE("every gradient matches finite differences in double") {
  Exact device;
  for (const auto& c : check::operation_cases<Exact>()) {
    if (c.is_large()) continue;
    INFO(c.name << " on " << c.shapes[0]);
    CHECK(gradient_error(device, c.shapes, c.apply) < 1e-6);
  }
}

TEST_CASE("the gradient check notices a wrong derivative") {
  Exact device;
  CHECK(gradient_error(device, {{3, 2}}, [](const auto& x) { return scale_gradient(x[0], 1.01); }) > 1e-3);
}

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
