// Copies and lookups: a thread for each value written, so nothing needs atomics.
#pragma once

#include "loops.cuh"
#include "maniera/backend/ref/rearrange.hpp"

namespace maniera::cuda {

inline void run(Context& context, const op::Copy<float>& f) {
  for_each(context, f.walk.size(), [=] __device__(Index i) {
    const op::Walk::Offsets at = f.walk.offsets(i);
    put(f.y, at.second, f.scale * f.x[at.first]);
  });
}

inline void run(Context& context, const op::Take<float>& f) {
  for_each_value(context, f.outer * f.count * f.inner, {f.y}, [=] __device__(Index i) {
    const Index row = i / f.inner;
    return f.x[(row / f.count * f.length + f.indices[row % f.count]) * f.inner + i % f.inner];
  });
}

inline void run(Context& context, const op::TakeBackward<float>& b) {
  const op::Take<float> f = b.forward;
  for_each_value(context, f.outer * f.length * f.inner, b.dx, [=] __device__(Index i) {
    const Index row = i / f.inner, index = row % f.length;
    float sum = 0;
    for (Index pick = f.picks.starts[index]; pick < f.picks.starts[index + 1]; ++pick)
      sum += b.dy[(row / f.length * f.count + f.picks.order[pick]) * f.inner + i % f.inner];
    return sum;
  });
}

inline op::Take<float> as_take(const op::Gather<float>& f) {
  return {f.rows, f.in, f.out, 1, f.x, f.columns, f.picks, f.y};
}

inline void run(Context& context, const op::Gather<float>& f) { run(context, as_take(f)); }

inline void run(Context& context, const op::GatherBackward<float>& b) {
  const op::Gather<float> f = b.forward;
  if (f.picks.starts != nullptr) return run(context, op::TakeBackward<float>{as_take(f), b.dy, b.dx});
  for_each(context, b.dx ? f.rows : 0, [=] __device__(Index row) {
    float* dx = b.dx.data + row * f.in;
    for (Index i = 0; !b.dx.add && i < f.in; ++i) dx[i] = 0;
    for (Index j = 0; j < f.out; ++j) dx[f.columns[j]] += b.dy[row * f.out + j];
  });
}

}  // namespace maniera::cuda
