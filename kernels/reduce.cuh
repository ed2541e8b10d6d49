// Sums and maxima, bound by memory. A long axis is reduced in fixed blocks, and then their results are.
#pragma once

#include "loops.cuh"
#include "maniera/backend/ref/reduce.hpp"

namespace maniera::cuda {

struct Joining {
  op::Reduction reduction;

  __device__ float operator()(float a, float b) const { return ref::evaluate(reduction, a, b); }
};

/// Neighbouring threads read neighbouring values: a warp shares a block of the last axis, and along any other
/// a thread has a block to itself.
inline void run(Context& context, const op::Reduce<float>& f) {
  const bool by_warps = f.inner == 1 && f.length >= 32;
  const Index block = by_warps ? 2048 : 64, blocks = std::max<Index>(1, ceil_div(f.length, block));
  const Index results = f.outer * blocks * f.inner;
  const PutSum emit = blocks == 1 ? PutSum{f.y, f.scale} : PutSum{{context.floats(results)}};
  const Joining join{f.reduction};
  if (by_warps) {
    for_each_row(context, results, [=] __device__(Index part) {
      const Index first = part % blocks * block;
      float result = f.neutral();
      for (Index k = first + lane(); k < first + block && k < f.length; k += 32)
        result = join(result, f.x[part / blocks * f.length + k]);
      result = warp_reduce(result, join);
      if (lane() == 0) emit(part, result);
    });
  } else {
    for_each(context, results, [=] __device__(Index i) {
      const Index part = i / f.inner, first = part % blocks * block;
      float result = f.neutral();
      for (Index k = first; k < first + block && k < f.length; ++k)
        result = join(result, f.x[(part / blocks * f.length + k) * f.inner + i % f.inner]);
      emit(i, result);
    });
  }
  if (blocks > 1)
    run(context, op::Reduce<float>{f.reduction, f.outer, blocks, f.inner, emit.to.data, f.scale, f.y});
}

}  // namespace maniera::cuda
