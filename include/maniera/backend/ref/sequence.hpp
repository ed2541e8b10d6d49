// Reference operations over segments of rows.
#pragma once

#include <vector>

#include "maniera/backend/ref/loss.hpp"

namespace maniera::ref {

/// Calls visit(segment, element's index, its index from the segment's start) for each element.
template <class Visit>
void for_each_element(const Segments& segments, Index channels, Visit visit) {
  for (Index s = 0; s < segments.count; ++s) {
    for (Index i = 0; i < segments.length(s) * channels; ++i) visit(s, segments.begin(s) * channels + i, i);
  }
}

template <class T>
void run(const op::SegmentMean<T>& f) {
  std::fill_n(f.y, f.segments.count * f.channels, T{0});
  for_each_element(f.segments, f.channels, [&](Index s, Index i, Index) {
    f.y[s * f.channels + i % f.channels] += f.x[i] / static_cast<T>(f.segments.length(s));
  });
}

template <class T>
void run(const op::SegmentMeanBackward<T>& b) {
  const auto& f = b.forward;
  open(f.segments.rows * f.channels, b.dx);
  for_each_element(f.segments, f.channels, [&](Index s, Index i, Index) {
    add_to(b.dx, i, b.dy[s * f.channels + i % f.channels] / static_cast<T>(f.segments.length(s)));
  });
}

template <class T>
void run(const op::AddPositions<T>& f) {
  for_each_element(f.segments, f.channels,
                   [&](Index, Index i, Index place) { f.y[i] = f.x[i] + f.table[place]; });
}

template <class T>
void run(const op::AddPositionsBackward<T>& b) {
  const auto& f = b.forward;
  open(f.places * f.channels, b.dtable);
  for_each_element(f.segments, f.channels,
                   [&](Index, Index i, Index place) { add_to(b.dtable, place, b.dy[i]); });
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

template <class T>
void run(const op::Attention<T>& f) {
  const double scale = 1 / std::sqrt(f.head_width);
  for_each_row(f, [&](const AttentionRow& row) {
    T* weights = f.weights + row.weights;
    for (Index j = 0; j < row.length; ++j) {
      weights[j] = static_cast<T>(scale * dot(f.qkv + row.query, f.qkv + row.key(j), f.head_width));
    }
    softmax(weights, nullptr, row.length, weights);
    for (Index c = 0; c < f.head_width; ++c) {
      f.y[row.output + c] = 0;
      for (Index j = 0; j < row.length; ++j) f.y[row.output + c] += weights[j] * f.qkv[row.value(j) + c];
    }
  });
}

template <class T>
void run(const op::AttentionBackward<T>& b) {
  const auto& f = b.forward;
  const double scale = 1 / std::sqrt(f.head_width);
  open(f.segments.rows * 3 * f.heads * f.head_width, b.dqkv);
  for_each_row(f, [&](const AttentionRow& row) {
    const T* dy = b.dy + row.output;
    const double mean_dweight = dot(dy, f.y + row.output, f.head_width);
    for (Index j = 0; j < row.length; ++j) {
      const double weight = f.weights[row.weights + j];
      const double dscore = scale * weight * (dot(dy, f.qkv + row.value(j), f.head_width) - mean_dweight);
      for (Index c = 0; c < f.head_width; ++c) {
        add_to(b.dqkv, row.query + c, dscore * f.qkv[row.key(j) + c]);
        add_to(b.dqkv, row.key(j) + c, dscore * f.qkv[row.query + c]);
        add_to(b.dqkv, row.value(j) + c, weight * dy[c]);
      }
    }
  });
}

}  // namespace maniera::ref
