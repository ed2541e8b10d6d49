// Small helpers for reading and quoting text.
#pragma once

#include <algorithm>
#include <charconv>
#include <locale>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace maniera {

constexpr bool is_space(int letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }
constexpr bool is_digit(int letter) { return letter >= '0' && letter <= '9'; }
constexpr char to_lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}
inline std::string to_lower(std::string text) {
  for (char& letter : text) letter = to_lower(letter);
  return text;
}

/// The number that is the whole of `text`, whatever the locale.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  if constexpr (requires { std::from_chars(text.data(), text.data(), value); }) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  } else {
    // libc++ before version 20, and so macOS, has from_chars for integers only.
    std::istringstream in{std::string(text)};
    in.imbue(std::locale::classic());
    if (text.starts_with('+') || text.find_first_of("xX") != std::string_view::npos ||
        !(in >> std::noskipws >> value) || !in.eof())
      return std::nullopt;
  }
  return value;
}

/// The shortest text that parse_number reads back as `value`.
template <class Number>
std::string format_number(Number value) {
  std::string text(32, '\0');
  text.resize(std::to_chars(text.data(), text.data() + text.size(), value).ptr - text.data());
  return text;
}

/// The non-empty pieces of `text` between any of the separators.
inline std::vector<std::string_view> split(std::string_view text, std::string_view separators = " \t\r\n") {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    if (end > start) pieces.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

/// Without control characters, so that text from a file cannot break a line or drive a terminal.
inline std::string printable(std::string_view text) {
  std::string result(text);
  std::replace_if(
      result.begin(), result.end(), [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, '?');
  return result;
}

/// A user's text as it stands in a message.
inline std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 100;
  return "'" + printable(text.substr(0, longest)) + (text.size() > longest ? "...'" : "'");
}

inline bool is_utf8(std::string_view text) {
  int expected = 0;
  for (const unsigned char byte : text) {
    if (((byte & 0xc0) == 0x80) != (expected > 0) || byte == 0xc0 || byte == 0xc1 || byte > 0xf4)
      return false;
    expected = expected > 0 ? expected - 1 : (byte >= 0xc0) + (byte >= 0xe0) + (byte >= 0xf0);
  }
  return expected == 0;
}

inline void append_utf8(std::string& text, char32_t code) {
  const int continuations = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  const unsigned lead = continuations == 0 ? 0 : 0xff80U >> continuations;
  text += static_cast<char>(lead | (code >> (6 * continuations)));
  for (int i = continuations - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3f));
}

/// `text` itself if it is UTF-8; otherwise read as Latin-1, the encoding of the PGN standard.
inline std::string to_utf8(std::string_view text) {
  if (is_utf8(text)) return std::string(text);
  std::string result;
  for (const unsigned char byte : text) append_utf8(result, byte);
  return result;
}

}  // namespace maniera
