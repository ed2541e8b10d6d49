// Results as people and sites write them: 1-0, ½ - ½, 0,5:0,5, 1F-0F, +:-.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "maniera/chess/game.hpp"
#include "maniera/io/typography.hpp"

namespace maniera::io::detail {

struct WrittenResult {
  chess::Result result;
  std::size_t length;
};

/// Takes one side's score from the front of `text`, in half points; -1 if there is none.
inline int take_score(std::string_view& text) {
  constexpr std::array<std::pair<std::string_view, int>, 13> scores{{{"1/2", 1},
                                                                     {"½", 1},
                                                                     {"\xbd", 1},
                                                                     {"0.5", 1},
                                                                     {"0,5", 1},
                                                                     {"1.0", 2},
                                                                     {"0.0", 0},
                                                                     {"1F", 2},
                                                                     {"0F", 0},
                                                                     {"1f", 2},
                                                                     {"0f", 0},
                                                                     {"1", 2},
                                                                     {"0", 0}}};
  for (const auto& [spelling, halves] : scores) {
    if (!text.starts_with(spelling)) continue;
    text.remove_prefix(spelling.size());
    return halves;
  }
  return -1;
}

/// The two scores that `text` starts with. "0-0" and "1.0-0" are left to be castling.
inline std::optional<WrittenResult> leading_result(std::string_view text) {
  std::string_view rest = text;
  const auto skip = [&](std::string_view mark) {
    const bool found = rest.starts_with(mark);
    if (found) rest.remove_prefix(mark.size());
    return found;
  };
  const int white = take_score(rest);
  skip(" ");
  if (white < 0 || !(skip("-") || skip(":") || skip("–") || skip("—"))) return std::nullopt;
  skip(" ");
  const int black = take_score(rest);
  if (black < 0 || (!rest.empty() && is_digit(rest[0])) || text.starts_with("0-0") ||
      (text.starts_with("1.0-0") && !text.starts_with("1.0-0.0")))
    return std::nullopt;
  return WrittenResult{white + black == 2 ? static_cast<chess::Result>(black) : chess::Result::unknown,
                       text.size() - rest.size()};
}

/// Of a word among moves.
inline std::optional<chess::Result> parse_result(std::string_view word) {
  if (word.empty() || word[0] >= 'A' || (word.size() < 3 && word != "*")) return std::nullopt;
  if (word == "+:-") return chess::Result::white_wins;
  if (word == "-:+") return chess::Result::black_wins;
  if (word == "1/2" || word == "=:=") return chess::Result::draw;
  if (word == "*" || word == "-:-") return chess::Result::unknown;
  const std::optional<WrittenResult> written = leading_result(word);
  return written ? std::optional(written->result) : std::nullopt;
}

/// Of the Result tag, where "+/-" cannot be a judgement of the position.
inline chess::Result parse_result_tag(std::string_view value) {
  std::string text = in_plain_notation(value);
  if (const std::optional<WrittenResult> written = leading_result(text)) return written->result;
  std::erase(text, ' ');
  if (text.size() == 3 && !is_digit(text[0])) text[1] = ':';
  if (text == "=" || text == "0.5" || to_lower(text) == "draw") return chess::Result::draw;
  return parse_result(text).value_or(chess::Result::unknown);
}

}  // namespace maniera::io::detail
