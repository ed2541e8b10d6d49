// Operations over segments of rows. A thread takes whole segments.

inline void run(Context& context, const op::SegmentMean<float>& f) {
  split_items(context, f.segments.count, f.segments.longest * f.channels, [&](Index s) {
    const Index length = f.segments.length(s);
    for_lanes(0, f.channels, [&](auto at) {
      const Vec sum = sum_rows(at, f.x + f.segments.begin(s) * f.channels, length, f.channels);
      at.set(f.y + s * f.channels, sum / static_cast<float>(length));
    });
  });
}

inline void run(Context& context, const op::SegmentMeanBackward<float>& b) {
  const op::SegmentMean<float>& f = b.forward;
  split_items(context, f.segments.count, f.segments.longest * f.channels, [&](Index s) {
    for_lanes(0, f.channels, [=, begin = f.segments.begin(s), end = f.segments.end(s)](auto at) {
      const Vec each = at(b.dy + s * f.channels) / static_cast<float>(end - begin);
      for (Index row = begin; row < end; ++row) at.put(b.dx, row * f.channels, each);
    });
  });
}

inline void run(Context& context, const op::AddPositions<float>& f) {
  split_items(context, f.segments.count, f.segments.longest * f.channels, [&](Index s) {
    const Index i = f.segments.begin(s) * f.channels;
    for_lanes(0, f.segments.length(s) * f.channels,
              [&](auto at) { at.set(f.y + i, at(f.x + i) + at(f.table)); });
  });
}

inline void run(Context& context, const op::AddPositionsBackward<float>& b) {
  const op::AddPositions<float>& f = b.forward;
  split_items(context, f.places, f.segments.count * f.channels, [&](Index place) {
    for_lanes(0, f.channels, [&](auto at) {
      Vec sum{};
      for (Index s = 0; s < f.segments.count; ++s) {
        if (place < f.segments.length(s)) sum += at(b.dy + (f.segments.begin(s) + place) * f.channels);
      }
      at.put(b.dtable, place * f.channels, sum);
    });
  });
}

/// One head of one segment: small matrix products on operands that stay in L1.
struct Head {
  Index length;
  /// Offsets into qkv, y and weights.
  Index query, key, value, output, weights;
  Index qkv_stride, output_stride, weights_stride;
};

/// Calls body(Head, packing room, room for length x length floats) for each.
template <class Body>
void split_heads(Context& context, const op::Attention<float>& f, Body body) {
  const Index width = f.heads * f.head_width;
  const Index longest = f.segments.longest;
  const PerThread room = context.floats_per_thread(packing_floats + longest * longest);
  context.split(f.segments.count * f.heads, longest * f.head_width, [&](Share share) {
    for (Index item = share.begin; item < share.end; ++item) {
      const Index first = f.segments.begin(item / f.heads);
      const Index head = item % f.heads;
      const Index query = first * 3 * width + head * f.head_width;
      body(Head{f.segments.length(item / f.heads), query, query + width, query + 2 * width,
                first * width + head * f.head_width, (first * f.heads + head) * longest, 3 * width, width,
                f.heads * longest},
           room[share.thread], room[share.thread] + packing_floats);
    }
  });
}

inline void run(Context& context, const op::Attention<float>& f) {
  const float scale = 1 / std::sqrt(static_cast<float>(f.head_width));
  split_heads(context, f, [&](const Head& h, float* packing, float*) {
    const Matrix q{f.qkv + h.query, h.qkv_stride}, k{f.qkv + h.key, h.qkv_stride},
        v{f.qkv + h.value, h.qkv_stride};
    float* weights = f.weights + h.weights;
    multiply({h.length, h.length, f.head_width, q, k.transposed(), weights, h.weights_stride}, packing);
    for (Index i = 0; i < h.length; ++i) {
      float* row = weights + i * h.weights_stride;
      for_lanes(0, h.length, [=](auto at) { at.set(row, scale * at(row)); });
      softmax(row, h.length);
    }
    multiply(
        {h.length, f.head_width, h.length, {weights, h.weights_stride}, v, f.y + h.output, h.output_stride},
        packing);
  });
}

/// Leaves the gradient of the products q . k in dscores[length, length].
inline void differentiate_head(const op::AttentionBackward<float>& b, const Head& h, float* dscores,
                               float* packing) {
  const op::Attention<float>& f = b.forward;
  const float scale = 1 / std::sqrt(static_cast<float>(f.head_width));
  const Matrix q{f.qkv + h.query, h.qkv_stride}, k{f.qkv + h.key, h.qkv_stride},
      v{f.qkv + h.value, h.qkv_stride};
  const Matrix weights{f.weights + h.weights, h.weights_stride}, dy{b.dy + h.output, h.output_stride};
  multiply({h.length, h.length, f.head_width, dy, v.transposed(), dscores, h.length}, packing);
  for (Index i = 0; i < h.length; ++i) {
    float* row = dscores + i * h.length;
    const float mean = dot(row, weights.at(i, 0), h.length);
    for_lanes(0, h.length, [&](auto at) { at.set(row, scale * at(weights.at(i, 0)) * (at(row) - mean)); });
  }
  const auto put = [&](Index offset, Matrix left, Matrix right) {
    const Product product{h.length, f.head_width, h.length, left, right, b.dqkv.data + offset, h.qkv_stride};
    multiply(product.onto_c(b.dqkv.add), packing);
  };
  put(h.query, {dscores, h.length}, k);
  put(h.key, Matrix{dscores, h.length}.transposed(), q);
  put(h.value, weights.transposed(), dy);
}

inline void run(Context& context, const op::AttentionBackward<float>& b) {
  if (!b.dqkv) return;
  split_heads(context, b.forward, [&](const Head& h, float* packing, float* dscores) {
    differentiate_head(b, h, dscores, packing);
  });
}
