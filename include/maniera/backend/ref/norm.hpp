// Batch norm, layer norm and unit vectors. The first two have one formula,
//
//   y = gamma n + beta,   where n = (x - mean) / deviation   and   deviation = sqrt(variance + epsilon),
//
// and differ in which elements share a mean and a variance. Since those depend on every x that shares them,
//
//   dx = (dn - mean of dn - n * mean of (dn n)) / deviation,   where dn = dy gamma.
#pragma once

#include "maniera/backend/ref/elementwise.hpp"

namespace maniera::ref {

/// One channel of all the squares of a group of boards shares its statistics.
template <class T>
void run(const op::BatchNorm<T>& f) {
  const Segments groups = f.runs();
  for (Index group = 0; group < groups.count; ++group) {
    const Index first = groups.begin(group) * f.squares, end = groups.end(group) * f.squares;
    for (Index c = 0; c < f.channels; ++c) {
      T& mean = f.mean[group * f.channels + c];
      T& variance = f.variance[group * f.channels + c];
      if (!f.frozen()) {
        const auto count = static_cast<double>(end - first);
        double average = 0, spread = 0;
        for (Index row = first; row < end; ++row) average += f.x[row * f.channels + c] / count;
        for (Index row = first; row < end; ++row)
          spread += std::pow(f.x[row * f.channels + c] - average, 2) / count;
        mean = static_cast<T>(average);
        variance = static_cast<T>(spread);
      }
      const double deviation = std::sqrt(variance + op::norm_epsilon);
      for (Index row = first; row < end; ++row) {
        const Index i = row * f.channels + c;
        const double y = f.gamma[c] * (f.x[i] - mean) / deviation + f.beta[c];
        f.y[i] = static_cast<T>(f.relu ? std::max(y, 0.0) : y);
      }
    }
  }
}

/// Frozen statistics do not depend on x, which leaves dx = dn / deviation.
template <class T>
void run(const op::BatchNormBackward<T>& b) {
  const auto& f = b.forward;
  const Segments groups = f.runs();
  open(f.channels, b.dgamma, b.dbeta);
  for (Index group = 0; group < groups.count; ++group) {
    const Index first = groups.begin(group) * f.squares, end = groups.end(group) * f.squares;
    const auto count = static_cast<double>(end - first);
    for (Index c = 0; c < f.channels; ++c) {
      const double deviation = std::sqrt(f.variance[group * f.channels + c] + op::norm_epsilon);
      const auto n = [&](Index i) { return (f.x[i] - f.mean[group * f.channels + c]) / deviation; };
      const auto dy = [&](Index i) -> double { return f.relu && f.y[i] <= 0 ? 0 : b.dy[i]; };
      double mean_dn = 0, mean_dn_n = 0;
      for (Index row = first; row < end && !f.frozen(); ++row) {
        const Index i = row * f.channels + c;
        mean_dn += dy(i) * f.gamma[c] / count;
        mean_dn_n += dy(i) * f.gamma[c] * n(i) / count;
      }
      for (Index row = first; row < end; ++row) {
        const Index i = row * f.channels + c;
        put(b.dx, i, (dy(i) * f.gamma[c] - mean_dn - n(i) * mean_dn_n) / deviation);
        add_to(b.dgamma, c, dy(i) * n(i));
        add_to(b.dbeta, c, dy(i));
      }
    }
  }
}

namespace detail {

struct RowStatistics {
  double mean = 0, deviation = 0;

  template <class T>
  RowStatistics(const T* x, Index size) {
    double variance = 0;
    for (Index c = 0; c < size; ++c) mean += x[c] / static_cast<double>(size);
    for (Index c = 0; c < size; ++c) variance += std::pow(x[c] - mean, 2) / static_cast<double>(size);
    deviation = std::sqrt(variance + op::norm_epsilon);
  }
};

}  // namespace detail

/// The channels of one row share their statistics.
template <class T>
void run(const op::LayerNorm<T>& f) {
  for (Index row = 0; row < f.rows; ++row) {
    const T* x = f.x + row * f.channels;
    const detail::RowStatistics s(x, f.channels);
    for (Index c = 0; c < f.channels; ++c)
      f.y[row * f.channels + c] = static_cast<T>(f.gamma[c] * (x[c] - s.mean) / s.deviation + f.beta[c]);
  }
}

template <class T>
void run(const op::LayerNormBackward<T>& b) {
  const auto& f = b.forward;
  const auto count = static_cast<double>(f.channels);
  open(f.channels, b.dgamma, b.dbeta);
  for (Index row = 0; row < f.rows; ++row) {
    const T* x = f.x + row * f.channels;
    const T* dy = b.dy + row * f.channels;
    const detail::RowStatistics s(x, f.channels);
    const auto n = [&](Index c) { return (x[c] - s.mean) / s.deviation; };
    double mean_dn = 0, mean_dn_n = 0;
    for (Index c = 0; c < f.channels; ++c) {
      mean_dn += dy[c] * f.gamma[c] / count;
      mean_dn_n += dy[c] * f.gamma[c] * n(c) / count;
    }
    for (Index c = 0; c < f.channels; ++c) {
      put(b.dx, row * f.channels + c, (dy[c] * f.gamma[c] - mean_dn - n(c) * mean_dn_n) / s.deviation);
      add_to(b.dgamma, c, dy[c] * n(c));
      add_to(b.dbeta, c, dy[c]);
    }
  }
}

/// y = x / |x|, row by row
template <class T>
void run(const op::UnitRows<T>& f) {
  for (Index first = 0; first < f.rows * f.channels; first += f.channels) {
    const double length = length_of(f.x + first, f.channels);
    for (Index i = first; i < first + f.channels; ++i) f.y[i] = static_cast<T>(f.x[i] / length);
  }
}

/// dx = (dy - (dy . y) y) / |x|: a step along x changes nothing, so that part of dy is dropped.
template <class T>
void run(const op::UnitRowsBackward<T>& b) {
  const auto& f = b.forward;
  for (Index first = 0; first < f.rows * f.channels; first += f.channels) {
    const double length = length_of(f.x + first, f.channels);
    const double along = dot(b.dy + first, f.y + first, f.channels);
    for (Index i = first; i < first + f.channels; ++i) put(b.dx, i, (b.dy[i] - along * f.y[i]) / length);
  }
}

}  // namespace maniera::ref
