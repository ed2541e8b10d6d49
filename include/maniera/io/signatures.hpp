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
                         {"<!doctype", "<html", "<head", "<body", "<title", "<h1", "<?xml", "<!--", "<div",
                          "<meta", "<script", "<center", "<p>"});
}

/// What servers answer in plain text when they refuse, and what curl then says.
inline bool opens_error_message(std::string_view text) {
  const std::string lower = to_lower(std::string(text.substr(0, 40)));
  std::string_view line = std::string_view(lower).substr(0, lower.find_first_of("\r\n"));
  if (starts_with_any(line, {"http/1", "http/2", "curl: (", "error:", "error 4", "error 5"})) return true;
  line.remove_prefix(std::min(line.find_first_not_of("0123456789: "), line.size()));
  // These could also begin a title.
  for (const std::string_view word : {"not found", "forbidden", "unauthorized"}) {
    if (line.starts_with(word) && (line.size() <= word.size() + 1 || line[word.size()] != ' ')) return true;
  }
  return starts_with_any(
      line, {"too many requests", "rate limit", "page not found", "access denied", "bad gateway",
             "bad request", "service unavailable", "service temporarily", "internal server error",
             "gateway time", "error code", "upstream connect", "please only run"});
}

inline bool has_pgn(std::string_view sample) {
  const auto begins_game = [](std::string_view line) { return opens_game(without_lead(line)); };
  return starts_with_any(without_lead(sample),
                         {"1. e4", "1. d4", "1. c4", "1. Nf3", "1.e4", "1.d4", "1.c4", "1.Nf3"}) ||
         std::ranges::any_of(split(sample, {"\r\n\0", 3}), begins_game);
}

inline bool has_json_games(std::string_view sample) {
  return contains(sample, "\"pgn\"") || (contains(sample, "\"moves\"") && contains(sample, "\"players\""));
}

/// Either may start with damage, or with the error that a server gave in place of the first games.
inline bool is_json_not_pgn(std::string_view sample) {
  return !contains(sample, "[Event \"") &&
         (opens_json(sample) || (has_json_games(sample) && !has_pgn(sample)));
}

/// Tells a game file from the notes and tables that lie beside it.
inline bool looks_like_games(std::string_view sample) {
  if (contains(sample, {"\0", 1}) && !opens_game(without_lead(sample))) return false;
  if (opens_json(sample)) return contains(sample, "[Event \"") || has_json_games(sample);
  const bool has_json_line = contains(sample, "\n{\"") && has_json_games(sample);
  return has_json_line || has_pgn(sample);
}

/// In PGN, it would be a variation before any move.
inline bool opens_sgf(std::string_view text) {
  text = without_lead(text);
  return text.starts_with('(') && without_lead(text.substr(1)).starts_with(';');
}

inline bool looks_like_sgf(std::string_view sample) {
  return !contains(sample, {"\0", 1}) &&
         (opens_sgf(sample) || contains(sample, "\n(;GM[1]") || contains(sample, "\n(;FF["));
}

}  // namespace maniera::io::detail
