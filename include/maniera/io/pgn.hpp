// Reads PGN game by game. A game that cannot be trusted comes with the reason, and reading goes on.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "maniera/chess/fen.hpp"
#include "maniera/chess/game.hpp"
#include "maniera/io/pgn_lexer.hpp"

namespace maniera::io {

struct PgnRecord {
  chess::Game game;
  /// Where the game starts, or where its problem is.
  Index line = 0;
  /// Empty for a good game; otherwise one of a few fixed phrases, fit for counting.
  std::string problem;
  /// The text that has the problem.
  std::string evidence;
};

namespace detail {

inline std::optional<chess::Result> parse_result(std::string_view text) {
  if (text == "1-0") return chess::Result::white_wins;
  if (text == "0-1") return chess::Result::black_wins;
  if (text == "1/2-1/2" || text == "1/2" || text == "\xc2\xbd-\xc2\xbd") return chess::Result::draw;
  if (text == "*") return chess::Result::unknown;
  return std::nullopt;
}

inline int parse_date(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ".-/");
  const auto part = [&](std::size_t index, int largest) {
    const int value = index < parts.size() ? parse_number<int>(parts[index]).value_or(0) : 0;
    return value > 0 && value <= largest ? value : 0;
  };
  return part(0, 9999) < 1000 ? 0 : part(0, 9999) * 10000 + part(1, 12) * 100 + part(2, 31);
}

inline bool is_standard_variant(const std::string& tag) {
  const std::string name = to_lower(tag);
  return name.empty() || name == "?" || name == "standard" || name == "chess" || name == "normal" ||
         name == "from position";
}

/// Move numbers, NAGs, glyphs that stand alone, and the two halves of "e.p.".
inline bool is_annotation(std::string_view word) {
  return word[0] == '$' || word == "e" || word == "p" ||
         word.find_first_not_of("0123456789") == std::string_view::npos ||
         word.find_first_not_of("!?+-=/#") == std::string_view::npos;
}

/// The first argument of the command that starts with `opening`, such as "[%clk"; empty if there is none.
inline std::string_view command_argument(std::string_view commands, std::string_view opening) {
  const std::size_t found = commands.find(opening);
  if (found == std::string_view::npos) return {};
  commands.remove_prefix(found + opening.size());
  if (commands.empty() || !is_space(commands[0])) return {};
  while (!commands.empty() && is_space(commands[0])) commands.remove_prefix(1);
  return commands.substr(0, commands.find_first_of(" \t\r\n,]"));
}

/// Seconds, from h:mm:ss or mm:ss, with any fraction.
inline std::optional<float> parse_clock(std::string_view text) {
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

/// Pawns for White, or "#n" for a mate in n. "#0" says that the side to move is mated.
inline std::optional<float> parse_evaluation(std::string_view text, chess::Color to_move) {
  const bool is_mate = text.starts_with('#');
  if (is_mate) text.remove_prefix(1);
  if (text.starts_with('+')) text.remove_prefix(1);
  const std::optional<float> value = parse_number<float>(text);
  if (!value || !std::isfinite(*value)) return std::nullopt;
  if (!is_mate) return std::clamp(*value, -chess::mate_evaluation, chess::mate_evaluation);
  const bool white_mates = *value == 0 ? to_move == chess::black : *value > 0;
  return white_mates ? chess::mate_evaluation : -chess::mate_evaluation;
}

}  // namespace detail

class PgnReader {
 public:
  static constexpr Index longest_game = 20'000;

  /// Sees a game's tags and says whether its moves are wanted. Games it turns down cost little.
  using Filter = std::function<bool(const chess::Game&)>;

  PgnReader(Stream& stream, std::string name, Filter wanted = {})
      : lexer_(stream, std::move(name)), wanted_(std::move(wanted)) {}

  std::optional<PgnRecord> next() {
    while (token().kind != Token::end) {
      record_ = {};
      record_.line = token().line;
      const bool tagged = read_tags();
      const bool wanted = !wanted_ || wanted_(record_.game);
      read_moves(wanted);
      for (std::vector<float>* values : {&record_.game.clocks, &record_.game.evaluations}) {
        if (!values->empty()) values->resize(record_.game.moves.size(), NAN);
        values->shrink_to_fit();
      }
      // Text between games, such as a title, is no game.
      if (!wanted || (!tagged && record_.game.moves.empty())) continue;
      if (record_.game.moves.empty()) reject("no moves", "", record_.line);
      return std::move(record_);
    }
    return std::nullopt;
  }

 private:
  using Token = detail::PgnToken;

  [[nodiscard]] const Token& token() const { return lexer_.token(); }

  void reject(std::string_view problem, std::string_view evidence, Index line) {
    if (!record_.problem.empty()) return;
    record_.problem = problem;
    record_.evidence = evidence;
    record_.line = line;
  }

  /// A second Event or White tag belongs to the next game: this one had no movetext.
  bool read_tags() {
    bool tagged = false;
    bool has_event = false;
    bool has_white = false;
    for (; token().kind == Token::tag; lexer_.advance()) {
      if (token().text == "Event" && std::exchange(has_event, true)) break;
      if (token().text == "White" && std::exchange(has_white, true)) break;
      apply_tag(token().text, token().value);
      tagged = true;
    }
    return tagged;
  }

  void apply_tag(std::string_view name, const std::string& value) {
    chess::Game& game = record_.game;
    if (name == "White" || name == "Black") {
      game.players[name == "Black"] = to_utf8(value);
    } else if (name == "WhiteElo" || name == "BlackElo") {
      game.ratings[name == "BlackElo"] = parse_number<int>(value).value_or(0);
    } else if (name == "Result") {
      game.result = detail::parse_result(value).value_or(chess::Result::unknown);
    } else if ((name == "Date" || name == "UTCDate") && game.date == 0) {
      game.date = detail::parse_date(value);
    } else if (name == "TimeControl") {
      game.time_control = value;
    } else if (name == "Variant" && !detail::is_standard_variant(value)) {
      record_.problem.clear();  // A variant explains a bad FEN.
      reject("variant", value, token().line);
    } else if (name == "FEN") {
      const chess::ParsedBoard parsed = chess::parse_fen(value);
      if (parsed.problem != nullptr) return reject("bad FEN", value, token().line);
      game.setup = std::make_shared<chess::Board>(parsed.board);
    }
  }

  void read_moves(bool wanted) {
    chess::Board board = record_.game.start();
    lexer_.keep_commands(wanted);
    for (bool playing = wanted; token().kind == Token::word; advance_after(board)) {
      const std::string_view word = token().text;
      if (const std::optional<chess::Result> result = detail::parse_result(word)) {
        if (*result != chess::Result::unknown) record_.game.result = *result;
        lexer_.keep_commands(false);
        lexer_.advance();
        lexer_.take_unclosed();  // What is left open after the result spoils nothing.
        return;
      }
      if (word == "--" || word == "Z0" || word == "0000") {
        playing = false;
        lexer_.keep_commands(false);
      }
      if (playing && record_.problem.empty()) play(board, word);
    }
    if (lexer_.take_unclosed()) reject("unclosed comment or variation", "", record_.line);
  }

  /// Goes to the next token. The comments on the way describe the move that led to `board`.
  void advance_after(const chess::Board& board) {
    lexer_.advance();
    chess::Game& game = record_.game;
    if (token().commands.empty() || game.moves.empty()) return;
    const auto store = [&](std::vector<float>& values, std::optional<float> value) {
      if (!value) return;
      values.resize(game.moves.size(), NAN);
      values.back() = *value;
    };
    store(game.clocks, detail::parse_clock(detail::command_argument(token().commands, "[%clk")));
    store(game.evaluations,
          detail::parse_evaluation(detail::command_argument(token().commands, "[%eval"), board.turn));
  }

  void play(chess::Board& board, std::string_view word) {
    if (detail::is_annotation(word)) return;
    const chess::ParsedMove parsed = chess::parse_move(board, word);
    if (parsed.problem != nullptr) return reject(parsed.problem, word, token().line);
    if (record_.game.plies() == longest_game) return reject("too long", "", token().line);
    record_.game.moves.push_back(parsed.move);
    board.play(parsed.move);
  }

  detail::PgnLexer lexer_;
  Filter wanted_;
  PgnRecord record_;
};

}  // namespace maniera::io
