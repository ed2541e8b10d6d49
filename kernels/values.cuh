// Tensors as the kernels see them.
#pragma once

#include "floats.cuh"
#include "maniera/backend/operations.hpp"

namespace maniera::cuda {

/// How many values a thread takes at once where rows allow it: 16 bytes of bf16.
inline constexpr int wide_run = 8;

/// fp32 or bf16 values. The choice is the same for all threads, so it costs a predicate for each run, and
/// spares the kernels that memory bounds a second copy.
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

  /// A run of 1, or an aligned one of `wide_run`.
  template <int N>
  [[nodiscard]] __device__ Floats<N> load(Index i) const {
    if constexpr (N == 1) {
      return {(*this)[i]};
    } else if (half) {
      const auto halves = load_wide<Wide>(from(i).data);
      return each<N>([&](int k) { return half_of(halves.words[k / 2], k % 2); });
    } else {
      const Floats<4> parts[2]{load_wide<Floats<4>>(from(i).data), load_wide<Floats<4>>(from(i + 4).data)};
      return each<N>([&](int k) { return parts[k / 4][k % 4]; });
    }
  }
  template <int N>
  __device__ void store(Index i, const Floats<N>& v) const {
    if constexpr (N == 1) {
      set(i, v[0]);
    } else if (half) {
      store_wide(from(i).data, Wide{to_halves(v[0], v[1]), to_halves(v[2], v[3]), to_halves(v[4], v[5]),
                                    to_halves(v[6], v[7])});
    } else {
      store_wide(from(i).data, Floats<4>{v[0], v[1], v[2], v[3]});
      store_wide(from(i + 4).data, Floats<4>{v[4], v[5], v[6], v[7]});
    }
  }

  /// What set() would store.
  [[nodiscard]] __device__ float rounded(float value) const {
    return half ? __bfloat162float(__float2bfloat16_rn(value)) : value;
  }
};

__device__ inline void put(Gradient<float> gradient, Index i, float value) {
  if (gradient) gradient.data[i] = gradient.add ? gradient.data[i] + value : value;
}

template <int N>
__device__ void put(Gradient<float> gradient, Index i, const Floats<N>& run) {
  const Values to(gradient.data);
  if (gradient) to.store(i, gradient.add ? to.load<N>(i) + run : run);
}

/// Whether rows of this length in all these tensors can go in wide runs.
inline bool suits_wide_runs(Index length, std::initializer_list<Values> tensors) {
  return length % wide_run == 0 && std::ranges::all_of(tensors, is_wide_aligned, &Values::data);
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
  template <class T>
  T* array(Index count) {
    return reinterpret_cast<T*>(floats(count * static_cast<Index>(sizeof(T) / sizeof(float))));
  }
  Pair* pairs(Index count) { return array<Pair>(count); }
  Values values(Index count) { return {floats(half_ ? ceil_div(count, 2) : count), half_}; }
  [[nodiscard]] Index used() const { return used_; }

 private:
  float* start_;
  bool half_;
  Index used_ = 0;
};

}  // namespace maniera::cuda
