// Operations over segments of rows: pooling, position codes and attention.
#pragma once

#include "maniera/backend/ref/loss.hpp"

namespace maniera::ref {

/// y[s, c] = the mean over the rows of segment s of x[row, c]
template <class T>
void run(const op::SegmentMean<T>& f) {
  for (Index s = 0; s < f.segments.count; ++s) {
    for (Index c = 0; c < f.channels; ++c) {
      double sum = 0;
      for (Index row = f.segments.begin(s); row < f.segments.end(s); ++row) sum += f.x[row * f.channels + c];
      f.y[s * f.channels + c] = static_cast<T>(sum / static_cast<double>(f.segments.length(s)));
    }
  }
}

/// dx[row, c] = dy[s, c] / the length of the row's segment s
template <class T>
void run(const op::SegmentMeanBackward<T>& b) {
  const auto& f = b.forward;
  for (Index s = 0; s < f.segments.count; ++s) {
    for (Index row = f.segments.begin(s); row < f.segments.end(s); ++row) {
      for (Index c = 0; c < f.channels; ++c)
        put(b.dx, row * f.channels + c, b.dy[s * f.channels + c] / static_cast<T>(f.segments.length(s)));
    }
  }
}

/// y[row, c] = x[row, c] + table[the row's place in its segment, c]
template <class T>
void run(const op::AddPositions<T>& f) {
  for (Index s = 0; s < f.segments.count; ++s) {
    for (Index place = 0; place < f.segments.length(s); ++place) {
      const Index first = (f.segments.begin(s) + place) * f.channels;
      for (Index c = 0; c < f.channels; ++c)
        f.y[first + c] = f.x[first + c] + f.table[place * f.channels + c];
    }
  }
}

/// dtable[place, c] = sum over the segments of dy[their row in that place, c]
template <class T>
void run(const op::AddPositionsBackward<T>& b) {
  const auto& f = b.forward;
  open(f.places * f.channels, b.dtable);
  for (Index s = 0; s < f.segments.count; ++s) {
    for (Index place = 0; place < f.segments.length(s); ++place) {
      const Index first = (f.segments.begin(s) + place) * f.channels;
      for (Index c = 0; c < f.channels; ++c) add_to(b.dtable, place * f.channels + c, b.dy[first + c]);
    }
  }
}

namespace detail {

enum Part : std::uint8_t { query, key, value };

/// Where a row's query, key or value for one head starts in qkv[rows, 3, heads, head_width].
template <class T>
Index start_of(const op::Attention<T>& f, Index row, Part part, Index head) {
  return ((row * 3 + part) * f.heads + head) * f.head_width;
}

}  // namespace detail

/// For each head, and the rows i and j of one segment:
///   score[i, j]  = query[i] . key[j] / sqrt(head_width)
///   weight[i, :] = softmax(score[i, :])
///   y[i]         = sum over j of weight[i, j] value[j]
template <class T>
void run(const op::Attention<T>& f) {
  const double scale = 1 / std::sqrt(f.head_width);
  for (Index i = 0; i < f.segments.rows; ++i) {
    const Index segment = f.segments.run_of(i);
    const Index first = f.segments.begin(segment), length = f.segments.length(segment);
    for (Index head = 0; head < f.heads; ++head) {
      const auto at = [&](Index row, detail::Part part) { return f.qkv + start_of(f, row, part, head); };
      T* weight = f.weights + (i * f.heads + head) * f.segments.longest;
      for (Index j = 0; j < length; ++j)
        weight[j] =
            static_cast<T>(scale * dot(at(i, detail::query), at(first + j, detail::key), f.head_width));
      softmax(weight, nullptr, length, weight);
      T* y = f.y + (i * f.heads + head) * f.head_width;
      std::fill_n(y, f.head_width, T{0});
      for (Index j = 0; j < length; ++j) {
        for (Index c = 0; c < f.head_width; ++c) y[c] += weight[j] * at(first + j, detail::value)[c];
      }
    }
  }
}

/// dscore[i, j] = weight[i, j] (dy[i] . value[j] - dy[i] . y[i])
/// dquery[i]   += dscore[i, j] key[j] / sqrt(head_width)
/// dkey[j]     += dscore[i, j] query[i] / sqrt(head_width)
/// dvalue[j]   += weight[i, j] dy[i]
template <class T>
void run(const op::AttentionBackward<T>& b) {
  const auto& f = b.forward;
  const double scale = 1 / std::sqrt(f.head_width);
  open(f.segments.rows * 3 * f.heads * f.head_width, b.dqkv);
  for (Index i = 0; i < f.segments.rows; ++i) {
    const Index segment = f.segments.run_of(i);
    const Index first = f.segments.begin(segment), length = f.segments.length(segment);
    for (Index head = 0; head < f.heads; ++head) {
      const T* weight = f.weights + (i * f.heads + head) * f.segments.longest;
      const T* dy = b.dy + (i * f.heads + head) * f.head_width;
      const double dy_y = dot(dy, f.y + (i * f.heads + head) * f.head_width, f.head_width);
      const Index query = start_of(f, i, detail::query, head);
      for (Index j = 0; j < length; ++j) {
        const Index key = start_of(f, first + j, detail::key, head);
        const Index value = start_of(f, first + j, detail::value, head);
        const double dscore = weight[j] * (dot(dy, f.qkv + value, f.head_width) - dy_y);
        for (Index c = 0; c < f.head_width; ++c) {
          add_to(b.dqkv, query + c, scale * dscore * f.qkv[key + c]);
          add_to(b.dqkv, key + c, scale * dscore * f.qkv[query + c]);
          add_to(b.dqkv, value + c, weight[j] * dy[c]);
        }
      }
    }
  }
}

}  // namespace maniera::ref
