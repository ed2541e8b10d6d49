// Reads PGN game by game. A game that cannot be trusted comes with the reason, and reading goes on.
#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "maniera/io/game_builder.hpp"
#include "maniera/io/pgn_lexer.hpp"

namespace maniera::io {

class PgnReader {
 public:
  explicit PgnReader(Stream& stream, GameFilter wanted = {}, std::size_t buffer_bytes = 1 << 16,
                     Keeps keeps = Keeps::nothing)
      : lexer_(stream, buffer_bytes, keeps == Keeps::everything), wanted_(std::move(wanted)), keeps_(keeps) {}

  std::optional<GameRecord> next() {
    while (token().kind != Token::end) {
      detail::GameBuilder builder(token().line, keeps_);
      lexer_.begin_game();
      const bool tagged = read_tags(builder);
      const bool wanted = !wanted_ || wanted_(builder.game());
      const bool numbered = token().kind == Token::word && detail::is_number(token().text);
      const bool in_mid_game = numbered && token().text != "1";
      const Index line = token().line;
      if (!read_moves(builder, wanted) && token().kind == Token::gap) return take_gap();
      if (!wanted || (!tagged && is_prose(builder.record(), numbered))) continue;
      GameRecord record = builder.finish();
      if (!tagged && in_mid_game) return GameRecord{{}, line, "moves without their beginning", ""};
      return record;
    }
    return std::nullopt;
  }

 private:
  using Token = detail::PgnToken;
  static constexpr const char* unclosed = "unclosed comment or variation";

  [[nodiscard]] const Token& token() const { return lexer_.token(); }

  /// It stands for the game that it cuts short, too.
  GameRecord take_gap() {
    GameRecord record{{}, token().line, token().text, ""};
    lexer_.end_game();
    return record;
  }

  /// Text without tags may be a title or a note, even one that starts with a move or a number.
  static bool is_prose(const GameRecord& record, bool numbered) {
    if (record.game.plies() >= 2) return false;
    return !numbered || record.problem == "unreadable move" ||
           (record.problem.empty() && record.game.moves.empty());
  }

  /// A second Event or White tag belongs to the next game: this one had no movetext.
  bool read_tags(detail::GameBuilder& builder) {
    bool tagged = false;
    bool has_event = false;
    bool has_white = false;
    for (; token().kind == Token::tag; lexer_.advance()) {
      if (token().text == "Event" && std::exchange(has_event, true)) break;
      if (token().text == "White" && std::exchange(has_white, true)) break;
      builder.add_tag(token().text, token().value, token().line);
      tagged = true;
    }
    return tagged;
  }

  /// Up to the result, the next tag, or another first move: the next game may have no tags, nor this one a
  /// result. True if it has one.
  bool read_moves(detail::GameBuilder& builder, bool wanted) {
    lexer_.keep_commands(wanted);
    const Index line = builder.record().line;
    bool after_prose = false, after_inner_brace = false;
    const int first_number = parse_number<int>(token().text).value_or(builder.move_number());
    const Index numbers_ahead = Index{first_number} - builder.move_number();
    builder.add_remarks(token().comment, "");
    for (Index words = 0; token().kind == Token::word;) {
      const std::string_view word = token().text;
      // The standard's reading of such a comment stands unless it has swallowed moves.
      after_inner_brace |= lexer_.take_inner_brace() && builder.record().problem.empty();
      if (after_inner_brace && wanted && detail::is_number(word)) {
        if (parse_number<Index>(word) != builder.move_number() + numbers_ahead)
          builder.blame(unclosed, "", line);
        after_inner_brace = false;
      }
      if (const std::optional<chess::Result> result = detail::parse_result(word)) {
        if (*result != chess::Result::unknown) builder.game().result = *result;
        if (lexer_.take_unclosed()) builder.reject(unclosed, "", line);
        lexer_.end_game();
        return true;
      }
      if (word == "1" && (words >= 2 || after_prose)) break;
      if (word == "0-0" && builder.is_double_forfeit()) {
        const Index its_line = token().line;
        lexer_.advance();
        if (token().kind != Token::word) break;
        if (wanted) builder.add_move("O-O", its_line);
        builder.add_commands(token().commands);
        builder.add_remarks(token().comment, token().variations);
        continue;
      }
      if (detail::is_null_move(word) || !detail::is_annotation(word)) {
        ++words;
        if (wanted) builder.add_move(word, token().line);
        after_prose = words == 1 && builder.record().problem == "unreadable move";
      }
      builder.add_glyph(word);
      lexer_.advance();
      builder.add_commands(token().commands);
      builder.add_remarks(token().comment, token().variations);
    }
    if (lexer_.take_unclosed()) builder.reject(unclosed, "", line);
    return false;
  }

  detail::PgnLexer lexer_;
  GameFilter wanted_;
  Keeps keeps_;
};

}  // namespace maniera::io
