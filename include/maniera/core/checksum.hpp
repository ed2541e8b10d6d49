// CRC-32 as zlib computes it, so that any language can check our files.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace maniera {

namespace detail {

/// Table k holds the effect of a byte that has k more after it.
inline constexpr auto crc_tables = [] {
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t crc = byte;
    for (auto& table : tables) {
      for (int shift = 0; shift < 8; ++shift) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0xedb88320 : 0);
      table[byte] = crc;
    }
  }
  return tables;
}();

}  // namespace detail

/// Continues `crc` over `bytes`; start from 0.
inline std::uint32_t extend_crc32(std::uint32_t crc, std::string_view bytes) {
  const auto& t = detail::crc_tables;
  const auto at = [&](int i) -> std::uint32_t { return static_cast<unsigned char>(bytes[i]); };
  crc = ~crc;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    crc = t[7][at(0) ^ (crc & 255)] ^ t[6][at(1) ^ ((crc >> 8) & 255)] ^ t[5][at(2) ^ ((crc >> 16) & 255)] ^
          t[4][at(3) ^ (crc >> 24)] ^ t[3][at(4)] ^ t[2][at(5)] ^ t[1][at(6)] ^ t[0][at(7)];
  }
  for (; !bytes.empty(); bytes.remove_prefix(1)) crc = (crc >> 8) ^ t[0][at(0) ^ (crc & 255)];
  return ~crc;
}

}  // namespace maniera
