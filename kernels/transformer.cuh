// A transformer block: four products in cuBLAS, with residual + layer norm, attention and bias + GELU between
// them. In bf16 only the residual stream stays fp32. The products bound it, and memory the kernels between.
//
// The results of the norms and of GELU are not kept: the backward kernels have their inputs at hand anyway.
#pragma once

#include "attention.cuh"
#include "dense.cuh"
#include "row_norm.cuh"
#include "window_attention.cuh"

namespace maniera::cuda {

/// What the forward pass keeps.
struct TransformerState {
  /// A dense layer, with its weight as the products take it.
  struct Layer {
    Operand weight;
    op::Affine<float> master;
  };

  TransformerState(const Context& context, const op::TransformerBlock<float>& f)
      : room(f.kept, context.half()),
        rows(f.games.rows),
        qkv(matrix(3 * f.heads * f.head_width)),
        mixed(matrix(f.heads * f.head_width)),
        raised(matrix(f.mlp_width)),
        middle(room.floats(rows * f.width)),
        to_qkv(layer(context, f.qkv, f.width, qkv.columns)),
        out(layer(context, f.out, mixed.columns, f.width)),
        up(layer(context, f.up, f.width, f.mlp_width)),
        down(layer(context, f.down, f.mlp_width, f.width)),
        has_short_windows(context.half() && suits_window_attention(f.games, f.heads, f.head_width)),
        attention{f.games,
                  static_cast<int>(f.heads),
                  static_cast<int>(f.head_width),
                  qkv.values,
                  room.floats(has_short_windows ? 0 : rows * f.heads * f.games.longest),
                  context.options} {}

  Room room;
  Index rows;
  Operand qkv, mixed, raised;
  /// The residual stream between attention and the MLP.
  float* middle;
  Layer to_qkv, out, up, down;
  bool has_short_windows;
  AttentionView attention;

 private:
  Operand matrix(Index columns) { return {room.values(rows * columns), rows, columns}; }
  Layer layer(const Context& context, const op::Affine<float>& master, Index inputs, Index outputs) {
    return {{context.half() ? room.values(inputs * outputs) : Values(master.weight.value), inputs, outputs},
            master};
  }
};

inline std::optional<Index> room_for(const Context& context, const op::TransformerBlock<float>& f) {
  return TransformerState(context, f).room.used();
}

inline Operand scratch_matrix(Context& context, Index rows, Index columns) {
  return {context.values(rows * columns), rows, columns};
}

/// y = x weight. The kernel after it adds the bias.
inline void project(Context& context, const Operand& x, const TransformerState::Layer& layer,
                    const Operand& y) {
  if (context.half()) convert(context, layer.master.weight.value, x.columns * y.columns, layer.weight.values);
  context.cublas().multiply(x, layer.weight, y.values, false);
}

/// The gradient of the layer's input.
inline Operand project_back(Context& context, const TransformerState::Layer& layer, const Operand& dy) {
  const Operand dx = scratch_matrix(context, dy.rows, layer.weight.rows);
  context.cublas().multiply(dy, layer.weight.transpose(), dx.values, false);
  return dx;
}

inline void add_weight_gradient(Context& context, const Operand& x, const TransformerState::Layer& layer,
                                const Operand& dy) {
  context.cublas().multiply(x.transpose(), dy, layer.master.weight.gradient, true);
}

/// Adds the bias's gradient, and returns dy as the products take it.
inline Operand add_bias_gradient(Context& context, const float* dy, Index rows,
                                 const TransformerState::Layer& layer) {
  const Index columns = layer.weight.columns;
  const Values copy = context.half() ? context.values(rows * columns) : Values{};
  sum_rows(context, dy, rows, columns, {layer.master.bias.gradient, true}, 1, copy);
  return {copy ? copy : Values(dy), rows, columns};
}

template <int N>
void bias_gelu(Context& context, const Operand& x, const float* bias, Values y) {
  for_each(context, x.rows * x.columns / N, [=] __device__(Index i) {
    const Floats<N> sums = x.values.load<N>(i * N) + Values(bias).load<N>(i * N % x.columns);
    y.store(i * N, each<N>([&](int k) { return gelu(sums[k]).value; }));
  });
}

/// Turns the gradient of y into that of x in place, and writes y again, in the pass that sums for the bias.
template <int N>
void bias_gelu_backward(Context& context, const Operand& x, op::Trained<float> bias, Values gradient,
                        Values y) {
  const auto term = [=] __device__(Index row, Index column) {
    const Index i = row * x.columns + column;
    Floats<N> values = x.values.load<N>(i) + Values(bias.value).load<N>(column), dx = gradient.load<N>(i);
    MANIERA_UNROLLED
    for (int k = 0; k < N; ++k) {
      const ValueAndSlope own = gelu(values[k]);
      values[k] = own.value;
      dx[k] *= own.slope;
    }
    y.store(i, values);
    gradient.store(i, dx);
    return dx;
  };
  sum_columns<N>(context, x.rows, x.columns, term, PutSum{{bias.gradient, true}});
}

inline void run(Context& context, const op::TransformerBlock<float>& f) {
  const TransformerState s(context, f);
  const Operand normed = scratch_matrix(context, s.rows, f.width),
                branch = scratch_matrix(context, s.rows, f.width);
  const Operand hidden = scratch_matrix(context, s.rows, f.mlp_width);
  residual_norm(context, {.rows = s.rows,
                          .channels = f.width,
                          .x = f.x,
                          .gamma = f.norm1.weight.value,
                          .beta = f.norm1.bias.value,
                          .normed = normed.values});
  project(context, normed, s.to_qkv, s.qkv);
  (s.has_short_windows ? attend_in_windows : attend)(context, s.attention, s.mixed.values);
  project(context, s.mixed, s.out, branch);
  residual_norm(context, {s.rows, f.width, f.x, branch.values, f.out.bias.value, s.middle,
                          f.norm2.weight.value, f.norm2.bias.value, normed.values});
  project(context, normed, s.up, s.raised);
  (suits_wide_runs(f.mlp_width, {f.up.bias.value}) ? bias_gelu<wide_run> : bias_gelu<1>)(context, s.raised,
                                                                                         f.up.bias.value,
                                                                                         hidden.values);
  project(context, hidden, s.down, branch);
  residual_norm(context, {s.rows, f.width, s.middle, branch.values, f.down.bias.value, f.y});
}

inline void run(Context& context, const op::TransformerBlockBackward<float>& b) {
  const op::TransformerBlock<float>& f = b.forward;
  const TransformerState s(context, f);
  const Operand normed = scratch_matrix(context, s.rows, f.width);
  float* dmiddle = context.floats(s.rows * f.width);
  // From the gradient of `layer`'s output, through the norm before it, and onto the residual stream's.
  const auto enter_stream = [&](const TransformerState::Layer& layer, const Operand& dy, const float* x,
                                const op::Affine<float>& norm, const float* dskip, Gradient<float> dx) {
    residual_norm_backward(context, {s.rows,
                                     f.width,
                                     x,
                                     norm.weight.value,
                                     project_back(context, layer, dy).values,
                                     dx,
                                     {norm.weight.gradient, true},
                                     {norm.bias.gradient, true},
                                     dskip,
                                     norm.bias.value,
                                     normed.values});
    add_weight_gradient(context, normed, layer, dy);
  };
  Arena::Scope branch(context.scratch);

  const Operand dy = add_bias_gradient(context, b.dy, s.rows, s.down);
  const Operand dhidden = project_back(context, s.down, dy),
                hidden = scratch_matrix(context, s.rows, f.mlp_width);
  (suits_wide_runs(f.mlp_width, {f.up.bias.value})
       ? bias_gelu_backward<wide_run>
       : bias_gelu_backward<1>)(context, s.raised, f.up.bias, dhidden.values, hidden.values);
  add_weight_gradient(context, hidden, s.down, dy);
  enter_stream(s.up, dhidden, s.middle, f.norm2, b.dy, {dmiddle});
  branch.rewind();

  const Operand dout = add_bias_gradient(context, dmiddle, s.rows, s.out);
  const Operand dmixed = project_back(context, s.out, dout),
                dqkv = scratch_matrix(context, s.rows, s.qkv.columns);
  add_weight_gradient(context, s.mixed, s.out, dout);
  if (s.has_short_windows) {
    attend_in_windows_backward(context, s.attention, dmixed.values, dqkv.values);
  } else {
    attend_backward(context, s.attention, dmixed.values, dqkv.values, false);
  }
  enter_stream(s.to_qkv, dqkv, f.x, f.norm1, dmiddle, b.dx);
}

}  // namespace maniera::cuda
