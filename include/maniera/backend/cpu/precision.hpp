// What the CPU rounds the operands of matrix products to. Sums, parameters and all tensors stay fp32.
#pragma once

#include "maniera/backend/cpu/isa.hpp"

#if defined(MANIERA_X86_KERNELS)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace maniera::cpu {

/// `automatic` is the fastest on this processor. int8 is for inference, and training then takes `automatic`.
enum class Precision : std::uint8_t { fp32, bf16, int16, int8, automatic };

constexpr const char* name(Precision precision) {
  return std::array{"fp32", "bf16", "int16", "int8", "auto"}[static_cast<std::size_t>(precision)];
}

inline Precision precision_named(std::string_view text) {
  using enum Precision;
  for (const Precision precision : {fp32, bf16, int16, int8, automatic}) {
    if (text == name(precision)) return precision;
  }
  fail("the precision can be fp32, bf16, int16, int8 or auto, not ", in_quotes(text));
}

/// What an operand's 32-bit words hold: one value, two, two or four. They are in Precision's order.
enum class Format : std::uint8_t { fp32, bf16, int16, int8 };

constexpr const char* name(Format format) { return name(static_cast<Precision>(format)); }

constexpr int values_in_word(Format format) {
  return format == Format::fp32 ? 1 : format == Format::int8 ? 4 : 2;
}
constexpr bool is_integer(Format format) { return format == Format::int16 || format == Format::int8; }

namespace detail {

struct DotProducts {
  bool avx512_vnni = false, avx512_bf16 = false, avx_vnni = false, arm = false;
};

inline DotProducts find_dot_products() {
  DotProducts found;
#if defined(MANIERA_X86_KERNELS)
  unsigned a = 0, b = 0, c = 0, d = 0;
  if (__get_cpuid_count(7, 0, &a, &b, &c, &d) == 0) return found;
  found.avx512_vnni = (c >> 11 & 1) != 0;
  if (a == 0) return found;
  __get_cpuid_count(7, 1, &a, &b, &c, &d);
  found.avx_vnni = (a >> 4 & 1) != 0;
  found.avx512_bf16 = (a >> 5 & 1) != 0;
#elif defined(MANIERA_ARM_KERNELS) && defined(__ARM_FEATURE_DOTPROD)
  found.arm = true;
#elif defined(MANIERA_ARM_KERNELS) && defined(__linux__)
  found.arm = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#endif
  return found;
}

}  // namespace detail

/// Whether one instruction multiplies two such words and adds them to a sum. If not, a twin does it in
/// several.
inline bool has_dot_product(Isa isa, Format format) {
  static const detail::DotProducts found = detail::find_dot_products();
  if (format == Format::fp32) return true;
  if (isa == Isa::avx512) return format == Format::bf16 ? found.avx512_bf16 : found.avx512_vnni;
  return isa == Isa::avx2 ? is_integer(format) && found.avx_vnni : format == Format::int8 && found.arm;
}

/// The format of each kind of product.
struct Formats {
  Format dense = Format::fp32;
  /// Of 3x3 convolutions: forward in training, backward, and in inference.
  Format forward = Format::fp32, backward = Format::fp32, inference = Format::fp32;

  /// `automatic` goes by the processor and not by a timing, so that a run repeats bit for bit.
  static Formats of(Precision precision, Isa isa) {
    using enum Format;
    if (precision == Precision::fp32) return {};
    // Winograd's output transform magnifies bf16's rounding to 2%, which gradients tolerate and logits don't.
    if (precision == Precision::bf16) return {bf16, int16, bf16, int16};
    if (precision == Precision::int16) return {int16, int16, int16, int16};
    Formats formats = of(isa == Isa::portable ? Precision::fp32
                         : is_bf16_fast(isa)  ? Precision::bf16
                                              : Precision::int16,
                         isa);
    // On x86, Winograd in int16 takes half the instructions of the direct method in int8.
    if (precision == Precision::int8 || (isa == Isa::portable && has_dot_product(isa, int8)))
      formats.inference = int8;
    return formats;
  }

 private:
  /// Intel's instruction does no more in a cycle than its fp32 ones.
  static bool is_bf16_fast([[maybe_unused]] Isa isa) {
#if defined(MANIERA_X86_KERNELS)
    return has_dot_product(isa, Format::bf16) && __builtin_cpu_is("amd");
#else
    return false;
#endif
  }
};

/// Whether this precision falls to twins that are slower than fp32.
inline bool is_emulated(Precision precision, Isa isa) {
  if (precision == Precision::int16) return isa == Isa::portable;
  if (precision == Precision::bf16) return !has_dot_product(isa, Format::bf16);
  return precision == Precision::int8 && !has_dot_product(isa, Format::int8);
}

}  // namespace maniera::cpu
