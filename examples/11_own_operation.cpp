// An operation of your own with its own kernels, without editing the library.
#include <iostream>

#include "maniera/autograd/gradient_check.hpp"
#include "maniera/backend/cpu.hpp"
#include "maniera/backend/ref.hpp"

using namespace maniera;

// An operation is a struct that brings a kernel for each back end. For a GPU, add run_on(Cuda&).
// This one serves both passes: y = x^3 without dy, and the gradient 3 x^2 dy with it.
template <class T>
struct Cube {
  static constexpr const char* name = "Cube";

  Index size;
  const T *x, *dy;
  Gradient<T> out;

  void compute(Index begin, Index end) const {
    for (Index i = begin; i < end; ++i)
      out.data[i] = (out.add ? out.data[i] : 0) + x[i] * x[i] * (dy != nullptr ? 3 * dy[i] : x[i]);
  }
  void run_on(HostBackend&) const { compute(0, size); }
  void run_on(Cpu& cpu) const {
    cpu.pool().split(size, [&](Share share) { compute(share.begin, share.end); });
  }
};

template <Backend B, class T = ScalarOf<B>>
Var<B> cube(const Var<B>& x) {
  const Var<B> y = x.tape().result(x.shape(), x);
  x.tape().run(Cube<T>{x.size(), x.data(), nullptr, {y.data()}});
  y.on_backward([=](const T* dy) { x.tape().run(Cube<T>{x.size(), x.data(), dy, x.gradient()}); });
  return y;
}

int main() {
  Ref<double> exact;
  std::cout << "difference from finite differences: "
            << gradient_error(exact, {{3, 4}}, [](const auto& x) { return cube(x[0]) * x[0]; }) << '\n';

  Cpu cpu(2);
  Tape tape(cpu);
  const Var<Cpu> x = tape.variable({3}, {1, 2, 3});
  tape.backward(sum(cube(x) + x));
  for (const float slope : x.gradient_to_vector()) std::cout << "slope of x^3 + x: " << slope << '\n';
}
