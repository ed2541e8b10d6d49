// An operation of your own on the tape, softplus, checked against finite differences.
#include <cmath>
#include <iostream>

#include "maniera/autograd/gradient_check.hpp"
#include "maniera/backend/ref.hpp"

using maniera::Index;
using Device = maniera::Ref<double>;
using Var = maniera::Var<Device>;

Var softplus(const Var& x) {
  const Var y = x.tape().result(x.shape(), x);
  for (Index i = 0; i < x.size(); ++i) y.data()[i] = std::log1p(std::exp(x.data()[i]));
  y.on_backward([=](const double* dy) {
    const maniera::Gradient<double> dx = x.gradient();
    for (Index i = 0; i < x.size(); ++i)
      dx.data[i] = (dx.add ? dx.data[i] : 0) + dy[i] / (1 + std::exp(-x.data()[i]));
  });
  return y;
}

int main() try {
  Device device;
  const double error = gradient_error(device, {{4, 3}, {3, 5}}, [](const std::vector<Var>& in) {
    return softplus(linear(softplus(in[0]) + in[0], in[1]));
  });
  std::cout << "largest difference from finite differences: " << error << '\n';
  return error < 1e-6 ? 0 : 1;
} catch (const maniera::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
