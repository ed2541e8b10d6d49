// The reference back end against finite differences and PyTorch.
#include "maniera/autograd/gradient_check.hpp"
#include "support/pytorch.hpp"

TEST_CASE("every gradient matches finite differences in double") {
  Ref<double> device;
  for (const auto& c : check::operation_cases<Ref<double>>()) {
    if (c.is_large()) continue;
    INFO(c.name << " on " << c.shapes[0]);
    CHECK(gradient_error(device, c.shapes, c.apply) < 1e-6);
  }
}

TEST_CASE("the gradient check notices a wrong derivative") {
  Ref<double> device;
  CHECK(gradient_error(device, {{3, 2}}, [](const auto& x) { return scale_gradient(x[0], 1.01); }) > 1e-3);
}

TEST_CASE("ref agrees with PyTorch, also on what it refuses") {
  Ref<double> device;
  check_against_pytorch(device, 1e-6);
}
