// Helpers that release 0.1 had, for programs that use them. The library does not.
#pragma once

#include <vector>

#include "maniera/backend/ref/common.hpp"

namespace maniera::ref {

/// Calls visit(y's index, x's index, weight's index) for every product.
template <class Visit>
void for_each_product(const op::ConvShape& s, Visit visit) {
  for (Index square = 0; square < s.squares(); ++square) {
    for (Index tap = 0; tap < s.taps(); ++tap) {
      const Index source = s.source(square, tap);
      if (source < 0) continue;
      for (Index in = 0; in < s.in; ++in) {
        for (Index out = 0; out < s.out; ++out) {
          visit(square * s.out + out, source * s.in + in, (tap * s.in + in) * s.out + out);
        }
      }
    }
  }
}

/// A linear layer is a 1x1 convolution on 1x1 boards.
template <class T>
op::Conv<T> as_conv(const op::Linear<T>& f) {
  return {{f.rows, 1, 1, f.in, f.out, 1, 1}, f.x, f.weight, f.bias, f.y};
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

/// Calls visit(segment, element's index, its index from the segment's start) for each element.
template <class Visit>
void for_each_element(const Segments& segments, Index channels, Visit visit) {
  for (Index s = 0; s < segments.count; ++s) {
    for (Index i = 0; i < segments.length(s) * channels; ++i) visit(s, segments.begin(s) * channels + i, i);
  }
}

/// One row of one head: where its query, output and weights start, and the keys and values it sees.
struct AttentionRow {
  Index query, output, weights, first_key, width, length;

  [[nodiscard]] Index key(Index j) const { return first_key + j * 3 * width; }
  [[nodiscard]] Index value(Index j) const { return key(j) + width; }
};

template <class T, class Visit>
void for_each_row(const op::Attention<T>& f, Visit visit) {
  const Index width = f.heads * f.head_width;
  for_each_element(f.segments, f.heads, [&](Index s, Index row_and_head, Index) {
    const Index row = row_and_head / f.heads;
    const Index column = row_and_head % f.heads * f.head_width;
    visit(AttentionRow{row * 3 * width + column, row * width + column, row_and_head * f.segments.longest,
                       (f.segments.begin(s) * 3 + 1) * width + column, width, f.segments.length(s)});
  });
}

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

}  // namespace maniera::ref
