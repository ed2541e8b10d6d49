// Operations with a thread for each value, or for each channel of a board or segment. All are bound by
// memory.
#pragma once

#include "loops.cuh"

namespace maniera::cuda {

/// It passes a NaN on, so that a diverged run shows in its loss.
__device__ inline float relu(float x) { return x < 0 ? 0 : x; }
__device__ inline float sigmoid(float x) { return 1 / (1 + expf(-x)); }

struct ValueAndSlope {
  float value, slope;
};

__device__ inline ValueAndSlope gelu(float x) {
  const float cumulative = 0.5F * erfcf(-0.70710678F * x);
  return {x * cumulative, cumulative + x * 0.39894228F * expf(-0.5F * x * x)};
}

__device__ inline ValueAndSlope evaluate(op::Function function, float x) {
  if (function == op::Function::relu) return {relu(x), x > 0 ? 1.F : 0.F};
  if (function == op::Function::gelu) return gelu(x);
  const float y = function == op::Function::tanh ? tanhf(x) : sigmoid(x);
  return {y, function == op::Function::tanh ? 1 - y * y : y * (1 - y)};
}

inline void run(Context& context, const op::Fill<float>& f) {
  for_each_value(context, f.size, {f.y}, [=] __device__(Index) { return f.value; });
}

inline void run(Context& context, const op::Combine<float>& f) {
  for_each(context, f.size,
           [=] __device__(Index i) { f.y[i] = f.a_scale * f.a[i] + (f.b ? f.b_scale * f.b[i] : 0); });
}

inline void run(Context& context, const op::SumRows<float>& f) {
  sum_rows(context, f.x, f.rows, f.channels, f.y, f.scale);
}

inline void run(Context& context, const op::Activation<float>& f) {
  for_each_value(context, f.size, {f.y},
                 [=] __device__(Index i) { return evaluate(f.function, f.x[i]).value; });
}

inline void run(Context& context, const op::ActivationBackward<float>& b) {
  const op::Activation<float> f = b.forward;
  for_each(context, f.size,
           [=] __device__(Index i) { put(b.dx, i, b.dy[i] * evaluate(f.function, f.x[i]).slope); });
}

inline void run(Context& context, const op::GatedSkip<float>& f) {
  for_each(context, f.boards * f.squares * f.channels, [=] __device__(Index i) {
    const float* gate = f.gates + i / (f.squares * f.channels) * 2 * f.channels + i % f.channels;
    f.y[i] = relu(sigmoid(gate[0]) * f.x[i] + gate[f.channels] + f.skip[i]);
  });
}

inline void run(Context& context, const op::GatedSkipBackward<float>& b) {
  const op::GatedSkip<float> f = b.forward;
  for_each(context, f.boards * f.channels, [=] __device__(Index cell) {
    const Index board = cell / f.channels;
    const Index gate = cell + board * f.channels;
    const float scale = sigmoid(f.gates[gate]);
    Pair sums{};
    for (Index square = 0; square < f.squares; ++square) {
      const Index i = (board * f.squares + square) * f.channels + cell % f.channels;
      const float dsum = f.y[i] > 0 ? b.dy[i] : 0;
      sums = {sums.first + dsum * f.x[i], sums.second + dsum};
      put(b.dx, i, dsum * scale);
      put(b.dskip, i, dsum);
    }
    put(b.dgates, gate, sums.first * scale * (1 - scale));
    put(b.dgates, gate + f.channels, sums.second);
  });
}

inline void run(Context& context, const op::ExpandPlanes<float>& f) {
  for_each_value(context, f.boards * f.squares * f.planes, {f.y}, [=] __device__(Index i) {
    const Index row = i / f.planes;
    const Index plane = row / f.squares * f.planes + i % f.planes, square = row % f.squares;
    return ((f.sets[plane * f.words() + square / 64] >> (square % 64)) & 1) != 0 ? f.values[plane] : 0.F;
  });
}

inline void run(Context& context, const op::SegmentMean<float>& f) {
  for_each(context, f.segments.count * f.channels, [=] __device__(Index cell) {
    const Index s = cell / f.channels;
    const Index end = f.segments.end(s);
    float sum = 0;
    for (Index row = f.segments.begin(s); row < end; ++row) sum += f.x[row * f.channels + cell % f.channels];
    f.y[cell] = sum / static_cast<float>(f.segments.length(s));
  });
}

inline void run(Context& context, const op::SegmentMeanBackward<float>& b) {
  const op::SegmentMean<float> f = b.forward;
  for_each(context, f.segments.count * f.channels, [=] __device__(Index cell) {
    const Index s = cell / f.channels;
    const Index end = f.segments.end(s);
    const float each = b.dy[cell] / static_cast<float>(f.segments.length(s));
    for (Index row = f.segments.begin(s); row < end; ++row)
      put(b.dx, row * f.channels + cell % f.channels, each);
  });
}

inline void run(Context& context, const op::AddPositions<float>& f) {
  for_each_row(context, f.segments.rows, [=] __device__(Index row) {
    const Index place = row - f.segments.begin(f.segments.run_of(row));
    for (Index c = lane(); c < f.channels; c += 32)
      f.y[row * f.channels + c] = f.x[row * f.channels + c] + f.table[place * f.channels + c];
  });
}

inline void run(Context& context, const op::AddPositionsBackward<float>& b) {
  const op::AddPositions<float> f = b.forward;
  if (!b.dtable) return;
  const auto term = [=] __device__(Index s, Index cell) {
    return cell < f.segments.length(s) * f.channels ? b.dy[f.segments.begin(s) * f.channels + cell] : 0.F;
  };
  sum_columns(context, f.segments.count, f.places * f.channels, term, PutSum{b.dtable});
}

}  // namespace maniera::cuda
