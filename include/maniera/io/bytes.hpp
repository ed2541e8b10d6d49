// Little-endian numbers and sized strings in a string of bytes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "maniera/core/error.hpp"

namespace maniera::io {

inline void put_fixed(std::string& bytes, std::uint64_t value, int width) {
  for (int i = 0; i < width; ++i) bytes += static_cast<char>(value >> (8 * i));
}

inline std::uint64_t get_fixed(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    value |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  return value;
}

inline void append_sized(std::string& bytes, std::string_view part) {
  put_fixed(bytes, part.size(), 8);
  bytes += part;
}

/// Takes from the front of `rest` what append_sized() put there.
inline std::string_view take_sized(std::string_view& rest) {
  const std::uint64_t size = get_fixed(rest.substr(0, 8));
  require(rest.size() >= 8 && size <= rest.size() - 8, "a message is cut short");
  return std::exchange(rest, rest.substr(8 + size)).substr(8, size);
}

}  // namespace maniera::io
