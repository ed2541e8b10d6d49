// From a start and moves as text to the positions they lead through.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "maniera/chess/fen.hpp"
#include "maniera/chess/game.hpp"

namespace maniera::chess {

/// The legal move that `text` names, or an error that says why it is none.
inline Move move_from_text(const Board& board, std::string_view text) {
  const ParsedMove parsed = parse_move(board, text);
  if (parsed.problem != nullptr) fail(parsed.problem, ' ', in_quotes(text), " in ", to_fen(board));
  return parsed.move;
}

/// An empty `fen`, or "startpos", is the standard start. `moves` is a range of SAN or UCI words.
template <class Moves>
History history_of(std::string_view fen, const Moves& moves) {
  History history(fen.empty() || fen == "startpos" ? Board{} : from_fen(fen));
  for (const std::string_view text : moves) history.play(move_from_text(history.board(), text));
  return history;
}

/// The same for moves as a person types them: "1. e4 e5 2. Nf3".
inline History history_of_line(std::string_view fen, std::string_view line) {
  std::vector<std::string_view> words = split(line, " \t\r\n.,");
  // Other numbers are no move's number, but a null move or a move in ICCF's notation.
  std::erase_if(words,
                [](std::string_view word) { return NumberRange<int>{1, 999}.parse(word).has_value(); });
  return history_of(fen, words);
}

inline Move move_between(const Board& before, const Board& after) {
  const Bitboard changed = before.by_color[before.turn] ^ after.by_color[before.turn];
  Move found;
  for_each_legal_move(before, changed, changed, [&](Move move) {
    Board board = before;
    board.play(move);
    if (board.by_piece == after.by_piece) found = move;
  });
  return found;
}

/// The moves by which `later` goes on from `earlier`; none if it does not.
inline std::vector<Move> moves_between(const History& earlier, const History& later) {
  const auto is_same = [](const History::Entry& a, const History::Entry& b) {
    return a.board.same_position(b.board) && a.board.rule50 == b.board.rule50;
  };
  std::vector<Move> moves;
  if (later.plies() < earlier.plies() ||
      !std::ranges::equal(earlier.entries(), later.entries().first(earlier.plies() + 1), is_same))
    return moves;
  for (Index ply = earlier.plies(); ply < later.plies(); ++ply)
    moves.push_back(move_between(later[ply].board, later[ply + 1].board));
  return moves;
}

}  // namespace maniera::chess
