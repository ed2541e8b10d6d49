// Positions as text: Forsyth-Edwards notation.
#pragma once

#include <string>
#include <string_view>

#include "maniera/chess/notation.hpp"
#include "maniera/core/error.hpp"

namespace maniera::chess {

/// A board, or the reason why the text is none.
struct ParsedBoard {
  Board board;
  const char* problem = nullptr;
};

namespace detail {

inline constexpr std::string_view castling_letters = "KQkq";
inline constexpr std::array<Square, 4> castling_corners{7, 0, 63, 56};

inline const char* read_placement(std::string_view text, Board& board) {
  board.by_piece = {};
  board.by_color = {};
  const std::vector<std::string_view> rows = split(text, "/");
  if (rows.size() != 8) return "it needs eight ranks";
  for (int rank = 0; rank < 8; ++rank) {
    int file = 0;
    for (const char letter : rows[7 - rank]) {
      if (file >= 8) return "a rank needs eight squares";
      if (letter >= '1' && letter <= '8') {
        file += letter - '0';
        continue;
      }
      const Piece piece = piece_of_letter(static_cast<char>(letter & ~0x20));
      if (piece == no_piece) return "it has an unknown piece letter";
      board.toggle(letter >= 'a' ? black : white, piece, bit(square_at(file++, rank)));
    }
    if (file != 8) return "a rank needs eight squares";
  }
  return nullptr;
}

/// Editors leave rights behind whose king or rook has moved; those are dropped, as is a stale en-passant
/// square.
inline const char* read_castling(std::string_view text, Board& board) {
  board.castling_rooks = 0;
  if (text == "-") return nullptr;
  for (const char letter : text) {
    const std::size_t right = std::min(castling_letters.find(letter), std::string_view("HAha").find(letter));
    if (right == std::string_view::npos) return "its castling rights are not those of standard chess";
    const Color color = right < 2 ? white : black;
    const Bitboard corner = bit(castling_corners[right]);
    if (board.king_square(color) == square_seen_by(color, 4))
      board.castling_rooks |= board.pieces(color, rook) & corner;
  }
  return nullptr;
}

inline const char* read_en_passant(std::string_view text, Board& board) {
  if (text == "-") return nullptr;
  const Square square = parse_square(text);
  if (square == no_square) return "its en-passant square is no square";
  if (rank_of(square_seen_by(board.turn, square)) == 5 &&
      (board.pieces(opponent(board.turn), pawn) & bit(square ^ 8)) != 0 &&
      (board.occupied() & (bit(square) | bit(square ^ 24))) == 0)
    board.en_passant = square;
  return nullptr;
}

inline const char* impossibility(const Board& board) {
  for (const Color color : {white, black}) {
    if (std::popcount(board.pieces(color, king)) != 1) return "each side needs one king";
    if (std::popcount(board.by_color[color]) > 16) return "a side has more than 16 pieces";
  }
  if ((board.by_piece[pawn] & (rank_mask(0) | rank_mask(7))) != 0) return "a pawn stands on a back rank";
  return board.in_check(opponent(board.turn)) ? "the side that has just moved is in check" : nullptr;
}

inline const char* read_fen(std::string_view text, Board& board) {
  constexpr int largest_counter = 1'000'000;
  const std::vector<std::string_view> fields = split(text);
  if (fields.size() < 4 || fields.size() > 6) return "it needs four to six fields";
  if (const char* problem = read_placement(fields[0], board)) return problem;
  if (fields[1] != "w" && fields[1] != "b") return "the side to move must be w or b";
  board.turn = fields[1] == "w" ? white : black;
  if (const char* problem = impossibility(board)) return problem;
  if (const char* problem = read_castling(fields[2], board)) return problem;
  if (const char* problem = read_en_passant(fields[3], board)) return problem;
  if (fields.size() > 4) board.rule50 = parse_number<int>(fields[4]).value_or(-1);
  if (fields.size() > 5) board.move_number = parse_number<int>(fields[5]).value_or(-1);
  const auto [least, most] = std::minmax(board.rule50, board.move_number);
  return least < 0 || most > largest_counter ? "a move counter is not a number up to a million" : nullptr;
}

}  // namespace detail

inline ParsedBoard parse_fen(std::string_view text) {
  ParsedBoard parsed;
  parsed.problem = detail::read_fen(text, parsed.board);
  return parsed;
}

/// Like parse_fen, but a problem is an error.
inline Board from_fen(std::string_view text) {
  const ParsedBoard parsed = parse_fen(text);
  if (parsed.problem != nullptr) fail("bad FEN ", in_quotes(text), ": ", parsed.problem);
  return parsed.board;
}

inline std::string to_fen(const Board& board) {
  std::string text;
  for (int rank = 7; rank >= 0; --rank) {
    for (int file = 0; file < 8; ++file) {
      const Square square = square_at(file, rank);
      if (const Piece piece = board.piece_at(square); piece != no_piece) {
        text += (board.by_color[white] & bit(square)) != 0 ? piece_letters[piece]
                                                           : to_lower(piece_letters[piece]);
      } else if (!text.empty() && is_digit(text.back())) {
        ++text.back();
      } else {
        text += '1';
      }
    }
    text += rank > 0 ? '/' : ' ';
  }
  text += board.turn == white ? "w " : "b ";
  for (int right = 0; right < 4; ++right) {
    if ((board.castling_rooks & bit(detail::castling_corners[right])) != 0)
      text += detail::castling_letters[right];
  }
  return concat(text, board.castling_rooks == 0 ? "- " : " ",
                board.en_passant == no_square ? "-" : square_name(board.en_passant), ' ', board.rule50, ' ',
                board.move_number);
}

}  // namespace maniera::chess
