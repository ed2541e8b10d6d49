// One step of a matrix product on tensor cores, in each precision.
#pragma once

#include "context.cuh"

namespace maniera::cuda {

/// What shared memory holds of an operand.
template <Precision P>
using Element = std::conditional_t<P == Precision::bf16, std::uint16_t, float>;

template <Precision P>
__device__ Element<P> to_element(float value) {
  if constexpr (P == Precision::bf16) {
    return __bfloat16_as_ushort(__float2bfloat16_rn(value));
  } else {
    return P == Precision::tf32 ? as_float(to_tf32(value)) : value;
  }
}

/// c += a b for a 16 x 8 tile and 32 bytes along k. fp32 splits each value into two of TF32 and leaves out
/// only the product of the small parts, which keeps 21 bits for three times the work.
template <Precision P>
__device__ void multiply_fragments(float (&c)[4], const Word (&a)[4], Word b0, Word b1) {
  if constexpr (P == Precision::bf16) {
    mma_bf16(c, a, b0, b1);
  } else if constexpr (P == Precision::tf32) {
    mma_tf32(c, a, b0, b1);
  } else {
    const auto large = [](Word word) { return to_tf32(as_float(word)); };
    const auto small = [&](Word word) { return to_tf32(as_float(word) - as_float(large(word))); };
    const Word a_large[4]{large(a[0]), large(a[1]), large(a[2]), large(a[3])};
    const Word a_small[4]{small(a[0]), small(a[1]), small(a[2]), small(a[3])};
    // Tensor cores truncate as they add, which over a long sum would cost what the split gains.
    float step[4]{};
    mma_tf32(step, a_small, large(b0), large(b1));
    mma_tf32(step, a_large, small(b0), small(b1));
    mma_tf32(step, a_large, large(b0), large(b1));
    MANIERA_UNROLLED
    for (int i = 0; i < 4; ++i) c[i] += step[i];
  }
}

/// Where c[i] of this lane lies in its tile.
__device__ inline int fragment_row(int i) { return lane() / 4 + i / 2 * 8; }
__device__ inline int fragment_column(int i) { return lane() % 4 * 2 + i % 2; }

template <Precision P>
using PrecisionTag = std::integral_constant<Precision, P>;

/// Calls body(PrecisionTag), to pick a kernel.
template <class Body>
void with_precision(const Context& context, Body body) {
  switch (context.options.precision) {
    case Precision::fp32: return body(PrecisionTag<Precision::fp32>{});
    case Precision::tf32: return body(PrecisionTag<Precision::tf32>{});
    case Precision::bf16: return body(PrecisionTag<Precision::bf16>{});
  }
}

}  // namespace maniera::cuda
