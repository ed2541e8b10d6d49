// IEEE half precision, for storage.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace maniera {

/// Rounds to nearest, ties to even. Beyond 65,504 the result is infinite.
inline std::uint16_t to_half(float value) {
  const auto sign = static_cast<std::uint16_t>(std::signbit(value) ? 0x8000 : 0);
  const float size = std::fabs(value);
  if (!(size < 65520)) return sign | (std::isnan(value) ? 0x7e00 : 0x7c00);
  if (size < 0x1p-14F) return sign | static_cast<std::uint16_t>(std::lrint(size * 0x1p24F));
  const std::uint32_t bits = std::bit_cast<std::uint32_t>(size) - (112U << 23);
  return sign | static_cast<std::uint16_t>((bits + 0xfff + ((bits >> 13) & 1)) >> 13);
}

inline float from_half(std::uint16_t half) {
  const std::uint32_t size = half & 0x7fffU;
  const std::uint32_t rebias = (size >= 0x7c00 ? 224U : 112U) << 23;
  const float value =
      size < 0x400 ? static_cast<float>(size) * 0x1p-24F : std::bit_cast<float>((size << 13) + rebias);
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) | ((half & 0x8000U) << 16));
}

}  // namespace maniera
