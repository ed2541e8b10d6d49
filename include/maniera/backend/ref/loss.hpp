// Reference losses.
#pragma once

#include <limits>
#include <vector>

#include "maniera/backend/ref/norm.hpp"

namespace maniera::ref {

/// Writes the softmax over the allowed classes and returns the logarithm of its denominator.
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

template <class T>
void run(const op::CrossEntropy<T>& f) {
  double loss = 0;
  for (Index row = 0; row < f.rows; ++row) {
    const Index first = row * f.classes;
    const double log_sum = softmax(f.logits + first, f.allowed ? f.allowed + first : nullptr, f.classes,
                                   f.probabilities + first);
    if (f.targets[row] >= 0) loss += log_sum - f.logits[first + f.targets[row]];
  }
  *f.loss = static_cast<T>(f.scale * loss);
}

template <class T>
void run(const op::CrossEntropyBackward<T>& b) {
  const auto& f = b.forward;
  open(f.rows * f.classes, b.dlogits);
  for (Index i = 0; i < f.rows * f.classes; ++i) {
    const Index target = f.targets[i / f.classes];
    if (target >= 0)
      add_to(b.dlogits, i, *b.dloss * f.scale * (f.probabilities[i] - (i % f.classes == target)));
  }
}

/// Calls visit(row, player, the sum that the row is compared with) for each logit.
template <class T, class Visit>
void for_each_centroid(const op::CentroidLogits<T>& f, Visit visit) {
  std::vector<double> sum(f.channels);
  for (Index row = 0; row < f.players * f.games; ++row) {
    for (Index player = 0; player < f.players; ++player) {
      std::fill(sum.begin(), sum.end(), 0);
      for (Index member = player * f.games; member < (player + 1) * f.games; ++member) {
        for (Index c = 0; c < f.channels && member != row; ++c) sum[c] += f.x[member * f.channels + c];
      }
      visit(row, player, sum.data());
    }
  }
}

template <class T>
void run(const op::CentroidLogits<T>& f) {
  for_each_centroid(f, [&](Index row, Index player, const double* sum) {
    const double cosine = dot(f.x + row * f.channels, sum, f.channels) / length_of(sum, f.channels);
    f.y[row * f.players + player] = static_cast<T>(f.affine[0] * cosine + f.affine[1]);
  });
}

template <class T>
void run(const op::CentroidLogitsBackward<T>& b) {
  const auto& f = b.forward;
  open(f.players * f.games * f.channels, b.dx);
  open(2, b.daffine);
  for_each_centroid(f, [&](Index row, Index player, const double* sum) {
    const T* x = f.x + row * f.channels;
    const double length = length_of(sum, f.channels);
    const double cosine = dot(x, sum, f.channels) / length;
    const double dy = b.dy[row * f.players + player];
    add_to(b.daffine, 0, dy * cosine);
    add_to(b.daffine, 1, dy);
    for (Index c = 0; c < f.channels; ++c) {
      add_to(b.dx, row * f.channels + c, dy * f.affine[0] * sum[c] / length);
      const double dsum = dy * f.affine[0] * (x[c] - cosine * sum[c] / length) / length;
      for (Index member = player * f.games; member < (player + 1) * f.games; ++member) {
        if (member != row) add_to(b.dx, member * f.channels + c, dsum);
      }
    }
  });
}

}  // namespace maniera::ref
