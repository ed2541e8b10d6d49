// Dates as people and sites write them: 2024.03.15, 15.03.2024, 2024-03-15 19:01, March 15, 2024.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "maniera/core/text.hpp"

namespace maniera::io::detail {

struct WrittenDate {
  /// yyyymmdd, with zeros for what is unknown.
  int value = 0;
  /// Whether the day and the month might be the other way round.
  bool is_guessed = false;
};

struct DatePart {
  /// 0 for "??".
  int value;
  std::size_t digits;
  bool is_month_name;
};

/// The first three numbers, month names and runs of question marks.
inline std::vector<DatePart> date_parts(std::string_view text) {
  constexpr std::string_view months = "jan feb mar apr may jun jul aug sep oct nov dec";
  const auto kind = [](char c) {
    return is_digit(c) || c == '?' ? 1 : to_lower(c) >= 'a' && to_lower(c) <= 'z' ? 2 : 0;
  };
  std::vector<DatePart> parts;
  parts.reserve(3);
  for (std::size_t start = 0, end = 0; start < text.size() && parts.size() < 3; start = end) {
    while (end < text.size() && kind(text[end]) == kind(text[start])) ++end;
    const std::string_view run = text.substr(start, end - start);
    if (kind(run[0]) == 1 && end < text.size() && text[end] == ':') break;
    if (kind(run[0]) == 1) parts.push_back({parse_number<int>(run).value_or(0), run.size(), false});
    if (kind(run[0]) != 2 || run.size() < 3) continue;
    if (const std::size_t place = months.find(to_lower(std::string(run.substr(0, 3)))); place < months.size())
      parts.push_back({static_cast<int>(place / 4) + 1, 0, true});
  }
  return parts;
}

/// Of 03/04/2024 only the year is certain. With dots, as in Europe, the day is taken to come first.
inline WrittenDate parse_date(std::string_view text) {
  const auto date = [](int year, int month, int day) {
    if (year < 1000 || year > 9999) return 0;
    return year * 10'000 + (month > 12 ? 0 : month * 100 + (day > 31 ? 0 : day));
  };
  std::vector<DatePart> parts = date_parts(text);
  const std::size_t count = parts.size();
  parts.resize(3);
  auto [first, second, third] = std::array{parts[0].value, parts[1].value, parts[2].value};
  if (parts[0].digits == 8) return {date(first / 10'000, first / 100 % 100, first % 100)};
  if (parts[0].digits == 4) return {date(first, second, third)};
  if (count == 2) return {date(second, first, 0)};
  if (parts[0].is_month_name || second > 12) return {date(third, first, second)};
  const bool is_certain = parts[1].is_month_name || first > 12 || first == second;
  if (is_certain || text.find('.') != std::string_view::npos)
    return {date(third, second, first), !is_certain && first != 0 && second != 0};
  return {date(third, 0, 0)};
}

}  // namespace maniera::io::detail
