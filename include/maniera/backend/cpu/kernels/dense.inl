// Linear layers, and which kernel takes which convolution. Any but 3x3 is a matrix product over patches.

inline void run(Context& context, const op::Linear<float>& f) {
  if (f.sparse) return sparse_linear(context, f);
  multiply(context, {f.rows, f.out, f.in, {f.x, f.in}, {f.weight, f.out}, f.y, f.out, {f.bias, 0}});
}

inline void run(Context& context, const op::LinearBackward<float>& b) {
  const op::Linear<float>& f = b.forward;
  const Matrix x{f.x, f.in}, weight{f.weight, f.out}, dy{b.dy, f.out};
  if (b.dx)
    multiply(context,
             Product{f.rows, f.in, f.out, dy, weight.transposed(), b.dx.data, f.in}.onto_c(b.dx.add));
  if (b.dweight && f.sparse) {
    sparse_linear_weight_gradient(context, f, b.dy, b.dweight);
  } else if (b.dweight) {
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

inline void convolve_patches(Context& context, const op::Conv<float>& f, bool add) {
  const op::ConvShape& s = f.shape;
  const Matrix patches = gather_patches(context, s, f.x);
  multiply(context,
           Product{s.squares(), s.out, s.taps() * s.in, patches, {f.weight, s.out}, f.y, s.out, {f.bias, 0}}
               .onto_c(add));
}

inline void convolve(Context& context, const op::Conv<float>& f, bool add) {
  const Arena::Scope scope(context.scratch);
  (suits_winograd(f.shape) ? winograd_convolve : convolve_patches)(context, f, add);
}

inline bool suits_boards(const op::Conv<float>& f) {
  const op::ConvShape& s = f.shape;
  return suits_winograd(s) && s.height == 8 && s.width == 8 && f.version != 0 && fills_vectors(s.in) &&
         fills_vectors(s.out);
}

inline bool suits_bit_planes(const op::Conv<float>& f) {
  return suits_winograd(f.shape) && suits_bit_planes(f.planes, f.shape.in, f.shape.out);
}

inline void run(Context& context, const LeanConv& lean) {
  const op::Conv<float>& f = lean.conv;
  const op::ConvShape& s = f.shape;
  const Sink sink{f.y, s.out, f.bias};
  if (suits_bit_planes(f)) {
    split_items(context, s.boards, s.in * s.out,
                [&](Index board) { convolve_planes(f.planes, board, f.weight, sink); });
  } else if (suits_boards(f)) {
    convolve_boards(context, s.boards, {f.x, s.in},
                    board_weights(context, f.version, f.weight, s.in, s.out, false), sink);
  } else {
    convolve_patches(context, f, false);
  }
}

inline void run(Context& context, const op::Conv<float>& f) {
  if (suits_bit_planes(f) || suits_boards(f)) return run(context, LeanConv{f});
  convolve(context, f, false);
}

inline void run(Context& context, const op::ConvBackward<float>& b) {
  const op::Conv<float>& f = b.forward;
  const op::ConvShape& s = f.shape;
  if (b.dx && suits_boards(f)) {
    convolve_boards(context, s.boards, {b.dy, s.out},
                    board_weights(context, f.version, f.weight, s.in, s.out, true),
                    {.values = b.dx.data, .channels = s.in, .add = b.dx.add});
  } else if (b.dx) {
    convolve(context, {turned_shape(s), b.dy, turned_weights(context, s, f.weight), nullptr, b.dx.data},
             b.dx.add);
  }
  if (b.dweight && suits_bit_planes(f)) {
    planes_weight_gradient(context, f.planes, s.boards, b.dy, s.out, b.dweight);
  } else if (b.dweight && suits_boards(f)) {
    board_weight_gradient(context, s.boards, {f.x, s.in}, {b.dy, s.out}, b.dweight);
  } else if (b.dweight && suits_winograd(s)) {
    winograd_weight_gradient(context, s, b.forward.x, b.dy, b.dweight);
  } else if (b.dweight) {
    const Matrix patches = gather_patches(context, s, b.forward.x);
    const Product product{s.taps() * s.in, s.out,          s.squares(), patches.transposed(),
                          {b.dy, s.out},   b.dweight.data, s.out};
    multiply(context, product.onto_c(b.dweight.add));
  }
  run(context, op::SumRows<float>{s.squares(), s.out, b.dy, 1, b.dbias});
}
