// The tape on a few numbers: y = sigmoid(x . w + b), and its slopes.
//
// Each operation computes its result at once and notes on the tape how to pass a gradient back. backward()
// reads the notes from last to first, which is the chain rule.
#include <iostream>

#include "maniera/autograd/operations.hpp"
#include "maniera/backend/ref.hpp"

using namespace maniera;

int main() {
  Ref<double> device;
  Tape tape(device);
  const auto x = tape.input({1, 2}, {3, -1});
  const auto w = tape.variable({2, 1}, {0.5, 2});
  const auto b = tape.variable({1}, {1});
  const auto y = sigmoid(linear(x, w, b));
  tape.backward(y);

  // The sigmoid's slope is y (1 - y). So that is dy/db, and dy/dw is x times as much.
  std::cout << "y " << y.item() << '\n';
  std::cout << "dy/db " << b.gradient_to_vector()[0] << '\n';
  for (const double slope : w.gradient_to_vector()) std::cout << "dy/dw " << slope << '\n';
}
