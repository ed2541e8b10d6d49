// Operands in fewer bits. A Vec then holds words of two or four values, which are only ever moved as floats.
//
// A word takes the same lane of several vectors, so packing needs no shuffle. Any order of the depth serves,
// as long as both factors have the same.

/// Applies `function` to the lanes as unsigned integers.
#if defined(MANIERA_VECTOR_EXTENSIONS)
template <class Function, class... Vectors>
MANIERA_FLATTEN Vec on_bits(Function function, Vectors... vectors) {
  return reinterpret_cast<Vec>(function(reinterpret_cast<Bits>(vectors)...));
}
inline Vec from_integers(Vec bits) {
  using Integers [[gnu::vector_size(sizeof(Vec))]] = std::int32_t;
  return __builtin_convertvector(reinterpret_cast<Integers>(bits), Vec);
}
#else
template <class Function, class... Vectors>
Vec on_bits(Function function, Vectors... vectors) {
  Vec result;
  for (Index lane = 0; lane < lanes; ++lane)
    result[lane] = std::bit_cast<float>(function(std::bit_cast<std::uint32_t>(vectors[lane])...));
  return result;
}
inline Vec from_integers(Vec bits) {
  for (float& value : bits.values) value = static_cast<float>(std::bit_cast<std::int32_t>(value));
  return bits;
}
#endif

inline Vec splat_word(const float* word) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, word, sizeof bits);
  return on_bits([bits](auto zeros) { return zeros | bits; }, Vec{});
}

/// Adding it rounds to an integer, which is left in the low bits.
inline constexpr float integer_rounder = 0x1.8p23F;

/// An int16 operand is scaled to this length along the depth, the other factor to at most twice that. By
/// Cauchy and Schwarz no value then exceeds 16 bits, and no sum 32.
inline constexpr float int16_length = 32000;

/// What one integer step stands for, given the sum of squares. A NaN or infinity stays, and so shows in the
/// result. The floor covers squares that were flushed to zero.
inline Vec int16_step(Vec squares) {
  const Vec floored = squares + 1e-30F;
  return floored * inverse_root(floored) * (1 / int16_length);
}

/// Makes a cut to bf16 round. Added as an integer, the half would carry some NaNs over to zero.
inline Vec plus_half_step(Vec x) {
  return x + on_bits([](auto bits) { return bits & 0xff800000U; }, x) * 0x1p-8F;
}

/// `scale` is for int16 alone.
template <Format F>
Vec pack_pair(Vec low, Vec high, [[maybe_unused]] Vec scale) {
  if constexpr (F == Format::bf16) {
    return on_bits([](auto a, auto b) { return a >> 16 | (b & 0xffff0000U); }, plus_half_step(low),
                   plus_half_step(high));
  } else {
    return on_bits([](auto a, auto b) { return (a & 0xffffU) | b << 16; }, low * scale + integer_rounder,
                   high * scale + integer_rounder);
  }
}

/// The low bytes of four values that have had integer_rounder added.
inline Vec pack_bytes(const Vec* rounded) {
  return on_bits([](auto a, auto b, auto c,
                    auto d) { return (a & 0xffU) | (b & 0xffU) << 8 | (c & 0xffU) << 16 | d << 24; },
                 rounded[0], rounded[1], rounded[2], rounded[3]);
}

/// The lowest value of the first factor's bytes: x86 takes them as unsigned, and Arm as signed. The second
/// factor's are signed.
#if defined(__aarch64__)
inline constexpr int lowest_byte = -128;
#else
inline constexpr int lowest_byte = 0;
#endif

/// The twin of the dot-product instructions.
template <Format F>
Vec add_dot_plainly(Vec sum, Vec a, Vec b) {
  if constexpr (F == Format::bf16) {
    const auto low = [](auto word) { return word << 16; };
    const auto high = [](auto word) { return word & 0xffff0000U; };
    return sum + on_bits(high, a) * on_bits(high, b) + on_bits(low, a) * on_bits(low, b);
  } else {
    return on_bits(
        [](auto total, auto left, auto right) {
          constexpr unsigned width = 32 / values_in_word(F), mask = (1U << width) - 1,
                             sign = 1U << (width - 1);
          constexpr unsigned left_sign = F == Format::int8 && lowest_byte == 0 ? 0 : sign;
          MANIERA_UNROLL
          for (unsigned shift = 0; shift < 32; shift += width)
            total += (((left >> shift & mask) ^ left_sign) - left_sign) *
                     (((right >> shift & mask) ^ sign) - sign);
          return total;
        },
        sum, a, b);
  }
}

/// Whether any processor of this instruction set has_dot_product().
constexpr bool may_have_dot_product([[maybe_unused]] Format format) {
#if defined(MANIERA_ARM_KERNELS)
  return format == Format::int8;
#else
  return isa == Isa::avx512 || (isa == Isa::avx2 && is_integer(format));
#endif
}

/// sum + a . b, word by word. The instructions are written out, since intrinsics would need all the kernels
/// compiled again for each of them. Braces hold AT&T's order and Intel's.
template <Format F, bool HasInstruction>
Vec add_dot(Vec sum, Vec a, Vec b) {
  if constexpr (F == Format::fp32) {
    return sum + a * b;
#if defined(MANIERA_X86_KERNELS)
  } else if constexpr (HasInstruction && F == Format::bf16) {
    asm("vdpbf16ps {%2, %1, %0|%0, %1, %2}" : "+v"(sum) : "v"(a), "v"(b));
  } else if constexpr (HasInstruction && F == Format::int16 && isa == Isa::avx512) {
    asm("vpdpwssd {%2, %1, %0|%0, %1, %2}" : "+v"(sum) : "v"(a), "v"(b));
  } else if constexpr (HasInstruction && isa == Isa::avx512) {
    asm("vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+v"(sum) : "v"(a), "v"(b));
  } else if constexpr (HasInstruction && F == Format::int16) {
    asm("%{vex%} vpdpwssd {%2, %1, %0|%0, %1, %2}" : "+x"(sum) : "x"(a), "x"(b));
  } else if constexpr (HasInstruction) {
    asm("%{vex%} vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+x"(sum) : "x"(a), "x"(b));
  } else if constexpr (F == Format::int16 && isa != Isa::portable) {
    // As one statement, or the compiler multiplies first and runs out of registers.
    Vec pairs;
    asm("vpmaddwd {%3, %2, %1|%1, %2, %3}\n\tvpaddd {%1, %0, %0|%0, %0, %1}"
        : "+v"(sum), "=&v"(pairs)
        : "v"(a), "v"(b));
#elif defined(MANIERA_ARM_KERNELS)
  } else if constexpr (HasInstruction) {
    // sdot by its code. An assembler takes the name only under an .arch that would hold for the whole file.
    asm(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        ".set .Lv\\n, \\n\n.endr\n"
        ".inst 0x4e809400 | .L%0 | (.L%1 << 5) | (.L%2 << 16)"
        : "+w"(sum)
        : "w"(a), "w"(b));
#endif
  } else {
    sum = add_dot_plainly<F>(sum, a, b);
  }
  return sum;
}
