// Linear layers, and which kernel takes which convolution.
#pragma once

#include "conv.cuh"
#include "conv_weights.cuh"

namespace maniera::cuda {

/// x[rows, columns] as the fused blocks store their tensors: a copy if that is in bf16.
inline Operand operand(Context& context, const float* x, Index rows, Index columns) {
  if (!context.half()) return {x, rows, columns};
  return {convert(context, x, rows * columns, context.values(rows * columns)), rows, columns};
}

inline void add_bias(Context& context, float* y, Index rows, Index channels, const float* bias) {
  if (bias != nullptr)
    for_each(context, rows * channels, [=] __device__(Index i) { y[i] += bias[i % channels]; });
}

inline void run(Context& context, const op::Linear<float>& f) {
  context.cublas().multiply({f.x, f.rows, f.in}, {f.weight, f.in, f.out}, f.y, false);
  add_bias(context, f.y, f.rows, f.out, f.bias);
}

inline void run(Context& context, const op::LinearBackward<float>& b) {
  const op::Linear<float>& f = b.forward;
  const Operand dy{b.dy, f.rows, f.out};
  if (b.dx) context.cublas().multiply(dy, Operand{f.weight, f.in, f.out}.transpose(), b.dx.data, b.dx.add);
  if (b.dweight)
    context.cublas().multiply(Operand{f.x, f.rows, f.in}.transpose(), dy, b.dweight.data, b.dweight.add);
  sum_rows(context, b.dy, f.rows, f.out, b.dbias);
}

inline op::Linear<float> as_linear(const op::Conv<float>& f) {
  return {f.shape.squares(), f.shape.in, f.shape.out, f.x, f.weight, f.bias, f.y};
}

inline bool suits_our_kernel(const Context& context, const op::ConvShape& s) {
  return context.options.kernels != Kernels::cudnn && s.height == 8 && s.width == 8 && s.kernel_height == 3 &&
         s.kernel_width == 3;
}

inline Boards boards_of(Values values, Index channels) { return {values, static_cast<int>(channels)}; }

inline Values packed_weights(Context& context, const op::Conv<float>& f, bool flipped) {
  const Packing packing{f.weight, static_cast<int>(f.shape.in), static_cast<int>(f.shape.out), flipped};
  return pack(context, packing, context.values(packing.size()));
}

/// cuDNN's weights are the transpose of ours.
inline Values transpose(Context& context, Values from, Index rows, Index columns, Values to,
                        bool add = false) {
  for_each(context, rows * columns,
           [=] __device__(Index i) { to.put(i, from[i % rows * columns + i / rows], add); });
  return to;
}

inline Values cudnn_weights(Context& context, const op::Conv<float>& f) {
  const Index rows = f.shape.taps() * f.shape.in;
  return transpose(context, f.weight, rows, f.shape.out, context.values(rows * f.shape.out));
}

/// Has write(Values) fill `to`, by way of a copy if that has to be in bf16 or added.
template <class Write>
void write_converted(Context& context, Gradient<float> to, Index size, Write write) {
  if (!context.half() && !to.add) return write(Values(to.data));
  const Values copy = context.values(size);
  write(copy);
  convert(context, copy, size, to.data, to.add);
}

inline void run(Context& context, const op::Conv<float>& f) {
  const op::ConvShape& s = f.shape;
  if (s.taps() == 1) return run(context, as_linear(f));
  if (suits_our_kernel(context, s)) {
    return convolve(context, s.boards, {boards_of(f.x, s.in)}, packed_weights(context, f, false),
                    {.boards = boards_of(f.y, s.out), .bias = f.bias});
  }
  const Values x = operand(context, f.x, s.squares(), s.in).values, weights = cudnn_weights(context, f);
  write_converted(context, {f.y}, s.squares() * s.out,
                  [&](Values y) { context.cudnn().convolve(s, ConvPass::forward, x, weights, y); });
  add_bias(context, f.y, s.squares(), s.out, f.bias);
}

inline void run(Context& context, const op::ConvBackward<float>& b) {
  const op::Conv<float>& f = b.forward;
  const op::ConvShape& s = f.shape;
  if (s.taps() == 1)
    return run(context, op::LinearBackward<float>{as_linear(f), b.dy, b.dx, b.dweight, b.dbias});
  sum_rows(context, b.dy, s.squares(), s.out, b.dbias);
  if (suits_our_kernel(context, s)) {
    const Source dy{boards_of(b.dy, s.out)};
    if (b.dx)
      convolve(context, s.boards, dy, packed_weights(context, f, true),
               {.boards = boards_of(b.dx.data, s.in), .add = b.dx.add});
    if (b.dweight) weight_gradient(context, s.boards, {boards_of(f.x, s.in)}, dy, b.dweight);
    return;
  }
  const Values dy = operand(context, b.dy, s.squares(), s.out).values;
  if (b.dx) {
    write_converted(context, b.dx, s.squares() * s.in, [&](Values dx) {
      context.cudnn().convolve(s, ConvPass::backward_data, dx, cudnn_weights(context, f), dy);
    });
  }
  if (!b.dweight) return;
  const Values transposed = context.values(s.taps() * s.in * s.out);
  context.cudnn().convolve(s, ConvPass::backward_weights, operand(context, f.x, s.squares(), s.in).values,
                           transposed, dy);
  transpose(context, transposed, s.out, s.taps() * s.in, b.dweight.data, b.dweight.add);
}

}  // namespace maniera::cuda
