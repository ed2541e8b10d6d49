// A game as PGN, with notes on its moves.
#pragma once

#include <algorithm>
#include <array>
#include <iomanip>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "maniera/chess/fen.hpp"
#include "maniera/chess/game.hpp"

namespace maniera::io {

struct MoveNote {
  /// A numeric annotation glyph, such as 1 for "!"; 0 for none.
  int glyph = 0;
  std::string comment{};
};

struct PlyNote : MoveNote {
  /// Another move in the same position, written as a variation.
  std::optional<chess::Move> alternative{};
  MoveNote on_alternative{};
};

namespace detail {

inline std::string pgn_tag(std::string_view name, std::string_view value) {
  return concat('[', name, ' ', std::quoted(printable(value.empty() ? "?" : value)), "]\n");
}

inline std::string pgn_date(int date) {
  const auto part = [](int value, int width) {
    return value == 0 ? std::string(width, '?') : concat(std::setfill('0'), std::setw(width), value);
  };
  return concat(part(date / 10'000, 4), '.', part(date / 100 % 100, 2), '.', part(date % 100, 2));
}

/// PGN cannot escape a brace in a comment, so braces become parentheses.
inline std::string pgn_comment(std::string_view text) {
  if (text.empty()) return "";
  std::string safe = printable(text);
  std::ranges::replace(safe, '{', '(');
  std::ranges::replace(safe, '}', ')');
  return " { " + safe + " }";
}

inline std::string pgn_move(const chess::Board& board, chess::Move move, bool numbered, const MoveNote& note,
                            const chess::Remarks::OfPly& earlier = {}) {
  const bool by_white = board.turn == chess::white;
  return concat(by_white || numbered ? concat(' ', board.move_number, by_white ? "." : "...") : "", ' ',
                chess::to_san(board, move), earlier.glyphs,
                note.glyph > 0 && earlier.glyphs.empty() ? concat(" $", note.glyph) : "",
                pgn_comment(earlier.comment), pgn_comment(note.comment),
                earlier.variations.empty() ? "" : " ", earlier.variations);
}

/// No line starts with % or [, which readers would take for an escape or a tag.
inline std::string pgn_lines(std::string_view text) {
  constexpr std::size_t width = 79;
  std::string lines;
  std::size_t line_start = 0;
  for (const std::string_view word : split(text)) {
    if (lines.size() - line_start + word.size() >= width && word[0] != '%' && word[0] != '[') {
      lines += '\n';
      line_start = lines.size();
    } else if (!lines.empty()) {
      lines += ' ';
    }
    lines += word;
  }
  return lines;
}

/// The seven that every game has come first. A game's own tags stand as they were written, but for those that
/// its moves depend on.
inline std::string pgn_tags(const chess::Game& game, std::string_view result) {
  std::vector<std::pair<std::string, std::string>> tags{{"Event", ""},
                                                        {"Site", ""},
                                                        {"Date", pgn_date(game.date)},
                                                        {"Round", ""},
                                                        {"White", game.players[chess::white]},
                                                        {"Black", game.players[chess::black]},
                                                        {"Result", ""}};
  const auto set = [&](const std::string& name, std::string_view value) {
    const auto found = std::ranges::find(tags, name, [](const auto& tag) { return tag.first; });
    (found == tags.end() ? tags.emplace_back(name, "") : *found).second = value;
  };
  for (const chess::Color side : {chess::white, chess::black}) {
    if (game.ratings[side] > 0)
      set(side == chess::white ? "WhiteElo" : "BlackElo", concat(game.ratings[side]));
  }
  if (!game.time_control.empty()) set("TimeControl", game.time_control);
  if (game.remarks) {
    for (const auto& [name, value] : game.remarks->tags) set(name, value);
  }
  set("Result", result);
  if (game.setup) {
    set("SetUp", "1");
    set("FEN", chess::to_fen(*game.setup));
  }
  std::string text;
  for (const auto& [name, value] : tags) text += pgn_tag(printable(name), value);
  return text;
}

}  // namespace detail

/// `notes` are by ply, and `preface` is a comment before the first move. The game's own `remarks` come before
/// them. Clocks and evaluations are written only as part of those.
inline std::string to_pgn(const chess::Game& game, const std::map<Index, PlyNote>& notes = {},
                          std::string_view preface = "") {
  constexpr std::array<std::string_view, 4> results{"1-0", "1/2-1/2", "0-1", "*"};
  const std::string_view result = results[static_cast<std::size_t>(game.result)];
  chess::Remarks remarks = game.remarks ? *game.remarks : chess::Remarks();
  std::string text = detail::pgn_comment(preface) + detail::pgn_comment(remarks.preface);
  chess::Board board = game.start();
  for (Index ply = 0; ply < game.plies(); ++ply) {
    const PlyNote note = notes.contains(ply) ? notes.at(ply) : PlyNote{};
    const chess::Remarks::OfPly& before = remarks.plies[ply - 1];
    const bool numbered =
        ply == 0 || notes.contains(ply - 1) || !(before.comment + before.variations).empty();
    text += detail::pgn_move(board, game.moves[ply], numbered, note, remarks.plies[ply]);
    if (note.alternative)
      text += " (" + detail::pgn_move(board, *note.alternative, true, note.on_alternative) + " )";
    board.play(game.moves[ply]);
  }
  return concat(detail::pgn_tags(game, result), '\n', detail::pgn_lines(concat(text, ' ', result)), "\n\n");
}

}  // namespace maniera::io
