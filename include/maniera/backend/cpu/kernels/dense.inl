// Linear layers and convolutions. 3x3 goes to Winograd; any other kernel is a matrix product over patches.

inline void run(Context& context, const op::Linear<float>& f) {
  multiply(context, {f.rows, f.out, f.in, {f.x, f.in}, {f.weight, f.out}, f.y, f.out, {f.bias, 0}});
}

inline void run(Context& context, const op::LinearBackward<float>& b) {
  const op::Linear<float>& f = b.forward;
  const Matrix x{f.x, f.in}, weight{f.weight, f.out}, dy{b.dy, f.out};
  if (b.dx)
    multiply(context,
             Product{f.rows, f.in, f.out, dy, weight.transposed(), b.dx.data, f.in}.onto_c(b.dx.add));
  if (b.dweight) {
    multiply(context,
             Product{f.in, f.out, f.rows, x.transposed(), dy, b.dweight.data, f.out}.onto_c(b.dweight.add));
  }
  run(context, op::SumRows<float>{f.rows, f.out, b.dy, 1, b.dbias});
}

inline bool suits_winograd(const op::ConvShape& s) { return s.kernel_height == 3 && s.kernel_width == 3; }

/// im2col: for each square, the inputs under the kernel, [squares, taps * in].
inline Matrix gather_patches(Context& context, const op::ConvShape& s, const float* x) {
  if (s.taps() == 1) return {x, s.in};
  float* patches = context.floats(s.squares() * s.taps() * s.in);
  split_items(context, s.squares(), s.taps() * s.in, [&](Index square) {
    for (Index tap = 0; tap < s.taps(); ++tap) {
      float* to = patches + (square * s.taps() + tap) * s.in;
      const Index source = s.source(square, tap);
      if (source < 0) {
        std::fill_n(to, s.in, 0.F);
      } else {
        std::copy_n(x + source * s.in, s.in, to);
      }
    }
  });
  return {patches, s.taps() * s.in};
}

inline void convolve(Context& context, const op::Conv<float>& f, bool add) {
  const Arena::Scope scope(context.scratch);
  const op::ConvShape& s = f.shape;
  if (suits_winograd(s)) return winograd_convolve(context, f, add);
  const Matrix patches = gather_patches(context, s, f.x);
  multiply(context,
           Product{s.squares(), s.out, s.taps() * s.in, patches, {f.weight, s.out}, f.y, s.out, {f.bias, 0}}
               .onto_c(add));
}

inline void run(Context& context, const op::Conv<float>& f) { convolve(context, f, false); }

/// The input's gradient is a convolution too: of dy, with the taps reversed and `in` and `out` swapped.
inline void convolve_backward(Context& context, const op::ConvBackward<float>& b) {
  const Arena::Scope scope(context.scratch);
  const op::ConvShape& s = b.forward.shape;
  float* turned = context.floats(s.taps() * s.in * s.out);
  split_items(context, s.out, s.taps() * s.in, [&](Index out) {
    for (Index tap = 0; tap < s.taps(); ++tap) {
      const float* from = b.forward.weight + (s.taps() - 1 - tap) * s.in * s.out + out;
      for (Index in = 0; in < s.in; ++in) turned[(tap * s.out + out) * s.in + in] = from[in * s.out];
    }
  });
  op::ConvShape swapped = s;
  std::swap(swapped.in, swapped.out);
  convolve(context, {swapped, b.dy, turned, nullptr, b.dx.data}, b.dx.add);
}

inline void run(Context& context, const op::ConvBackward<float>& b) {
  const op::ConvShape& s = b.forward.shape;
  if (b.dx) convolve_backward(context, b);
  if (b.dweight && suits_winograd(s)) {
    winograd_weight_gradient(context, s, b.forward.x, b.dy, b.dweight);
  } else if (b.dweight) {
    const Matrix patches = gather_patches(context, s, b.forward.x);
    const Product product{s.taps() * s.in, s.out,          s.squares(), patches.transposed(),
                          {b.dy, s.out},   b.dweight.data, s.out};
    multiply(context, product.onto_c(b.dweight.add));
  }
  run(context, op::SumRows<float>{s.squares(), s.out, b.dy, 1, b.dbias});
}
