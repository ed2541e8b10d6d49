// A post-norm block. Forward, a thread takes a sequence through all of it in L2. With fewer sequences than
// threads, each takes some of a sequence's rows, and they meet once, when the keys and values are there.

struct PostNormForward {
  PostNormForward(Context& context, const op::PostNormBlock<float>& block)
      : f(block),
        qkv(context, f.version, {f.qkv.weight.value, 3 * f.width}, f.width, 3 * f.width),
        templates(context, f.version, {f.templates.value, f.places * f.places}, f.template_count,
                  f.places * f.places),
        out(context, f.version, {f.out.weight.value, f.width}, f.width, f.width),
        up(context, f.version, {f.up.weight.value, f.mlp_width}, f.width, f.mlp_width),
        down(context, f.version, {f.down.weight.value, f.width}, f.mlp_width, f.width) {}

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
