// Tensors as the kernels see them.
#pragma once

#include "maniera/backend/operations.hpp"
#include "simt.cuh"

namespace maniera::cuda {

/// fp32 or bf16 values. The choice is the same for all threads, so it costs a predicate and spares every
/// kernel a second copy.
struct Values {
  void* data = nullptr;
  bool half = false;

  constexpr Values() = default;
  constexpr Values(void* start, bool is_half) : data(start), half(is_half) {}
  constexpr Values(const float* floats) : data(const_cast<float*>(floats)) {}

  constexpr explicit operator bool() const { return data != nullptr; }
  [[nodiscard]] constexpr Values from(Index offset) const {
    return {static_cast<char*>(data) + offset * (half ? 2 : 4), half};
  }

  __device__ float operator[](Index i) const {
    return half ? __bfloat162float(static_cast<const __nv_bfloat16*>(data)[i])
                : static_cast<const float*>(data)[i];
  }
  __device__ void set(Index i, float value) const {
    if (half) {
      static_cast<__nv_bfloat16*>(data)[i] = __float2bfloat16_rn(value);
    } else {
      static_cast<float*>(data)[i] = value;
    }
  }
  __device__ void put(Index i, float value, bool add) const { set(i, add ? value + (*this)[i] : value); }
  /// What set() would store.
  [[nodiscard]] __device__ float rounded(float value) const {
    return half ? __bfloat162float(__float2bfloat16_rn(value)) : value;
  }
};

__device__ inline void put(Gradient<float> gradient, Index i, float value) {
  if (gradient) gradient.data[i] = gradient.add ? gradient.data[i] + value : value;
}

struct alignas(8) Pair {
  float first, second;
};

/// Cuts a fused operation's `kept` into tensors. With a null start it only measures.
class Room {
 public:
  Room(float* start, bool is_half) : start_(start), half_(is_half) {}

  float* floats(Index count) {
    const Index offset = std::exchange(used_, used_ + round_up(count, 64));
    return start_ != nullptr ? start_ + offset : nullptr;
  }
  Pair* pairs(Index count) { return reinterpret_cast<Pair*>(floats(2 * count)); }
  Values values(Index count) { return {floats(half_ ? ceil_div(count, 2) : count), half_}; }
  [[nodiscard]] Index used() const { return used_; }

 private:
  float* start_;
  bool half_;
  Index used_ = 0;
};

}  // namespace maniera::cuda
