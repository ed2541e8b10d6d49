// Lines from a stream that may never end one.
#pragma once

#include <istream>
#include <limits>
#include <string>

#include "maniera/core/error.hpp"

namespace maniera::io {

inline constexpr std::size_t longest_line = 1 << 20;

/// False at the end. A line beyond the limit is an error, after which the next call gives the next line.
inline bool read_line(std::istream& input, std::string& line) {
  line.clear();
  for (char letter = 0; input.get(letter) && letter != '\n'; line += letter) {
    if (line.size() < longest_line) continue;
    input.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    fail("a line is longer than the limit of ", longest_line >> 20, " MB");
  }
  return input || !line.empty();
}

}  // namespace maniera::io
