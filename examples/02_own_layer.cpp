// An operation and a layer of your own, checked against finite differences.
#include <cmath>
#include <iostream>

#include "maniera/autograd/gradient_check.hpp"
#include "maniera/backend/ref.hpp"
#include "maniera/nn/layers.hpp"

using namespace maniera;
// Finite differences need double precision.
using Exact = Ref<double>;

// An operation computes its result, and says how a gradient flows back. `slope_error` plants a mistake.
Var<Exact> softplus(const Var<Exact>& x, double slope_error) {
  const Var<Exact> y = x.tape().result(x.shape(), x);
  for (Index i = 0; i < x.size(); ++i) y.data()[i] = std::log1p(std::exp(x.data()[i]));
  y.on_backward([=](const double* dy) {
    const Gradient<double> dx = x.gradient();
    for (Index i = 0; i < x.size(); ++i) {
      const double slope = 1 / (1 + std::exp(-x.data()[i])) + slope_error;
      dx.data[i] = (dx.add ? dx.data[i] : 0) + slope * dy[i];
    }
  });
  return y;
}

// A layer declares its parameters when it is made, and combines operations. It needs no backward pass.
struct Bottleneck {
  Bottleneck(const Scope<Exact>& scope, Index width, Index hidden)
      : down(scope / "down", width, hidden), up(scope / "up", hidden, width) {}

  Var<Exact> operator()(const Var<Exact>& x) const { return x + up(softplus(down(x), slope_error)); }

  Linear<Exact> down, up;
  double slope_error = 0;
};

int main() {
  Exact device;
  Parameters parameters(device);
  Bottleneck layer({parameters}, 5, 3);
  parameters.initialise(1);

  const auto check = [&] {
    return gradient_error(device, {{4, 5}}, [&](const auto& inputs) { return layer(inputs[0]); });
  };
  std::cout << "difference from finite differences: " << check() << '\n';
  layer.slope_error = 0.01;
  std::cout << "the same with a slope that is off by 0.01: " << check() << '\n';
}
