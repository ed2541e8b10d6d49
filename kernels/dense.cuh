// Linear layers, and which kernel takes which convolution.
#pragma once

#include "conv.cuh"
#include "conv_weights.cuh"

namespace maniera::cuda {

/// x[rows, columns] as cuBLAS should multiply it: a copy if that is in bf16.
inline Operand operand(Context& context, const float* x, Index rows, Index columns) {
  if (!context.half()) return {x, rows, columns};
  const Values copy = context.values(rows * columns);
  for_each(context, rows * columns, [=] __device__(Index i) { copy.set(i, x[i]); });
  return {copy, rows, columns};
}

inline void add_bias(Context& context, float* y, Index rows, Index channels, const float* bias) {
  if (bias != nullptr)
    for_each(context, rows * channels, [=] __device__(Index i) { y[i] += bias[i % channels]; });
}

inline void run(Context& context, const op::Linear<float>& f) {
  const Operand x = operand(context, f.x, f.rows, f.in);
  context.cublas().multiply(x, operand(context, f.weight, f.in, f.out), f.y, false);
  add_bias(context, f.y, f.rows, f.out, f.bias);
}

inline void run(Context& context, const op::LinearBackward<float>& b) {
  const op::Linear<float>& f = b.forward;
  const Operand dy = operand(context, b.dy, f.rows, f.out);
  if (b.dx)
    context.cublas().multiply(dy, operand(context, f.weight, f.in, f.out).transpose(), b.dx.data, b.dx.add);
  if (b.dweight)
    context.cublas().multiply(operand(context, f.x, f.rows, f.in).transpose(), dy, b.dweight.data,
                              b.dweight.add);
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
inline float* transpose(Context& context, const float* from, Index rows, Index columns, Gradient<float> to) {
  for_each(context, rows * columns,
           [=] __device__(Index i) { put(to, i, from[i % rows * columns + i / rows]); });
  return to.data;
}

inline const float* cudnn_weights(Context& context, const op::Conv<float>& f) {
  const Index rows = f.shape.taps() * f.shape.in;
  return transpose(context, f.weight, rows, f.shape.out, {context.floats(rows * f.shape.out)});
}

inline void run(Context& context, const op::Conv<float>& f) {
  const op::ConvShape& s = f.shape;
  if (s.taps() == 1) return run(context, as_linear(f));
  if (suits_our_kernel(context, s)) {
    return convolve(context, s.boards, {boards_of(f.x, s.in)}, packed_weights(context, f, false),
                    {.boards = boards_of(f.y, s.out), .bias = f.bias});
  }
  context.cudnn().forward(s, f.x, cudnn_weights(context, f), f.y);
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
  if (b.dx) context.cudnn().backward_data(s, b.dy, cudnn_weights(context, f), b.dx);
  if (!b.dweight) return;
  float* transposed = context.floats(s.taps() * s.in * s.out);
  context.cudnn().backward_filter(s, f.x, b.dy, transposed);
  transpose(context, transposed, s.out, s.taps() * s.in, b.dweight);
}

}  // namespace maniera::cuda
