// The kernels' vector type for compilers without vector extensions.
#pragma once

#include <array>
#include <cstddef>
#include <functional>

namespace maniera::cpu {

template <class T, std::size_t Lanes>
struct ArrayVector {
  std::array<T, Lanes> values{};

  ArrayVector() = default;
  ArrayVector(T value) { values.fill(value); }

  T& operator[](std::size_t lane) { return values[lane]; }
  T operator[](std::size_t lane) const { return values[lane]; }

  template <class Function>
  static ArrayVector zip(ArrayVector a, const ArrayVector& b, Function function) {
    for (std::size_t lane = 0; lane < Lanes; ++lane) a[lane] = function(a[lane], b[lane]);
    return a;
  }

  friend ArrayVector operator+(ArrayVector a, ArrayVector b) { return zip(a, b, std::plus()); }
  friend ArrayVector operator-(ArrayVector a, ArrayVector b) { return zip(a, b, std::minus()); }
  friend ArrayVector operator*(ArrayVector a, ArrayVector b) { return zip(a, b, std::multiplies()); }
  friend ArrayVector operator/(ArrayVector a, ArrayVector b) { return zip(a, b, std::divides()); }
  friend ArrayVector operator-(ArrayVector a) { return ArrayVector() - a; }
  ArrayVector& operator+=(ArrayVector other) { return *this = *this + other; }
};

}  // namespace maniera::cpu
