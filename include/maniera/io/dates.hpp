// Dates as people and sites write them: 2024.03.15, 15.03.2024, 2024-03-15 19:01, March 15, 2024.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <tuple>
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

/// From the start of its name in a western European language, or from its Roman numeral; 0 if it is none.
inline int month_of(std::string_view word) {
  constexpr std::array<std::string_view, 12> spellings{"i jan jän ene gen",
                                                       "ii feb fév fev",
                                                       "iii mar mär mrz maa mrt",
                                                       "iv apr avr abr",
                                                       "v may mai mei mag",
                                                       "vi jun juin giu",
                                                       "vii jul juil lug",
                                                       "viii aug aoû aou ago",
                                                       "ix sep set",
                                                       "x oct okt ott out",
                                                       "xi nov",
                                                       "xii dec déc dez dic"};
  const std::string lower = to_lower(to_utf8(word));
  for (int month = 0; month < 12; ++month) {
    const std::vector<std::string_view> names = split(spellings[month]);
    const auto begins = [&](std::string_view name) { return lower.starts_with(name); };
    if (lower == names[0] || std::any_of(names.begin() + 1, names.end(), begins)) return month + 1;
  }
  return 0;
}

/// The first three numbers, month names and runs of question marks.
inline std::vector<DatePart> date_parts(std::string_view text) {
  const auto kind = [](char c) {
    return is_digit(c) || c == '?'                                         ? 1
           : (to_lower(c) >= 'a' && to_lower(c) <= 'z') || (c & 0x80) != 0 ? 2
                                                                           : 0;
  };
  std::vector<DatePart> parts;
  parts.reserve(3);
  bool has_unknown_word = false;
  for (std::size_t start = 0, end = 0; start < text.size() && parts.size() < 3; start = end) {
    while (end < text.size() && kind(text[end]) == kind(text[start])) ++end;
    const std::string_view run = text.substr(start, end - start);
    if (kind(run[0]) == 1 && end < text.size() && text[end] == ':') break;
    if (kind(run[0]) == 1) parts.push_back({parse_number<int>(run).value_or(0), run.size(), false});
    if (kind(run[0]) != 2) continue;
    const int month = month_of(run);
    if (month > 0) parts.push_back({month, 0, true});
    has_unknown_word |= month == 0;
  }
  // The word may be the month, and the number a day.
  if (has_unknown_word && parts.size() == 2)
    std::erase_if(parts, [](const DatePart& part) { return part.digits == 1 || part.digits == 2; });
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
  if (parts[0].digits == 8) {
    if (first / 100 % 100 <= 12) return {date(first / 10'000, first / 100 % 100, first % 100)};
    std::tie(first, second, third) = std::tuple(first / 1'000'000, first / 10'000 % 100, first % 10'000);
  } else if (parts[0].digits == 4) {
    return {parts[2].is_month_name ? date(first, third, second) : date(first, second, third)};
  } else if (count == 2) {
    return {date(second, first, 0)};
  }
  if (parts[0].is_month_name || second > 12) return {date(third, first, second)};
  const bool is_certain = parts[1].is_month_name || first > 12 || first == second;
  if (is_certain || text.find('.') != std::string_view::npos)
    return {date(third, second, first), !is_certain && first != 0 && second != 0};
  return {date(third, 0, 0)};
}

}  // namespace maniera::io::detail
