// What the reference operations share. They work in double, whatever they store.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "maniera/backend/operations.hpp"

namespace maniera::ref {

/// Readies gradients for add_to(): zeroes those that are to be overwritten.
template <class T, class... Others>
void open(Index size, Gradient<T> gradient, Others... others) {
  if (gradient && !gradient.add) std::fill_n(gradient.data, size, T{0});
  (open(size, others), ...);
}

template <class T>
void add_to(Gradient<T> gradient, Index index, double value) {
  if (gradient) gradient.data[index] += static_cast<T>(value);
}

/// For an element that gets one value only.
template <class T>
void put(Gradient<T> gradient, Index index, double value) {
  if (gradient) gradient.data[index] = static_cast<T>(gradient.add ? gradient.data[index] + value : value);
}

inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

struct ValueAndSlope {
  double value;
  double slope;
};

template <class T, class U>
double dot(const T* a, const U* b, Index size) {
  double sum = 0;
  for (Index i = 0; i < size; ++i) sum += static_cast<double>(a[i]) * b[i];
  return sum;
}

template <class T>
double length_of(const T* x, Index size) {
  return std::sqrt(dot(x, x, size) + op::length_epsilon);
}

/// p[c] = exp(logits[c]) / sum over k of exp(logits[k]), over the allowed classes. Taking the largest logit
/// from all changes nothing, and keeps exp from overflowing. It returns the logarithm of the denominator.
template <class T>
double softmax(const T* logits, const std::uint8_t* allowed, Index classes, T* probabilities) {
  constexpr double excluded = -std::numeric_limits<double>::infinity();
  const auto logit = [&](Index c) -> double { return allowed && allowed[c] == 0 ? excluded : logits[c]; };
  double largest = excluded;
  for (Index c = 0; c < classes; ++c) largest = std::max(largest, logit(c));
  double sum = 0;
  for (Index c = 0; c < classes; ++c) sum += std::exp(logit(c) - largest);
  for (Index c = 0; c < classes; ++c) probabilities[c] = static_cast<T>(std::exp(logit(c) - largest) / sum);
  return largest + std::log(sum);
}

}  // namespace maniera::ref
