// A transformer block. Skips, biases and GELU are applied to a product's tiles while those are in L1. Neither
// the norms' results nor GELU's are kept, since making them again costs less than reading them.

/// y = skip + x weight + bias.
inline void linear_onto(Context& context, const op::Linear<float>& f, const float* skip) {
  const auto add_bias = [&](const Product& part) {
    const float* bias = f.bias + (part.c - f.y) % f.out;
    for (float* y = part.c; y < part.c + part.rows * f.out; y += f.out)
      for_lanes(0, part.columns, [=](auto at) { at.set(y, at(y) + at(bias)); });
  };
  const FunctionRef<const Product&> then = add_bias;
  Product product = product_of(f);
  product.start = {skip, f.out};
  product.then = &then;
  multiply_dense(context, product);
}

/// Multiplies, and calls body(Lanes in c, GELU of `hidden` there) for each finished vector.
template <class Body>
void multiply_with_gelu(Context& context, Product product, const float* hidden, Body body) {
  const auto activate = [&](const Product& part) {
    for (Index row = 0; row < part.rows; ++row) {
      const Index first = part.c - product.c + row * part.c_stride;
      for_lanes(first, first + part.columns,
                [=](auto at) { body(at, evaluate<op::Function::gelu>(at(hidden))); });
    }
  };
  const FunctionRef<const Product&> then = activate;
  product.then = &then;
  multiply_dense(context, product);
}

/// The block's operations, on its state and on scratch memory.
struct TransformerSteps {
  TransformerSteps(Context& context, const op::TransformerBlock<float>& f)
      : rows(f.games.rows),
        inner(f.heads * f.head_width),
        state(f),
        normed(context.floats(rows * f.width)),
        activated(context.floats(rows * f.mlp_width)),
        norm1{rows, f.width, f.x, f.norm1.weight.value, f.norm1.bias.value, normed},
        norm2{rows, f.width, state.middle, f.norm2.weight.value, f.norm2.bias.value, normed},
        attention{f.games, f.heads, f.head_width, state.qkv, state.weights, state.mixed},
        qkv{rows, f.width, 3 * inner, normed, f.qkv.weight.value, f.qkv.bias.value, state.qkv},
        out{rows, inner, f.width, state.mixed, f.out.weight.value, f.out.bias.value, state.middle},
        up{rows, f.width, f.mlp_width, normed, f.up.weight.value, f.up.bias.value, state.hidden},
        down{rows, f.mlp_width, f.width, activated, f.down.weight.value, f.down.bias.value, f.y} {}

  Index rows, inner;
  TransformerState state;
  float *normed, *activated;
  op::LayerNorm<float> norm1, norm2;
  op::Attention<float> attention;
  op::Linear<float> qkv, out, up, down;
};

inline void run(Context& context, const op::TransformerBlock<float>& f) {
  const TransformerSteps s(context, f);
  run(context, s.norm1);
  run(context, s.qkv);
  run(context, s.attention);
  linear_onto(context, s.out, f.x);
  run(context, s.norm2);
  multiply_with_gelu(context, product_of(s.up), s.state.hidden,
                     [to = s.activated](auto at, const ValueAndSlope& gelu) { at.set(to, gelu.value); });
  linear_onto(context, s.down, s.state.middle);
}

inline void run(Context& context, const op::TransformerBlockBackward<float>& b) {
  const op::TransformerBlock<float>& f = b.forward;
  const TransformerSteps s(context, f);
  const auto through = [&](const op::Linear<float>& layer, const op::Affine<float>& own, const float* dy,
                           float* dx) {
    run(context,
        op::LinearBackward<float>{layer, dy, {dx}, {own.weight.gradient, true}, {own.bias.gradient, true}});
  };
  const auto through_norm = [&](const op::LayerNorm<float>& norm, const op::Affine<float>& own,
                                const float* dy, const float* dskip, Gradient<float> dx) {
    differentiate_layer_norm(context, {norm, dy, dx, {own.weight.gradient, true}, {own.bias.gradient, true}},
                             dskip);
  };
  float* dwide = context.floats(s.rows * std::max(f.mlp_width, 3 * s.inner));
  float* dnarrow = context.floats(s.rows * std::max(f.width, s.inner));
  float* dmiddle = context.floats(s.rows * f.width);

  multiply_with_gelu(context, input_gradient_of(s.down, b.dy, {dwide}), s.state.hidden,
                     [dwide, to = s.activated](auto at, const ValueAndSlope& gelu) {
                       at.set(to, gelu.value);
                       at.set(dwide, at(dwide) * gelu.slope);
                     });
  through(s.down, f.down, b.dy, nullptr);
  run(context, s.norm2);
  through(s.up, f.up, dwide, dnarrow);
  through_norm(s.norm2, f.norm2, dnarrow, b.dy, {dmiddle});

  through(s.out, f.out, dmiddle, dnarrow);
  run(context, op::AttentionBackward<float>{s.attention, dnarrow, {dwide}});
  run(context, s.norm1);
  through(s.qkv, f.qkv, dwide, dnarrow);
  through_norm(s.norm1, f.norm1, dnarrow, dmiddle, b.dx);
}
