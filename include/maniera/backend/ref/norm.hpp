// Reference normalisations. Batch norm and layer norm differ only in which elements share statistics.
#pragma once

#include "maniera/backend/ref/elementwise.hpp"

namespace maniera::ref {

/// The indices first, first + stride, ... before `last`.
struct Slice {
  Index first, last, stride;

  template <class Term>
  [[nodiscard]] double mean(Term term) const {
    double sum = 0;
    for (Index i = first; i < last; i += stride) sum += term(i);
    return sum / static_cast<double>(ceil_div(last - first, stride));
  }
};

struct Moments {
  double mean, variance;

  [[nodiscard]] double deviation() const { return std::sqrt(variance + op::norm_epsilon); }
  [[nodiscard]] double normalise(double x) const { return (x - mean) / deviation(); }
};

template <class T>
Moments moments_of(const T* x, Slice slice) {
  const double mean = slice.mean([&](Index i) { return x[i]; });
  return {mean, slice.mean([&](Index i) { return (x[i] - mean) * (x[i] - mean); })};
}

/// Backward through y = gamma normalise(x) + beta. Unless `frozen`, the moments are the slice's own, which
/// takes from dx its mean and its component along the normalised x.
template <class Backward, class Upstream>
void normalise_backward(const Backward& b, Slice slice, Moments moments, bool frozen, Upstream dy) {
  const auto& f = b.forward;
  const auto normalised = [&](Index i) { return moments.normalise(f.x[i]); };
  const auto dnormalised = [&](Index i) { return dy(i) * f.gamma[i % f.channels]; };
  const double offset = frozen ? 0 : slice.mean(dnormalised);
  const double along = frozen ? 0 : slice.mean([&](Index i) { return dnormalised(i) * normalised(i); });
  for (Index i = slice.first; i < slice.last; i += slice.stride) {
    add_to(b.dx, i, (dnormalised(i) - offset - along * normalised(i)) / moments.deviation());
    add_to(b.dgamma, i % f.channels, dy(i) * normalised(i));
    add_to(b.dbeta, i % f.channels, dy(i));
  }
}

/// The elements behind entry `statistic` of the [groups, channels] mean and variance.
template <class T>
Slice slice_of(const op::BatchNorm<T>& f, Index statistic) {
  const Index group = statistic / f.channels;
  const Index board_size = f.squares * f.channels;
  return {f.runs().begin(group) * board_size + statistic % f.channels, f.runs().end(group) * board_size,
          f.channels};
}

template <class T>
void run(const op::BatchNorm<T>& f) {
  for (Index statistic = 0; statistic < f.runs().count * f.channels; ++statistic) {
    const Slice slice = slice_of(f, statistic);
    if (!f.frozen()) {
      const Moments measured = moments_of(f.x, slice);
      f.mean[statistic] = static_cast<T>(measured.mean);
      f.variance[statistic] = static_cast<T>(measured.variance);
    }
    const Moments moments{f.mean[statistic], f.variance[statistic]};
    for (Index i = slice.first; i < slice.last; i += slice.stride) {
      const double y = f.gamma[i % f.channels] * moments.normalise(f.x[i]) + f.beta[i % f.channels];
      f.y[i] = static_cast<T>(f.relu ? std::max(y, 0.0) : y);
    }
  }
}

template <class T>
void run(const op::BatchNormBackward<T>& b) {
  const auto& f = b.forward;
  open(f.boards * f.squares * f.channels, b.dx);
  open(f.channels, b.dgamma, b.dbeta);
  for (Index statistic = 0; statistic < f.runs().count * f.channels; ++statistic) {
    normalise_backward(b, slice_of(f, statistic), {f.mean[statistic], f.variance[statistic]}, f.frozen(),
                       [&](Index i) -> double { return f.relu && f.y[i] <= 0 ? 0 : b.dy[i]; });
  }
}

template <class T>
void run(const op::LayerNorm<T>& f) {
  for (Index first = 0; first < f.rows * f.channels; first += f.channels) {
    const Moments moments = moments_of(f.x, {first, first + f.channels, 1});
    for (Index c = 0; c < f.channels; ++c) {
      f.y[first + c] = static_cast<T>(f.gamma[c] * moments.normalise(f.x[first + c]) + f.beta[c]);
    }
  }
}

template <class T>
void run(const op::LayerNormBackward<T>& b) {
  const auto& f = b.forward;
  open(f.rows * f.channels, b.dx);
  open(f.channels, b.dgamma, b.dbeta);
  for (Index first = 0; first < f.rows * f.channels; first += f.channels) {
    const Slice row{first, first + f.channels, 1};
    normalise_backward(b, row, moments_of(f.x, row), false, [&](Index i) -> double { return b.dy[i]; });
  }
}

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

template <class T>
void run(const op::UnitRows<T>& f) {
  for (Index first = 0; first < f.rows * f.channels; first += f.channels) {
    const double length = length_of(f.x + first, f.channels);
    for (Index i = first; i < first + f.channels; ++i) f.y[i] = static_cast<T>(f.x[i] / length);
  }
}

template <class T>
void run(const op::UnitRowsBackward<T>& b) {
  const auto& f = b.forward;
  open(f.rows * f.channels, b.dx);
  for (Index first = 0; first < f.rows * f.channels; first += f.channels) {
    const double length = length_of(f.x + first, f.channels);
    const double along = dot(b.dy + first, f.y + first, f.channels);
    for (Index i = first; i < first + f.channels; ++i) add_to(b.dx, i, (b.dy[i] - along * f.y[i]) / length);
  }
}

}  // namespace maniera::ref
