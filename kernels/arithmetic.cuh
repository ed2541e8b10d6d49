// A thread for each value, bound by memory.
#pragma once

#include "elementwise.cuh"
#include "maniera/backend/ref/arithmetic.hpp"

namespace maniera::cuda {

__device__ inline ValueAndSlope evaluate(op::UnaryFunction function, float x) {
  if (function == op::UnaryFunction::exp) return {expf(x), expf(x)};
  if (function == op::UnaryFunction::log) return {logf(x), 1 / x};
  if (function == op::UnaryFunction::sqrt) return {sqrtf(x), 0.5F / sqrtf(x)};
  return {fminf(x, 0) - log1pf(expf(-fabsf(x))), sigmoid(-x)};
}

inline void run(Context& context, const op::Unary<float>& f) {
  for_each(context, f.size, [=] __device__(Index i) { f.y[i] = evaluate(f.function, f.x[i]).value; });
}

inline void run(Context& context, const op::UnaryBackward<float>& b) {
  const op::Unary<float> f = b.forward;
  for_each(context, f.size,
           [=] __device__(Index i) { put(b.dx, i, b.dy[i] * evaluate(f.function, f.x[i]).slope); });
}

inline void run(Context& context, const op::Binary<float>& f) {
  for_each(context, f.walk.size(), [=] __device__(Index i) {
    const op::Walk::Offsets at = f.walk.offsets(i);
    put(f.y, i, f.scale * ref::evaluate(f.function, f.a[at.first], f.b[at.second]));
  });
}

inline void run(Context& context, const op::Dropout<float>& f) {
  for_each(context, f.size, [=] __device__(Index i) {
    put(f.y, i, f.x[i] * (f.draw(*f.key, static_cast<std::uint32_t>(i)) < f.threshold ? 0 : f.scale));
  });
}

}  // namespace maniera::cuda
