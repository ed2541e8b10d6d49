// Reads the arguments of UCI's `position`, `go` and `setoption`.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "maniera/chess/line.hpp"
#include "maniera/uci/pause.hpp"

namespace maniera::play {

/// Views into one line.
using Words = std::span<const std::string_view>;

/// The line from the first word to the last, with its own spacing.
inline std::string_view text_of(Words words) {
  if (words.empty()) return {};
  return {std::to_address(words.front().begin()), std::to_address(words.back().end())};
}

/// The words before and after the first `keyword`; all come before if it is absent.
inline std::array<Words, 2> divide_at(Words words, std::string_view keyword) {
  const std::size_t place = std::ranges::find(words, keyword) - words.begin();
  return {words.first(place), words.subspan(std::min(place + 1, words.size()))};
}

inline chess::History parse_position(Words words) {
  const auto [start, moves] = divide_at(words, "moves");
  const bool has_fen = !start.empty() && start[0] == "fen";
  require(has_fen || text_of(start) == "startpos", "expected startpos or fen, then moves, but found ",
          in_quotes(text_of(start)));
  const std::string_view fen = text_of(start.subspan(1));
  require(!has_fen || !fen.empty(), "bad FEN: there is none after 'fen'");
  return chess::history_of(fen, moves);
}

struct Go {
  bool infinite = false;
  bool ponder = false;
  TimeLimits time;
  /// These three only limit a search.
  std::optional<Index> nodes, depth, mate;
  std::vector<std::string> search_moves;
  /// What could not be read. A `go` is answered all the same.
  std::vector<std::string> problems;
};

inline Go parse_go(Words words, chess::Color mover) {
  constexpr std::array<std::string_view, 9> numbered{"wtime",    "btime", "winc",  "binc", "movestogo",
                                                     "movetime", "depth", "nodes", "mate"};
  const auto takes_number = [&](std::string_view word) {
    return std::ranges::find(numbered, word) != numbered.end();
  };
  const auto is_keyword = [&](std::string_view word) {
    return takes_number(word) || word == "infinite" || word == "ponder" || word == "searchmoves";
  };
  Go go;
  for (std::size_t next = 0; next < words.size();) {
    const std::string_view word = words[next++];
    const auto has_argument = [&] { return next < words.size() && !is_keyword(words[next]); };
    if (word == "infinite") {
      go.infinite = true;
    } else if (word == "ponder") {
      go.ponder = true;
    } else if (word == "searchmoves") {
      while (has_argument()) go.search_moves.emplace_back(words[next++]);
    } else if (takes_number(word)) {
      const auto number = parse_number<std::int64_t>(has_argument() ? words[next++] : "");
      if (!number) go.problems.push_back(concat(word, " needs a whole number"));
      // An unreadable clock counts as empty, which can never lose on time.
      const Index count = std::max<std::int64_t>(0, number.value_or(0));
      const auto value = static_cast<double>(count);
      if (word == (mover == chess::white ? "wtime" : "btime")) go.time.remaining = value;
      if (word == (mover == chess::white ? "btime" : "wtime")) go.time.opponent_remaining = value;
      if (word == (mover == chess::white ? "winc" : "binc")) go.time.increment = value;
      if (word == "movestogo") go.time.moves_to_go = value;
      if (word == "movetime") go.time.move_time = value;
      if (word == "nodes") go.nodes = count;
      if (word == "depth") go.depth = count;
      if (word == "mate") go.mate = count;
    } else {
      go.problems.push_back("go does not know " + in_quotes(word));
    }
  }
  return go;
}

struct SetOption {
  std::string_view name, value;
};

inline SetOption parse_setoption(Words words) {
  const auto [name, value] = divide_at(words, "value");
  require(name.size() > 1 && name[0] == "name", "expected setoption name NAME value VALUE");
  return {text_of(name.subspan(1)), text_of(value)};
}

}  // namespace maniera::play
