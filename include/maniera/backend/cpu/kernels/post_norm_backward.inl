// A post-norm block's backward pass. A thread takes a sequence's gradient back through all of it in L2, and
// leaves each layer's share behind. A weight's gradient is then one product over all the rows.

struct PostNormBackward {
  PostNormBackward(Context& context, const op::PostNormBlockBackward<float>& backward)
      : b(backward),
        f(b.forward),
        rows(f.batch * f.places),
        pairs(f.places * f.places),
        kept(f, f.kept, f.batch),
        down(transposed(context, f.down, f.mlp_width, f.width)),
        up(transposed(context, f.up, f.width, f.mlp_width)),
        out(transposed(context, f.out, f.width, f.width)),
        qkv(transposed(context, f.qkv, f.width, 3 * f.width)),
        dsecond(context.floats(rows * f.width)),
        activated(context.floats(rows * f.mlp_width)),
        dhidden(context.floats(rows * f.mlp_width)),
        dfirst(context.floats(rows * f.width)),
        dqkv(context.floats(rows * 3 * f.width)),
        dscores(context.floats(f.batch * f.heads * pairs)),
        dgains{context.floats(f.batch * f.width), context.floats(f.batch * f.width)},
        spare(context.floats_per_thread(f.places * f.width)),
        packing(context.floats_per_thread(
            std::max(packing_floats, rounding_floats(f.places, std::max(3 * f.width, f.mlp_width))))) {}

  [[nodiscard]] PackedWeights transposed(Context& context, const op::Affine<float>& layer, Index inputs,
                                         Index outputs) const {
    return {context, f.version, Matrix{layer.weight.value, outputs}.transposed(), outputs, inputs};
  }

  /// For a sequence whose norm had the input x. `dx` may be `dy`.
  void through_norm(const float* gain, const float* x, const float* dy, float* dx, float* dgain) const {
    const Index width = f.width;
    for (Index i = 0; i < f.places * width; i += width) {
      const float inverse = inverse_rms({1, width, f.epsilon}, x + i);
      const float along = inverse / static_cast<float>(width) *
                          sum_lanes(width, [=](auto at) { return at(dy + i) * at(gain) * at(x + i); });
      for_lanes(0, width, [=](auto at) {
        const Vec normed = at(x + i) * inverse, slope = at(dy + i);
        at.put({dgain, i > 0}, 0, slope * normed);
        at.set(dx + i, (slope * at(gain) - along * normed) * inverse);
      });
    }
  }

  void through_attention(Index sequence, float* dmixed, float* room) const {
    const PostNormState state = kept.of(f, sequence);
    const Index width = f.width, head_width = width / f.heads;
    const op::AttentionBackward<float> attention{{{}, f.heads, head_width, state.qkv, state.weights},
                                                 dmixed,
                                                 {dqkv + sequence * f.places * 3 * width}};
    for (Index head = 0; head < f.heads; ++head) {
      const Index column = head * head_width;
      differentiate_head(attention,
                         {f.places, column, column + width, column + 2 * width, column, head * pairs,
                          3 * width, width, f.places},
                         dscores + (sequence * f.heads + head) * pairs, room);
    }
  }

  void through_block(Index sequence, int thread) const {
    const Index width = f.width, narrow = sequence * f.places * width,
                wide = sequence * f.places * f.mlp_width;
    const auto multiply_rows = [&](const float* dy, const PackedWeights& weights, float* dx,
                                   const float* dskip) {
      multiply_packed(f.places, {dy, weights.depth}, weights, dx, weights.columns, {dskip, width},
                      packing[thread]);
    };
    through_norm(f.norm2.value, kept.second_sum + narrow, b.dy + narrow, dsecond + narrow,
                 dgains[1] + sequence * width);
    multiply_rows(dsecond + narrow, down, dhidden + wide, nullptr);
    for_lanes(wide, wide + f.places * f.mlp_width,
              [from = kept.hidden, to = activated, slopes = dhidden](auto at) {
                const ValueAndSlope gelu = evaluate<op::Function::gelu>(at(from));
                at.set(to, gelu.value);
                at.set(slopes, at(slopes) * gelu.slope);
              });
    multiply_rows(dhidden + wide, up, spare[thread], dsecond + narrow);
    through_norm(f.norm1.value, kept.first_sum + narrow, spare[thread], dfirst + narrow,
                 dgains[0] + sequence * width);
    multiply_rows(dfirst + narrow, out, spare[thread], nullptr);
    through_attention(sequence, spare[thread], packing[thread]);
    if (!b.dx) return;
    multiply_rows(dqkv + 3 * narrow, qkv, spare[thread], dfirst + narrow);
    for_lanes(0, f.places * width,
              [dx = b.dx, narrow, from = spare[thread]](auto at) { at.put(dx, narrow, at(from)); });
  }

  void to_layers(Context& context) const {
    const auto gather = [&](const op::Affine<float>& layer, Index inputs, Index outputs, const float* x,
                            const float* dy) {
      run(context, op::LinearBackward<float>{{rows, inputs, outputs, x},
                                             dy,
                                             {},
                                             {layer.weight.gradient, true},
                                             {layer.bias.gradient, true}});
    };
    gather(f.qkv, f.width, 3 * f.width, f.x, dqkv);
    gather(f.out, f.width, f.width, kept.mixed, dfirst);
    gather(f.up, f.width, f.mlp_width, kept.middle, dhidden);
    gather(f.down, f.mlp_width, f.width, activated, dsecond);
    run(context, op::SumRows<float>{f.batch, f.width, dgains[0], 1, {f.norm1.gradient, true}});
    run(context, op::SumRows<float>{f.batch, f.width, dgains[1], 1, {f.norm2.gradient, true}});
  }

  /// `dscores` is of the products q . k, and the bias is added after these are scaled.
  void to_bias(Context& context) const {
    const Index heads = f.batch * f.heads, count = f.template_count;
    float* codes = context.floats(heads * count);
    if (b.dcodes) {
      multiply_dense(context, {heads,
                               count,
                               pairs,
                               {dscores, pairs},
                               Matrix{f.templates.value, pairs}.transposed(),
                               codes,
                               count});
      run(context, op::Combine<float>{heads * count, codes, 1 / f.scale(),
                                      b.dcodes.add ? b.dcodes.data : nullptr, 1, b.dcodes.data});
    }
    if (f.templates.gradient == nullptr) return;
    run(context, op::Combine<float>{heads * count, f.codes, 1 / f.scale(), nullptr, 1, codes});
    const Product product{
        count, pairs, heads, Matrix{codes, count}.transposed(), {dscores, pairs}, f.templates.gradient,
        pairs};
    multiply_dense(context, product.onto_c());
  }

  const op::PostNormBlockBackward<float>& b;
  const op::PostNormBlock<float>& f;
  Index rows, pairs;
  PostNormState kept;
  PackedWeights down, up, out, qkv;
  float *dsecond, *activated, *dhidden, *dfirst, *dqkv, *dscores;
  /// Of the two norms, for each sequence.
  std::array<float*, 2> dgains;
  PerThread spare, packing;
};

inline void run(Context& context, const op::PostNormBlockBackward<float>& b) {
  const PostNormBackward pass(context, b);
  context.balance(b.forward.batch, 1, [&](Share share) { pass.through_block(share.begin, share.thread); });
  pass.to_bias(context);
  pass.to_layers(context);
}
