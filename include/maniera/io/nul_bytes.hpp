// What zero bytes in a text of games mean: nothing, lost data, or that it is no such text.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "maniera/core/error.hpp"
#include "maniera/io/signatures.hpp"

namespace maniera::io::detail {

/// A few become spaces. Those that stay mark damage: a longer run, or one where a piece's letter may have
/// been.
inline void blank_stray_nuls(std::span<char> bytes, bool at_start, const std::string& source) {
  constexpr std::size_t longest_stray = 7;
  const std::string_view text(bytes.data(), bytes.size());
  std::size_t start = text.find('\0');
  if (start == std::string_view::npos) return;
  require(!contains(text, {"[\0E\0", 4}) && !contains(text, {"[\0W\0", 4}), source,
          " has text in another encoding joined to it; give them as two files");
  require(!at_start || start >= sample_bytes || has_pgn(text), source,
          " is a binary file, not PGN. Export a database as PGN");
  for (std::size_t end = 0; start < text.size(); start = text.find('\0', end)) {
    end = std::min(text.find_first_not_of('\0', start), text.size());
    const bool opens_move = start > 0 && (is_space(text[start - 1]) || text[start - 1] == '.') &&
                            end < text.size() && text[end] >= 'a' && text[end] <= 'z';
    if (end - start <= longest_stray && !opens_move)
      std::ranges::fill(bytes.subspan(start, end - start), ' ');
  }
}

}  // namespace maniera::io::detail
