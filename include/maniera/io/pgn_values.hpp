// The small formats inside PGN: variants, clocks and evaluations.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include "maniera/chess/game.hpp"
#include "maniera/core/text.hpp"

namespace maniera::io::detail {

inline bool is_standard_variant(std::string_view tag) {
  const std::string name = to_lower(std::string(tag));
  return name.empty() || name == "?" || name == "standard" || name == "chess" || name == "standard chess" ||
         name == "normal" || name == "classical" || name == "from position" || name == "fromposition";
}

/// The arguments of the command that starts with `opening`, such as "[%clk"; empty if there is none.
inline std::string_view command_argument(std::string_view commands, std::string_view opening) {
  const std::size_t found = commands.find(opening);
  if (found == std::string_view::npos) return {};
  commands.remove_prefix(found + opening.size());
  if (commands.empty() || !is_space(commands[0])) return {};
  while (!commands.empty() && is_space(commands[0])) commands.remove_prefix(1);
  return commands.substr(0, commands.find_first_of(" \t\r\n]"));
}

/// Seconds, from h:mm:ss or mm:ss, with any fraction.
inline std::optional<float> parse_clock(std::string_view text) {
  text = text.substr(0, text.find(','));
  for (float seconds = 0;;) {
    const std::size_t colon = text.find(':');
    const std::optional<float> part = parse_number<float>(text.substr(0, colon));
    if (!part || *part < 0) return std::nullopt;
    seconds = 60 * seconds + *part;
    if (!std::isfinite(seconds)) return std::nullopt;
    if (colon == std::string_view::npos) return seconds;
    text.remove_prefix(colon + 1);
  }
}

/// Pawns for White, or a mate in n as "#n", "#-n", "Mn" or "-Mn". "#0" says that the side to move is mated. A
/// depth may follow after a comma or a slash; a whole number before a comma is ChessBase's, and counts
/// centipawns.
inline std::optional<float> parse_evaluation(std::string_view text, chess::Color to_move) {
  const float unit = text.find(',') < text.find('.') ? 100 : 1;
  std::string number(text.substr(0, text.find_first_of(",/")));
  const std::size_t mark = number.find_first_of("#Mm");
  const bool is_mate = mark <= 1 && (mark == 0 || !is_digit(number[0]));
  if (is_mate) number.erase(mark, 1);
  text = std::string_view(number).substr(number.starts_with('+') ? 1 : 0);
  const std::optional<float> value = parse_number<float>(text);
  if (!value || !std::isfinite(*value)) return std::nullopt;
  if (!is_mate) return std::clamp(*value / unit, -chess::mate_evaluation, chess::mate_evaluation);
  const bool white_mates = *value == 0 ? to_move == chess::black : *value > 0;
  return white_mates ? chess::mate_evaluation : -chess::mate_evaluation;
}

}  // namespace maniera::io::detail
