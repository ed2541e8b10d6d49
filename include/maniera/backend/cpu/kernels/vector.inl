// A vector of `lanes` floats, and loops that run over any length with it.

#if defined(MANIERA_VECTOR_EXTENSIONS)

using Vec [[gnu::vector_size(lanes * sizeof(float))]] = float;
using UnalignedVec [[gnu::vector_size(lanes * sizeof(float)), gnu::aligned(alignof(float))]] = float;
using Bits [[gnu::vector_size(lanes * sizeof(float))]] = std::uint32_t;

inline Vec load(const float* from) { return *reinterpret_cast<const UnalignedVec*>(from); }
inline void store(float* to, Vec value) { *reinterpret_cast<UnalignedVec*>(to) = value; }
inline Vec if_greater(Vec a, Vec b, Vec then, Vec otherwise) { return a > b ? then : otherwise; }
inline Vec if_equal(Vec a, Vec b, Vec then, Vec otherwise) { return a == b ? then : otherwise; }

/// For a positive x: its exponent field, and itself with the exponent 0.
inline Vec biased_exponent(Vec x) {
  return reinterpret_cast<Vec>(reinterpret_cast<Bits>(x) >> 23 | 0x4b000000) - 0x1p23F;
}
inline Vec mantissa(Vec x) {
  return reinterpret_cast<Vec>((reinterpret_cast<Bits>(x) & 0x7fffff) | 0x3f800000);
}

/// Each lane's bits times 2^23, which moves a small integer into the exponent field.
inline Vec bits_to_exponent(Vec x) { return reinterpret_cast<Vec>(reinterpret_cast<Bits>(x) << 23); }
/// 1 / sqrt(x) within 4%, from halving the exponent.
inline Vec rough_inverse_root(Vec x) {
  return reinterpret_cast<Vec>(0x5f3759df - (reinterpret_cast<Bits>(x) >> 1));
}

inline void transpose_4x4(const float* from, Index from_stride, float* to, Index to_stride) {
  using Four [[gnu::vector_size(16), gnu::aligned(alignof(float))]] = float;
  const auto row = [=](Index i) -> Four { return *reinterpret_cast<const Four*>(from + i * from_stride); };
  const auto put = [=](Index i, Four value) { std::memcpy(to + i * to_stride, &value, sizeof value); };
  const Four ab_low = MANIERA_SHUFFLE(row(0), row(1), 0, 4, 1, 5),
             ab_high = MANIERA_SHUFFLE(row(0), row(1), 2, 6, 3, 7);
  const Four cd_low = MANIERA_SHUFFLE(row(2), row(3), 0, 4, 1, 5),
             cd_high = MANIERA_SHUFFLE(row(2), row(3), 2, 6, 3, 7);
  put(0, MANIERA_SHUFFLE(ab_low, cd_low, 0, 1, 4, 5));
  put(1, MANIERA_SHUFFLE(ab_low, cd_low, 2, 3, 6, 7));
  put(2, MANIERA_SHUFFLE(ab_high, cd_high, 0, 1, 4, 5));
  put(3, MANIERA_SHUFFLE(ab_high, cd_high, 2, 3, 6, 7));
}

#else

using Vec = ArrayVector<float, lanes>;

inline Vec load(const float* from) {
  Vec value;
  std::copy_n(from, lanes, value.values.begin());
  return value;
}
inline void store(float* to, Vec value) { std::copy_n(value.values.begin(), lanes, to); }
inline Vec if_greater(Vec a, Vec b, Vec then, Vec otherwise) {
  for (Index lane = 0; lane < lanes; ++lane) then[lane] = a[lane] > b[lane] ? then[lane] : otherwise[lane];
  return then;
}
inline Vec if_equal(Vec a, Vec b, Vec then, Vec otherwise) {
  for (Index lane = 0; lane < lanes; ++lane) then[lane] = a[lane] == b[lane] ? then[lane] : otherwise[lane];
  return then;
}

inline Vec biased_exponent(Vec x) {
  for (float& value : x.values) value = static_cast<float>(std::bit_cast<std::uint32_t>(value) >> 23);
  return x;
}

inline Vec mantissa(Vec x) {
  for (float& value : x.values)
    value = std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) & 0x7fffff) | 0x3f800000);
  return x;
}

inline Vec bits_to_exponent(Vec x) {
  for (float& value : x.values) value = std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) << 23);
  return x;
}
inline Vec rough_inverse_root(Vec x) {
  for (float& value : x.values)
    value = std::bit_cast<float>(0x5f3759df - (std::bit_cast<std::uint32_t>(value) >> 1));
  return x;
}
inline void transpose_4x4(const float* from, Index from_stride, float* to, Index to_stride) {
  for (Index i = 0; i < 16; ++i) to[i % 4 * to_stride + i / 4] = from[i / 4 * from_stride + i % 4];
}

#endif

inline Vec splat(float value) { return value - Vec{}; }
/// These three pass a NaN in `a` on, so that a diverged run shows in its loss.
inline Vec max(Vec a, Vec b) { return if_greater(b, a, b, a); }
inline Vec min(Vec a, Vec b) { return if_greater(a, b, b, a); }
inline Vec relu(Vec a) { return max(a, Vec{}); }
inline Vec where_positive(Vec test, Vec value) { return if_greater(test, Vec{}, value, Vec{}); }

template <class Join>
float reduce(Vec vector, Join join) {
  std::array<float, lanes> values;
  store(values.data(), vector);
  MANIERA_UNROLL
  for (Index half = lanes / 2; half > 0; half /= 2) {
    MANIERA_UNROLL
    for (Index lane = 0; lane < half; ++lane) values[lane] = join(values[lane], values[lane + half]);
  }
  return values[0];
}

/// A bit for each lane whose bits are not all zero.
inline std::uint64_t nonzero_lanes(Vec x) {
  std::uint32_t set = 0;
#if defined(MANIERA_X86_KERNELS)
  if constexpr (isa == Isa::avx512) {
    asm("{vptestmd %1, %1, %%k1; kmovw %%k1, %0|vptestmd k1, %1, %1; kmovw %0, k1}"
        : "=r"(set)
        : "v"(x)
        : "k1");
    return set;
  } else if constexpr (isa == Isa::avx2) {
    asm("vmovmskps {%1, %0|%0, %1}" : "=r"(set) : "x"(reinterpret_cast<Bits>(x) != 0));
    return set;
  }
#endif
  const auto words = std::bit_cast<std::array<std::uint32_t, lanes>>(x);
  for (Index lane = 0; lane < lanes; ++lane) set |= std::uint32_t{words[lane] != 0} << lane;
  return set;
}

/// Out of line: they are rare, and a copy in every loop's tail would double the time to compile it.
MANIERA_NOINLINE inline Vec load_part(const float* from, Index count) {
#if defined(MANIERA_X86_KERNELS)
  if constexpr (isa == Isa::avx512) {
    Vec value;
    asm("{kmovw %2, %%k1; vmovups (%1), %0%{%%k1%}%{z%}|kmovw k1, %2; vmovups %0%{k1%}%{z%}, [%1]}"
        : "=v"(value)
        : "r"(from), "r"((1U << count) - 1)
        : "k1", "memory");
    return value;
  }
#endif
  std::array<float, lanes> values{};
  std::copy_n(from, count, values.begin());
  return load(values.data());
}
MANIERA_NOINLINE inline void store_part(float* to, Index count, Vec value) {
#if defined(MANIERA_X86_KERNELS)
  if constexpr (isa == Isa::avx512) {
    asm("{kmovw %2, %%k1; vmovups %0, (%1)%{%%k1%}|kmovw k1, %2; vmovups [%1]%{k1%}, %0}"
        :
        : "v"(value), "r"(to), "r"((1U << count) - 1)
        : "k1", "memory");
    return;
  }
#endif
  std::array<float, lanes> values;
  store(values.data(), value);
  std::copy_n(values.begin(), count, to);
}

/// One vector's worth of positions in a row. Only the last of a row can be Partial; it touches `count`
/// values and reads zeros beyond them.
template <bool Partial>
struct Lanes {
  Index start;
  Index count;

  Vec operator()(const float* row) const {
    if constexpr (!Partial) return load(row + start);
    return load_part(row + start, count);
  }

  void set(float* row, Vec value) const {
    if constexpr (!Partial) return store(row + start, value);
    store_part(row + start, count, value);
  }

  void put(Gradient<float> gradient, Index offset, Vec value) const {
    if (gradient) set(gradient.data + offset, gradient.add ? value + (*this)(gradient.data + offset) : value);
  }

  /// `value`, with `filler` in the lanes past the row's end.
  [[nodiscard]] Vec padded(Vec value, float filler) const {
    for (Index lane = count; Partial && lane < lanes; ++lane) value[lane] = filler;
    return value;
  }
};

/// Calls body(Lanes) over [begin, end).
template <class Body>
MANIERA_FLATTEN void for_lanes(Index begin, Index end, Body body) {
  for (; begin + lanes <= end; begin += lanes) body(Lanes<false>{begin, lanes});
  if (begin < end) body(Lanes<true>{begin, end - begin});
}

/// The sum of term(Lanes) over [0, size).
template <class Term>
MANIERA_FLATTEN float sum_lanes(Index size, Term term) {
  Vec sum{};
  for_lanes(0, size, [&](auto at) { sum += at.padded(term(at), 0); });
  return reduce(sum, std::plus());
}

inline float dot(const float* a, const float* b, Index size) {
  return sum_lanes(size, [=](auto at) { return at(a) * at(b); });
}

/// for_lanes over [0, size), shared among the threads.
template <class Body>
void split_lanes(Context& context, Index size, Body body) {
  context.split(ceil_div(size, lanes), lanes, [&](Share share) {
    for_lanes(share.begin * lanes, std::min(share.end * lanes, size), body);
  });
}

/// Calls body(item) for each of `count` items, shared among the threads.
template <class Body>
void split_items(Context& context, Index count, Index values_per_item, Body body) {
  const auto work = [&](Share share) {
    for (Index item = share.begin; item < share.end; ++item) body(item);
  };
  if (context.shares(count, values_per_item) <= 1) return context.split(count, values_per_item, work);
  context.balance(count, ceil_div(Context::values_worth_splitting, values_per_item), work);
}

inline bool is_aligned(const float* at) { return reinterpret_cast<std::uintptr_t>(at) % sizeof(Vec) == 0; }

/// Writes past the caches, which saves reading the line first. `to` is aligned, and end_streaming() follows.
inline void stream(float* to, Vec value) {
#if defined(MANIERA_X86_KERNELS)
  if constexpr (lanes > 4) {
    asm volatile("vmovntps {%1, %0|%0, %1}" : "=m"(*reinterpret_cast<Vec*>(to)) : "v"(value) : "memory");
    return;
  }
#endif
  store(to, value);
}

inline void end_streaming() {
#if defined(MANIERA_X86_KERNELS)
  asm volatile("sfence" ::: "memory");
#endif
}

/// Whether a pass over so many floats, read and written, would push its own result out of the caches.
inline bool outgrows_caches(Index floats) { return floats > Index{10} << 20; }
