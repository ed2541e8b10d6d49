// What the first bytes of a file, or of a line, say that it is.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

#include "maniera/core/text.hpp"

namespace maniera::io::detail {

inline constexpr std::size_t sample_bytes = 1 << 15;

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

/// Without byte order marks and spaces at its start.
inline std::string_view without_lead(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of("\xef\xbb\xbf \t\r\n"), text.size()));
}

/// A PGN comment may start with a quotation, but hardly with one that a colon follows.
inline bool opens_json(std::string_view text) {
  text = without_lead(text);
  const bool in_array = text.starts_with('[');
  if (in_array) text = without_lead(text.substr(1));
  if (!text.starts_with('{')) return in_array && (text.empty() || text.starts_with(']'));
  text = without_lead(text.substr(1));
  const std::size_t key_end = text.find('"', 1);
  return text.starts_with('"') &&
         (key_end == std::string_view::npos || without_lead(text.substr(key_end + 1)).starts_with(':'));
}

inline bool opens_game(std::string_view line) {
  return starts_with_any(line, {"[Event \"", "[Site \"", "[Date \"", "[White \"", "[FEN \""});
}

inline bool opens_web_page(std::string_view text) {
  return starts_with_any(to_lower(std::string(text.substr(0, 9))),
                         {"<!doctype", "<html", "<head", "<body", "<title", "<h1", "<?xml"});
}

/// What servers answer in plain text when they refuse.
inline bool opens_error_message(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of("0123456789 "), line.size()));
  return starts_with_any(to_lower(std::string(line.substr(0, 32))),
                         {"too many requests", "not found", "page not found", "forbidden", "bad gateway",
                          "service unavailable", "internal server error", "gateway time", "error code"});
}

inline bool has_pgn(std::string_view sample) {
  const auto begins_game = [](std::string_view line) { return opens_game(without_lead(line)); };
  return starts_with_any(without_lead(sample),
                         {"1. e4", "1. d4", "1. c4", "1. Nf3", "1.e4", "1.d4", "1.c4", "1.Nf3"}) ||
         std::ranges::any_of(split(sample, {"\r\n\0", 3}), begins_game);
}

/// Either may start with the error that a server gave in place of the first games.
inline bool is_json_not_pgn(std::string_view sample) {
  const std::size_t page_end = opens_web_page(without_lead(sample)) ? sample.find("</html>") : SIZE_MAX;
  if (page_end < sample.size()) sample.remove_prefix(page_end + 7);
  if (opens_error_message(sample))
    sample.remove_prefix(std::min(sample.find_first_of("{[\n"), sample.size()));
  return opens_json(sample) && !contains(sample, "[Event \"");
}

/// Tells a game file from the notes and tables that lie beside it.
inline bool looks_like_games(std::string_view sample) {
  if (contains(sample, {"\0", 1}) && !opens_game(without_lead(sample))) return false;
  if (!is_json_not_pgn(sample))
    return has_pgn(sample) || (opens_json(sample) && contains(sample, "[Event \""));
  return contains(sample, "\"pgn\"") || (contains(sample, "\"moves\"") && contains(sample, "\"players\""));
}

}  // namespace maniera::io::detail
