// Cross-entropy, and the logits of GE2E.
#pragma once

#include <vector>

#include "maniera/backend/ref/norm.hpp"

namespace maniera::ref {

/// loss = scale * sum over rows of -log p[row, target],   where p = softmax(logits)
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

/// dlogits[row, c] = dloss scale (p[row, c] - 1 if c is the target, else p[row, c])
template <class T>
void run(const op::CrossEntropyBackward<T>& b) {
  const auto& f = b.forward;
  open(f.rows * f.classes, b.dlogits);
  for (Index row = 0; row < f.rows; ++row) {
    if (f.targets[row] < 0) continue;
    for (Index c = 0; c < f.classes; ++c) {
      const Index i = row * f.classes + c;
      add_to(b.dlogits, i, *b.dloss * f.scale * (f.probabilities[i] - (c == f.targets[row] ? 1 : 0)));
    }
  }
}

namespace detail {

/// The sum of a player's vectors. `row` is left out, or a game would be compared with itself.
template <class T>
std::vector<double> centroid(const op::CentroidLogits<T>& f, Index player, Index row) {
  std::vector<double> sum(f.channels);
  for (Index member = player * f.games; member < (player + 1) * f.games; ++member) {
    if (member == row) continue;
    for (Index c = 0; c < f.channels; ++c) sum[c] += f.x[member * f.channels + c];
  }
  return sum;
}

}  // namespace detail

/// y[row, player] = w cosine + b,   where cosine = x[row] . s / |s| for the player's centroid s
template <class T>
void run(const op::CentroidLogits<T>& f) {
  for (Index row = 0; row < f.players * f.games; ++row) {
    for (Index player = 0; player < f.players; ++player) {
      const std::vector<double> s = detail::centroid(f, player, row);
      const double cosine =
          dot(f.x + row * f.channels, s.data(), f.channels) / length_of(s.data(), f.channels);
      f.y[row * f.players + player] = static_cast<T>(f.affine[0] * cosine + f.affine[1]);
    }
  }
}

/// dw += dy cosine    dx[row] += dy w s / |s|
/// db += dy           ds       = dy w (x[row] - cosine s / |s|) / |s|,   which goes to each vector in s
template <class T>
void run(const op::CentroidLogitsBackward<T>& b) {
  const auto& f = b.forward;
  open(f.players * f.games * f.channels, b.dx);
  open(2, b.daffine);
  for (Index row = 0; row < f.players * f.games; ++row) {
    const T* x = f.x + row * f.channels;
    for (Index player = 0; player < f.players; ++player) {
      const std::vector<double> s = detail::centroid(f, player, row);
      const double length = length_of(s.data(), f.channels);
      const double cosine = dot(x, s.data(), f.channels) / length;
      const double dy = b.dy[row * f.players + player];
      add_to(b.daffine, 0, dy * cosine);
      add_to(b.daffine, 1, dy);
      for (Index c = 0; c < f.channels; ++c) {
        add_to(b.dx, row * f.channels + c, dy * f.affine[0] * s[c] / length);
        const double ds = dy * f.affine[0] * (x[c] - cosine * s[c] / length) / length;
        for (Index member = player * f.games; member < (player + 1) * f.games; ++member) {
          if (member != row) add_to(b.dx, member * f.channels + c, ds);
        }
      }
    }
  }
}

}  // namespace maniera::ref
