// Compiles the kernels once for each instruction set, and routes an operation to the chosen one.
#pragma once

// The kernels include nothing themselves: a header first seen under a target pragma would be compiled for it.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <numbers>
#include <utility>

#include "maniera/backend/cpu.hpp"
#include "maniera/backend/cpu/array_vector.hpp"
#include "maniera/backend/cpu/lookahead.hpp"
#include "maniera/backend/cpu/tiling.hpp"
#include "maniera/backend/ref.hpp"

#define MANIERA_PRAGMA(...) _Pragma(#__VA_ARGS__)
#if defined(__clang__)
#define MANIERA_TARGET_BEGIN(features) \
  MANIERA_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define MANIERA_TARGET_END MANIERA_PRAGMA(clang attribute pop)
#else
#define MANIERA_TARGET_BEGIN(features) MANIERA_PRAGMA(GCC push_options) MANIERA_PRAGMA(GCC target(features))
#define MANIERA_TARGET_END MANIERA_PRAGMA(GCC pop_options)
#endif

// Vectors stay in registers only if loops over them are unrolled and the lambdas that take them inlined.
// With a sanitizer's check on each access they do not anyway, and the build would take minutes.
#if defined(MANIERA_VECTOR_EXTENSIONS) && !defined(__SANITIZE_ADDRESS__)
#define MANIERA_UNROLL MANIERA_PRAGMA(GCC unroll 12)
#define MANIERA_UNROLL_BY_4 MANIERA_PRAGMA(GCC unroll 4)
#define MANIERA_FLATTEN [[gnu::flatten]]
#else
#define MANIERA_UNROLL
#define MANIERA_UNROLL_BY_4
#define MANIERA_FLATTEN
#endif

#if defined(__clang__) || __GNUC__ >= 12
#define MANIERA_SHUFFLE __builtin_shufflevector
#else
#define MANIERA_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, decltype((a) < (b)){__VA_ARGS__})
#endif

// A tile of the matrix product is 6 rows of `tile_vectors` accumulators: 24 of 32 registers, or 12 of 16.
namespace maniera::cpu::portable {
inline constexpr Isa isa = Isa::portable;
inline constexpr Index lanes = 4;
inline constexpr Index tile_vectors = 2;
#include "maniera/backend/cpu/kernels/all.inl"
}  // namespace maniera::cpu::portable

#if defined(MANIERA_X86_KERNELS)
MANIERA_TARGET_BEGIN("avx2,fma")
namespace maniera::cpu::avx2 {
inline constexpr Isa isa = Isa::avx2;
inline constexpr Index lanes = 8;
inline constexpr Index tile_vectors = 2;
#include "maniera/backend/cpu/kernels/all.inl"  // NOLINT(readability-duplicate-include)
}  // namespace maniera::cpu::avx2
MANIERA_TARGET_END

MANIERA_TARGET_BEGIN("avx512f,avx512bw,avx2,fma")
namespace maniera::cpu::avx512 {
inline constexpr Isa isa = Isa::avx512;
inline constexpr Index lanes = 16;
inline constexpr Index tile_vectors = 4;
#include "maniera/backend/cpu/kernels/all.inl"  // NOLINT(readability-duplicate-include)
}  // namespace maniera::cpu::avx512
MANIERA_TARGET_END
#endif

template <class Operation>
void maniera::Cpu::run(const Operation& operation) {
  const std::lock_guard lock(turn_);
  const Arena::Scope scope(context_.scratch);
#if defined(MANIERA_X86_KERNELS)
  if (isa_ == cpu::Isa::avx512) return cpu::avx512::run(context_, operation);
  if (isa_ == cpu::Isa::avx2) return cpu::avx2::run(context_, operation);
#endif
  cpu::portable::run(context_, operation);
}

template <class Operation>
void maniera::Cpu::run_portable(const Operation& operation) {
  const std::lock_guard lock(turn_);
  const Arena::Scope scope(context_.scratch);
  cpu::portable::run(context_, operation);
}
