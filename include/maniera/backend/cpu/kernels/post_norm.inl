// A post-norm block. Forward, a thread takes a sequence through all of it in L2. With fewer sequences than
// threads, each takes some of a sequence's rows, and they meet once, when the keys and values are there.

struct PostNormForward {
  PostNormForward(Context& context, const op::PostNormBlock<float>& block)
      : f(block),
        qkv(context, f.version, f.qkv.weight.value, f.width, 3 * f.width),
        templates(context, f.version, f.templates.value, f.template_count, f.places * f.places),
        out(context, f.version, f.out.weight.value, f.width, f.width),
        up(context, f.version, f.up.weight.value, f.width, f.mlp_width),
        down(context, f.version, f.down.weight.value, f.mlp_width, f.width) {}

  /// Some rows of a sequence, and their memory.
  struct Rows {
    Index sequence, first, count;
    PostNormState state;
    /// The sequence's keys, transposed and scaled.
    float* keys;
    /// The thread's own.
    float *activated, *rounding;
  };

  [[nodiscard]] const float* input(const Rows& r) const {
    return f.x + (r.sequence * f.places + r.first) * f.width;
  }

  void project(const Rows& r) const {
    float* rows = r.state.qkv + r.first * 3 * f.width;
    multiply_packed(r.count, {input(r), f.width}, qkv, rows, 3 * f.width, {nullptr, 0}, r.rounding);
    transpose(rows + f.width, r.count, f.width, 3 * f.width, r.keys + r.first, f.places);
    const float scale = f.scale();
    for (float* key = r.keys + r.first; key < r.keys + f.width * f.places; key += f.places)
      for_lanes(0, r.count, [=](auto at) { at.set(key, scale * at(key)); });
  }

  void attend(const Rows& r) const {
    const Index places = f.places, head_width = f.width / f.heads, stride = 3 * f.width;
    multiply_packed(f.heads, {f.codes + r.sequence * f.heads * f.template_count, f.template_count},
                    templates.part(r.first * places, r.count * places), r.state.weights + r.first * places,
                    places * places, {nullptr, 0}, r.rounding);
    for (Index head = 0; head < f.heads; ++head) {
      const Index column = head * head_width;
      float* scores = r.state.weights + (head * places + r.first) * places;
      const Matrix q{r.state.qkv + r.first * stride + column, stride}, k{r.keys + column * places, places},
          v{r.state.qkv + 2 * f.width + column, stride};
      multiply_in_place(Product{r.count, places, head_width, q, k, scores, places}.onto_c());
      softmax_rows(scores, r.count, places);
      multiply_in_place({r.count,
                         head_width,
                         places,
                         {scores, places},
                         v,
                         r.state.mixed + r.first * f.width + column,
                         f.width});
    }
  }

  void finish(const Rows& r) const {
    attend(r);
    const Index width = f.width, offset = r.first * width;
    float *first_sum = r.state.first_sum + offset, *middle = r.state.middle + offset,
          *hidden = r.state.hidden + r.first * f.mlp_width, *second_sum = r.state.second_sum + offset;
    multiply_packed(r.count, {r.state.mixed + offset, width}, out, first_sum, width, {input(r), width},
                    r.rounding);
    normalise(r.count, first_sum, nullptr, f.norm1.value, middle);
    multiply_packed(r.count, {middle, width}, up, hidden, f.mlp_width, {f.up.bias.value, 0}, r.rounding);
    for_lanes(0, r.count * f.mlp_width,
              [=, to = r.activated](auto at) { at.set(to, evaluate<op::Function::gelu>(at(hidden)).value); });
    multiply_packed(r.count, {r.activated, f.mlp_width}, down, second_sum, width, {middle, width},
                    r.rounding);
    normalise(r.count, second_sum, f.down.bias.value, f.norm2.value,
              f.y + r.sequence * f.places * width + offset);
  }

  /// Adds the bias, if there is one, to x itself.
  void normalise(Index rows, float* x, const float* bias, const float* gamma, float* y) const {
    for (Index row = 0; row < rows; ++row, x += f.width, y += f.width) {
      if (bias != nullptr) for_lanes(0, f.width, [=](auto at) { at.set(x, at(x) + at(bias)); });
      const float inverse = inverse_rms({1, f.width, f.epsilon}, x);
      for_lanes(0, f.width, [=](auto at) { at.set(y, at(x) * inverse * at(gamma)); });
    }
  }

  const op::PostNormBlock<float>& f;
  PackedWeights qkv, templates, out, up, down;
};

inline void run(Context& context, const op::PostNormBlock<float>& f) {
  constexpr Index least_rows = 16;
  const PostNormForward pass(context, f);
  const Index threads = context.pool.size(), key_floats = f.width * f.places;
  const PerThread shared = context.floats_per_thread(key_floats + PostNormState(f, nullptr, 1).size());
  const PerThread activated = context.floats_per_thread(f.places * f.mlp_width);
  const PerThread rounding = context.floats_per_thread(
      rounding_floats(std::max(f.places, f.heads), std::max({f.width, f.mlp_width, f.template_count})));
  const auto rows = [&](Index sequence, Index first, Index count, int owner, int thread) {
    const PostNormState state = f.is_inference ? PostNormState(f, shared[owner] + key_floats, 1)
                                               : PostNormState(f, f.kept, f.batch).of(f, sequence);
    return PostNormForward::Rows{sequence,          first,           count, state, shared[owner],
                                 activated[thread], rounding[thread]};
  };

  const Index left = f.batch % threads, whole = f.batch - left;
  if (whole > 0) {
    context.balance(whole, 1, [&](Share share) {
      const PostNormForward::Rows all = rows(share.begin, 0, f.places, share.thread, share.thread);
      pass.project(all);
      pass.finish(all);
    });
  }
  const Index pieces = f.places / least_rows;
  for (const auto step : {&PostNormForward::project, &PostNormForward::finish}) {
    context.split(left * pieces, Context::values_worth_splitting, [&](Share share) {
      for (Index piece = share.begin, count = 0; piece < share.end; piece += count) {
        count = std::min(share.end - piece, pieces - piece % pieces);
        (pass.*step)(rows(whole + piece / pieces, piece % pieces * least_rows, count * least_rows,
                          static_cast<int>(piece / pieces), share.thread));
      }
    });
  }
}

/// Of an RMS norm with a gain, whose input was x. `dx` may be `dy`.
inline void differentiate_post_norm(Context& context, const op::PostNormBlock<float>& f,
                                    op::Trained<float> gamma, const float* x, const float* dy, float* dx) {
  const Index rows = f.batch * f.places, width = f.width;
  const PerThread dgammas = context.floats_per_thread(width);
  context.split(rows, width, [&](Share share) {
    for (Index i = share.begin * width; i < share.end * width; i += width) {
      const float inverse = inverse_rms({1, width, f.epsilon}, x + i);
      const float along = inverse / static_cast<float>(width) *
                          sum_lanes(width, [=](auto at) { return at(dy + i) * at(gamma.value) * at(x + i); });
      for_lanes(0, width, [&](auto at) {
        const Vec normed = at(x + i) * inverse, slope = at(dy + i);
        at.put({dgammas[share.thread], i > share.begin * width}, 0, slope * normed);
        at.set(dx + i, (slope * at(gamma.value) - along * normed) * inverse);
      });
    }
  });
  for_lanes(0, width, [&, shares = context.shares(rows, width)](auto at) {
    at.put({gamma.gradient, true}, 0, sum_rows(at, dgammas[0], shares, dgammas.stride));
  });
}

/// From the gradient of attention's output to those of its input, of the codes and of the templates.
inline void differentiate_biased_attention(Context& context, const op::PostNormBlockBackward<float>& b,
                                           const PostNormState& state, const float* dmixed, float* dqkv) {
  const op::PostNormBlock<float>& f = b.forward;
  const Index pairs = f.places * f.places, heads = f.batch * f.heads, count = f.template_count;
  const op::Attention<float> attention{Segments::uniform(f.batch * f.places, f.places), f.heads,
                                       f.width / f.heads, state.qkv, state.weights};
  float* dscores = context.floats(heads * pairs);
  split_heads(context, attention, [&](Head h, float* packing, float*) {
    h.weights =
        (h.output / (f.places * f.width) * f.heads + h.output % f.width / attention.head_width) * pairs;
    h.weights_stride = f.places;
    differentiate_head({attention, dmixed, {dqkv}}, h, dscores + h.weights, packing);
  });
  // Those are of the products q . k, and the bias is added after these are scaled.
  float* codes = context.floats(heads * count);
  if (b.dcodes) {
    multiply_dense(
        context,
        {heads, count, pairs, {dscores, pairs}, Matrix{f.templates.value, pairs}.transposed(), codes, count});
    run(context, op::Combine<float>{heads * count, codes, 1 / f.scale(),
                                    b.dcodes.add ? b.dcodes.data : nullptr, 1, b.dcodes.data});
  }
  if (f.templates.gradient == nullptr) return;
  run(context, op::Combine<float>{heads * count, f.codes, 1 / f.scale(), nullptr, 1, codes});
  multiply_dense(context, Product{count,
                                  pairs,
                                  heads,
                                  Matrix{codes, count}.transposed(),
                                  {dscores, pairs},
                                  f.templates.gradient,
                                  pairs}
                              .onto_c());
}

/// A layer at a time, since a weight's gradient is one product over all the rows.
inline void run(Context& context, const op::PostNormBlockBackward<float>& b) {
  const op::PostNormBlock<float>& f = b.forward;
  const PostNormState state(f, f.kept, f.batch);
  const Index rows = f.batch * f.places, width = f.width;
  float* dsum = context.floats(rows * width);
  float* dwide = context.floats(rows * std::max(f.mlp_width, 3 * width));
  float* spare = context.floats(rows * std::max(f.mlp_width, width));
  const auto through = [&](const op::Affine<float>& layer, Index in, Index out, const float* x,
                           const float* dy, Gradient<float> dx) {
    run(context, op::LinearBackward<float>{{rows, in, out, x, layer.weight.value},
                                           dy,
                                           dx,
                                           {layer.weight.gradient, true},
                                           {layer.bias.gradient, true}});
  };

  differentiate_post_norm(context, f, f.norm2, state.second_sum, b.dy, dsum);
  multiply_with_gelu(
      context, input_gradient_of({rows, f.mlp_width, width, nullptr, f.down.weight.value}, dsum, {dwide}),
      state.hidden, [=](auto at, const ValueAndSlope& gelu) {
        at.set(spare, gelu.value);
        at.set(dwide, at(dwide) * gelu.slope);
      });
  through(f.down, f.mlp_width, width, spare, dsum, {});
  through(f.up, width, f.mlp_width, state.middle, dwide, {dsum, true});

  differentiate_post_norm(context, f, f.norm1, state.first_sum, dsum, dsum);
  through(f.out, width, width, state.mixed, dsum, {spare});
  differentiate_biased_attention(context, b, state, spare, dwide);
  if (b.dx)
    run(context, op::Combine<float>{rows * width, dsum, 1, b.dx.add ? b.dx.data : nullptr, 1, b.dx.data});
  through(f.qkv, width, 3 * width, f.x, dwide, {b.dx.data, true});
}
