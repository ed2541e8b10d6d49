// Moves as books and word processors set them, in ASCII.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "maniera/core/text.hpp"

namespace maniera::io::detail {

/// Figurines become letters, and signs of judgement become spaces. Other letters stay.
inline std::string in_plain_notation(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 14> replacements{{
      {"♔♚", "K"},
      {"♕♛", "Q"},
      {"♖♜", "R"},
      {"♗♝", "B"},
      {"♘♞", "N"},
      {"♙♟\uFE0E\uFE0F\u200B", ""},
      {"‐‑‒–—−", "-"},
      {"×", "x"},
      {"½", "1/2"},
      {"¼", "1/4"},
      {"¾", "3/4"},
      {"†‡", "+"},
      {"“”„", "\""},
      {"\u00A0\u2009\u202F\uFEFF…±∓⩲⩱∞□‼⁇⁉⁈→↑⇆⇄∆Δ⨀⊙⌓⟳", " "},
  }};
  const std::string decoded = to_utf8(text);
  std::string plain;
  for (std::size_t start = 0, end = 1; start < decoded.size(); start = end++) {
    while (end < decoded.size() && (decoded[end] & 0xc0) == 0x80) ++end;
    std::string_view letter = std::string_view(decoded).substr(start, end - start);
    for (const auto& [letters, replacement] : replacements) {
      if (letter.size() < 2 || letters.find(letter) == std::string_view::npos) continue;
      letter = replacement;
      break;
    }
    plain += letter;
  }
  return plain;
}

inline std::string_view trimmed(std::string_view text, std::string_view unwanted = " \t") {
  text.remove_prefix(std::min(text.find_first_not_of(unwanted), text.size()));
  return text.substr(0, text.find_last_not_of(unwanted) + 1);
}

}  // namespace maniera::io::detail
