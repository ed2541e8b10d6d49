// The instruction sets that the kernels are compiled for.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "maniera/core/error.hpp"
#include "maniera/core/text.hpp"

#if defined(__GNUC__) && !defined(__CUDACC__) && !defined(MANIERA_NO_VECTOR_EXTENSIONS)
#define MANIERA_VECTOR_EXTENSIONS
#if defined(__x86_64__)
#define MANIERA_X86_KERNELS
#elif defined(__aarch64__)
#define MANIERA_ARM_KERNELS
#endif
#endif

namespace maniera::cpu {

enum class Isa : std::uint8_t { portable, avx2, avx512 };
inline constexpr std::array isas_best_first{Isa::avx512, Isa::avx2, Isa::portable};

constexpr std::string_view name(Isa isa) {
  return std::array<std::string_view, 3>{"portable", "avx2", "avx512"}[static_cast<std::size_t>(isa)];
}

inline bool is_supported(Isa isa) {
#if defined(MANIERA_X86_KERNELS)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (isa == Isa::avx2) return avx2;
  if (isa == Isa::avx512)
    return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
#endif
  return isa == Isa::portable;
}

/// The one that the environment variable MANIERA_ISA names, or else the best that is supported.
inline Isa default_isa() {
  const char* setting = std::getenv("MANIERA_ISA");
  const std::string_view wanted = setting != nullptr ? setting : "";
  for (const Isa isa : isas_best_first) {
    if (wanted.empty() ? is_supported(isa) : wanted == name(isa)) return isa;
  }
  fail("MANIERA_ISA is ", in_quotes(wanted), "; it can be avx512, avx2 or portable");
}

}  // namespace maniera::cpu
