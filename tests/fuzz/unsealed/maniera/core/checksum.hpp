// Takes the place of the real checksum in the fuzzers, which could never guess their way past one.
#pragma once

#include <cstdint>
#include <string_view>

namespace maniera {

inline std::uint32_t extend_crc32(std::uint32_t /*crc*/, std::string_view /*bytes*/) { return 0; }

}  // namespace maniera
