// Lists of whole numbers as hexadecimal text, which is how a model's settings hold them.
#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "maniera/core/weights.hpp"

namespace maniera {

inline bool is_hex(std::string_view text, int digits_each) {
  return text.size() % digits_each == 0 && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

inline void append_hex(std::string& text, std::uint64_t number, int digits) {
  for (int shift = 4 * digits - 4; shift >= 0; shift -= 4) text += "0123456789abcdef"[(number >> shift) & 15];
}

/// Empty if there is no such setting. `what` is the plural of what the numbers stand for.
inline std::vector<std::uint64_t> hex_list(const Weights& model, const std::string& key, int digits_each,
                                           std::string_view what) {
  if (!model.metadata.contains(key)) return {};
  const std::string& text = model.text(key);
  require(is_hex(text, digits_each), model.source, " has a malformed list of ", what, " as ", key);
  std::vector<std::uint64_t> numbers(text.size() / digits_each);
  for (const char* next = text.data(); std::uint64_t & number : numbers)
    next = std::from_chars(next, next + digits_each, number, 16).ptr;
  return numbers;
}

}  // namespace maniera
