// A transformer block: four products in cuBLAS, with residual + layer norm, attention and bias + GELU between
// them. In bf16 only the residual stream stays fp32.
#pragma once

#include "attention.cuh"
#include "dense.cuh"
#include "row_norm.cuh"

namespace maniera::cuda {

/// What the forward pass keeps.
struct TransformerState {
  TransformerState(const Context& context, const op::TransformerBlock<float>& f)
      : room(f.kept, context.half()),
        rows(f.games.rows),
        normed1(matrix(f.width)),
        qkv(matrix(3 * f.heads * f.head_width)),
        mixed(matrix(f.heads * f.head_width)),
        normed2(matrix(f.width)),
        raised(matrix(f.mlp_width)),
        hidden(matrix(f.mlp_width)),
        middle(room.floats(rows * f.width)),
        attention{f.games,
                  static_cast<int>(f.heads),
                  static_cast<int>(f.head_width),
                  qkv.values,
                  room.floats(rows * f.heads * f.games.longest),
                  context.options} {}

  Room room;
  Index rows;
  Operand normed1, qkv, mixed, normed2, raised, hidden;
  /// The residual stream between attention and the MLP.
  float* middle;
  AttentionView attention;

 private:
  Operand matrix(Index columns) { return {room.values(rows * columns), rows, columns}; }
};

inline std::optional<Index> room_for(const Context& context, const op::TransformerBlock<float>& f) {
  return TransformerState(context, f).room.used();
}

/// y = x weight. The kernel after it adds the bias.
inline void project(Context& context, const Operand& x, const op::Affine<float>& layer, const Operand& y) {
  const Arena::Scope scope(context.scratch);
  context.cublas().multiply(x, operand(context, layer.weight.value, x.columns, y.columns), y.values, false);
}

/// Adds the weight's gradient and returns that of x.
inline Operand project_backward(Context& context, const Operand& x, const op::Affine<float>& layer,
                                const Operand& dy) {
  const Operand dx{context.values(x.rows * x.columns), x.rows, x.columns};
  const Arena::Scope scope(context.scratch);
  context.cublas().multiply(x.transpose(), dy, layer.weight.gradient, true);
  context.cublas().multiply(dy, operand(context, layer.weight.value, x.columns, dy.columns).transpose(),
                            dx.values, false);
  return dx;
}

inline void bias_gelu(Context& context, const Operand& x, const float* bias, Values y) {
  for_each(context, x.rows * x.columns,
           [=] __device__(Index i) { y.set(i, gelu(x.values[i] + bias[i % x.columns]).value); });
}

/// Turns the gradient of the output into that of x in place, in the pass that sums it for the bias.
inline void bias_gelu_backward(Context& context, const Operand& x, op::Trained<float> bias, Values gradient) {
  const auto term = [=] __device__(Index row, Index column) {
    const Index i = row * x.columns + column;
    const float dx = gradient[i] * gelu(x.values[i] + bias.value[column]).slope;
    gradient.set(i, dx);
    return dx;
  };
  sum_columns(context, x.rows, x.columns, term, PutSum{{bias.gradient, true}});
}

inline void run(Context& context, const op::TransformerBlock<float>& f) {
  const TransformerState s(context, f);
  const Operand branch{context.values(s.rows * f.width), s.rows, f.width};
  residual_norm(context, {s.rows,
                          f.width,
                          f.x,
                          {},
                          nullptr,
                          nullptr,
                          f.norm1.weight.value,
                          f.norm1.bias.value,
                          s.normed1.values});
  project(context, s.normed1, f.qkv, s.qkv);
  attend(context, s.attention, s.mixed.values);
  project(context, s.mixed, f.out, branch);
  residual_norm(context, {s.rows, f.width, f.x, branch.values, f.out.bias.value, s.middle,
                          f.norm2.weight.value, f.norm2.bias.value, s.normed2.values});
  project(context, s.normed2, f.up, s.raised);
  bias_gelu(context, s.raised, f.up.bias.value, s.hidden.values);
  project(context, s.hidden, f.down, branch);
  residual_norm(context, {s.rows, f.width, s.middle, branch.values, f.down.bias.value, f.y});
}

inline void run(Context& context, const op::TransformerBlockBackward<float>& b) {
  const op::TransformerBlock<float>& f = b.forward;
  const TransformerState s(context, f);
  const auto onto = [](op::Trained<float> parameter) { return Gradient<float>{parameter.gradient, true}; };

  sum_rows(context, b.dy, s.rows, f.width, onto(f.down.bias));
  const Operand dhidden =
      project_backward(context, s.hidden, f.down, operand(context, b.dy, s.rows, f.width));
  bias_gelu_backward(context, s.raised, f.up.bias, dhidden.values);
  const Operand dnormed2 = project_backward(context, s.normed2, f.up, dhidden);
  float* dmiddle = context.floats(s.rows * f.width);
  const Values copy = context.half() ? context.values(s.rows * f.width) : Values{};
  residual_norm_backward(context, {s.rows,
                                   f.width,
                                   s.middle,
                                   f.norm2.weight.value,
                                   dnormed2.values,
                                   {dmiddle},
                                   onto(f.norm2.weight),
                                   onto(f.norm2.bias),
                                   b.dy,
                                   copy});

  sum_rows(context, dmiddle, s.rows, f.width, onto(f.out.bias));
  const Operand dmixed =
      project_backward(context, s.mixed, f.out, {copy ? copy : Values(dmiddle), s.rows, f.width});
  const Operand dqkv{context.values(s.rows * s.qkv.columns), s.rows, s.qkv.columns};
  attend_backward(context, s.attention, dmixed.values, dqkv.values, false);
  const Operand dnormed1 = project_backward(context, s.normed1, f.qkv, dqkv);
  residual_norm_backward(context, {s.rows, f.width, f.x, f.norm1.weight.value, dnormed1.values, b.dx,
                                   onto(f.norm1.weight), onto(f.norm1.bias), dmiddle});
}

}  // namespace maniera::cuda
