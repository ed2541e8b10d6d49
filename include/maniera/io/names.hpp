// Players' names: when two are the same, which are frequent, and which are close. Links utf8proc.
#pragma once

#include <utf8proc.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "maniera/chess/game.hpp"
#include "maniera/io/typography.hpp"

namespace maniera::io {

/// Names match regardless of case, spacing, and how Unicode spells an accent.
inline std::string name_key(std::string_view name) {
  std::string key(name);
  if (std::ranges::any_of(name, [](char letter) { return (letter & 0x80) != 0; })) {
    key = to_utf8(name);
    const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> folded(
        utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(key.c_str())), std::free);
    if (folded) key = reinterpret_cast<const char*>(folded.get());
  }
  std::erase_if(key, is_space);
  return to_lower(std::move(key));
}

inline bool is_anonymous(std::string_view key) { return key.empty() || key == "?"; }

/// Games by player name.
class NameCounts {
 public:
  using Entry = std::pair<std::string, Index>;

  /// Past `capacity` names, new ones are not counted.
  explicit NameCounts(std::size_t capacity = SIZE_MAX) : capacity_(capacity) {}

  /// Returns the name's count so far.
  Index add(const std::string& name, const std::string& key) {
    if (is_anonymous(key)) return 0;
    if (const auto found = counts_.find(key); found != counts_.end()) return ++found->second.second;
    if (counts_.size() < capacity_) counts_.emplace(key, Entry(name, 1));
    return 1;
  }
  void add(const chess::Game& game) {
    for (const std::string& name : game.players) add(name, name_key(name));
  }

  [[nodiscard]] std::vector<Entry> most_frequent_first() const {
    std::vector<Entry> entries;
    entries.reserve(counts_.size());
    for (const auto& [key, entry] : counts_) entries.push_back(entry);
    std::ranges::stable_sort(entries, std::greater(), &Entry::second);
    return entries;
  }

  /// "Ann (3), Bo (2), Cy (2)"; empty without names.
  [[nodiscard]] std::string leaders() const {
    std::string text;
    for (int shown = 0; const auto& [name, games] : most_frequent_first()) {
      if (shown++ == 3) break;
      text += concat(text.empty() ? "" : ", ", printable(name), " (", games, ")");
    }
    return text;
  }

 private:
  std::size_t capacity_;
  std::map<std::string, Entry> counts_;
};

namespace detail {

inline std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i <= b.size(); ++i)
      diagonal =
          std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter != b[i - 1])}));
  }
  return row.back();
}

inline std::uint64_t letters_of(std::string_view key) {
  std::uint64_t letters = 0;
  for (const char letter : key) letters |= std::uint64_t{letter != ','} << (letter & 63);
  return letters;
}

/// Of two keys: one holds the other, they differ by a slip, or a surname has changed ends.
inline bool are_close(std::string_view wanted, std::string_view key) {
  const auto [shorter, longer] =
      std::minmax({wanted, key}, [](auto a, auto b) { return a.size() < b.size(); });
  if (shorter.size() >= 3 && longer.find(shorter) != std::string_view::npos) return true;
  const std::size_t slips = wanted.size() < 5 ? 1 : 2;
  if (longer.size() > shorter.size() + slips || longer.size() > 100) return false;
  const auto differing = static_cast<std::size_t>(std::popcount(letters_of(wanted) ^ letters_of(key)));
  return (differing == 0 && wanted.size() >= 8) ||
         (differing <= 2 * slips && edit_distance(wanted, key) <= slips);
}

}  // namespace detail
}  // namespace maniera::io
