// A few neighbouring values in a thread's registers.
#pragma once

#include "simt.cuh"

namespace maniera::cuda {

template <int N>
struct Floats {
  float values[N];

  constexpr float& operator[](int i) { return values[i]; }
  constexpr float operator[](int i) const { return values[i]; }
};

/// {value(0), value(1), ...}.
template <int N, class Value>
__device__ Floats<N> each(Value value) {
  Floats<N> result;
  MANIERA_UNROLLED
  for (int i = 0; i < N; ++i) result[i] = value(i);
  return result;
}

template <int N>
__device__ Floats<N> operator+(const Floats<N>& a, const Floats<N>& b) {
  return each<N>([&](int i) { return a[i] + b[i]; });
}
template <int N>
__device__ void operator+=(Floats<N>& a, const Floats<N>& b) {
  a = a + b;
}
template <int N>
__device__ Floats<N> operator*(const Floats<N>& a, const Floats<N>& b) {
  return each<N>([&](int i) { return a[i] * b[i]; });
}
template <int N>
__device__ Floats<N> operator*(const Floats<N>& a, float factor) {
  return each<N>([&](int i) { return a[i] * factor; });
}

template <int N>
__device__ float total(const Floats<N>& a) {
  float sum = a[0];
  MANIERA_UNROLLED
  for (int i = 1; i < N; ++i) sum += a[i];
  return sum;
}

/// Over the lanes whose numbers differ only in the bits from `Low` up to, but not including, `End`.
template <int Low, int End, int N>
__device__ Floats<N> sum_lanes(Floats<N> own) {
  MANIERA_UNROLLED
  for (int mask = Low; mask < End; mask *= 2)
    own += each<N>([&](int i) { return shuffle_xor(own[i], mask); });
  return own;
}

}  // namespace maniera::cuda
