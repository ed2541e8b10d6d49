// Cuts a stream of PGN into tags, main-line words and the commands in their comments, in constant memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "maniera/core/tensor.hpp"
#include "maniera/io/file.hpp"
#include "maniera/io/typography.hpp"

namespace maniera::io::detail {

/// Of any text of games. Past one of these, the file is refused.
inline constexpr std::size_t longest_token = 4096;
inline constexpr std::size_t longest_game_text = 16 << 20;
inline constexpr int deepest_nesting = 1000;

/// Without byte order marks and spaces at its start.
inline std::string_view without_lead(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of("\xef\xbb\xbf \t\r\n"), text.size()));
}

/// A PGN comment may start with a quotation, but hardly with one that a colon follows.
inline bool opens_json(std::string_view text) {
  text = without_lead(text);
  const bool in_array = text.starts_with('[');
  if (in_array) text = without_lead(text.substr(1));
  if (!text.starts_with('{')) return in_array && (text.empty() || text.starts_with(']'));
  text = without_lead(text.substr(1));
  const std::size_t key_end = text.find('"', 1);
  return text.starts_with('"') &&
         (key_end == std::string_view::npos || without_lead(text.substr(key_end + 1)).starts_with(':'));
}

inline bool opens_game(std::string_view line) {
  return line.starts_with("[Event \"") || line.starts_with("[White \"") || line.starts_with("[FEN \"");
}

struct PgnToken {
  enum Kind : std::uint8_t { tag, word, end };
  Kind kind = end;
  /// The word, or the tag's name.
  std::string text;
  std::string value;
  /// The commands, such as "[%clk 0:03:00]", in the main-line comments just before this token.
  std::string commands;
  Index line = 0;
};

class PgnLexer {
 public:
  explicit PgnLexer(Stream& stream, std::size_t buffer_bytes) : stream_(stream), buffer_(buffer_bytes) {
    advance();
  }

  [[nodiscard]] const PgnToken& token() const { return token_; }

  /// Whether a comment or variation was left open since the last call; it ended at the next game.
  bool take_unclosed() { return std::exchange(unclosed_, false); }

  /// Until this is turned on, tokens come without their commands.
  void keep_commands(bool keep) { keeps_commands_ = keep; }

  /// The limit on a game's text counts from here.
  void begin_game() { game_bytes_ = 0; }
  /// At a result. What is left open after it spoils nothing.
  void end_game() {
    keeps_commands_ = false;
    between_games_ = true;
    advance();
    unclosed_ = false;
  }

  void advance() {
    token_.commands.clear();
    for (int depth = 0; !take_pending_word();) {
      const int letter = peek();
      const bool may_be_tag = token_.kind != PgnToken::word || token_line_ != line_;
      token_.line = line_;
      if (letter > ' ' && !opens_markup(letter)) {
        read_word(depth == 0);
        if (depth == 0 && !token_.text.empty()) break;
      } else if (letter == end_of_file || (letter == '[' && read_tag(may_be_tag))) {
        unclosed_ |= depth > 0;
        token_.kind = letter == end_of_file ? PgnToken::end : PgnToken::tag;
        break;
      } else if (letter == '{') {
        (keeps_commands_ && depth == 0) ? read_comment<true>() : read_comment<false>();
      } else if (letter == ';' || letter == '%') {
        while (!is_line_end(peek())) take();
      } else if (letter != '[') {
        depth = std::max(0, depth + (letter == '(') - (letter == ')'));
        if (depth > deepest_nesting) refuse("variations are nested beyond the limit of ", deepest_nesting);
        take();
      }
    }
    token_line_ = token_.line;
    between_games_ &= token_.kind != PgnToken::tag && token_.text != "1";
  }

 private:
  static constexpr int end_of_file = -1;

  static bool is_line_end(int letter) { return letter == '\n' || letter == '\r' || letter == end_of_file; }
  static bool ends_word(int letter) {
    switch (letter) {
      case '.':
      case '(':
      case ')':
      case '{':
      case '[':
      case ';': return true;
      default: return letter <= ' ';
    }
  }
  [[nodiscard]] bool opens_markup(int letter) const {
    return ends_word(letter) || (letter == '%' && at_line_start_);
  }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail(stream_.name(), ':', line_, ": ", parts...);
  }

  /// Keeps the unread bytes and adds to them.
  void refill() {
    std::memmove(buffer_.data(), buffer_.data() + position_, filled_ - position_);
    filled_ -= std::exchange(position_, 0);
    const std::string_view added(buffer_.data() + filled_, stream_.read(std::span(buffer_).subspan(filled_)));
    filled_ += added.size();
    require(added.find('\0') == std::string_view::npos, stream_.name(),
            " is a binary file, or has binary data or another encoding joined to it; it is not PGN. Export a "
            "database as PGN");
    game_bytes_ += added.size();
    if (game_bytes_ > longest_game_text)
      refuse("a game's text is longer than the limit of ", longest_game_text >> 20, " MB");
  }

  int peek() {
    if (position_ == filled_) refill();
    return position_ == filled_ ? end_of_file : static_cast<unsigned char>(buffer_[position_]);
  }

  std::string_view ahead(std::size_t count) {
    if (filled_ - position_ < count) refill();
    return {buffer_.data() + position_, std::min(count, filled_ - position_)};
  }
  bool looking_at(std::string_view text) { return ahead(text.size()) == text; }

  char take() {
    const char letter = buffer_[position_++];
    at_line_start_ = letter == '\n' || (letter == '\r' && peek() != '\n');
    if (at_line_start_) ++line_;
    return letter;
  }

  void take_into(std::string& text) {
    if (text.size() == longest_token)
      refuse("a word or tag is longer than the limit of ", longest_token, " bytes");
    text += take();
  }

  /// A word that is not ASCII may stand for none or several, which then wait in pending_.
  void read_word(bool wanted) {
    token_.kind = PgnToken::word;
    token_.text.clear();
    if (peek() == 0xef && looking_at("\xef\xbb\xbf")) {
      position_ += 3;
      return;
    }
    char all_bits = 0;
    do {
      take_into(token_.text);
      all_bits |= token_.text.back();
    } while (!ends_word(peek()) && peek() != '$');
    if ((all_bits & 0x80) == 0 || !wanted) return;
    const std::string plain = in_plain_notation(std::exchange(token_.text, {}));
    const std::vector<std::string_view> words = split(plain);
    pending_.assign(words.rbegin(), words.rend());
  }

  bool take_pending_word() {
    if (pending_.empty()) return false;
    token_.text = std::move(pending_.back());
    pending_.pop_back();
    return true;
  }

  /// A template, so that the comments of unwanted games cost no test for each byte.
  template <bool Keep>
  void read_comment() {
    refuse_json();
    take();
    bool in_command = false;
    bool has_move_number = false;
    int inner_braces = 0;
    for (int previous = 0, letter = peek();; previous = letter, letter = peek()) {
      if (letter == '}' && (inner_braces-- == 0 || !closes_again())) break;
      inner_braces += letter == '{' ? 1 : 0;
      if (Keep && letter == '.' && is_digit(previous) && inner_braces == 0)
        has_move_number |= !is_digit(ahead(2).back());
      if (letter == end_of_file || (at_line_start_ && letter == '[' && opens_game(ahead(8)))) {
        unclosed_ = true;
        return;
      }
      if (Keep && letter == '[') in_command = looking_at("[%");
      if (in_command) {
        if (token_.commands.size() < longest_token) token_.commands += static_cast<char>(letter);
        in_command = letter != ']';
      }
      take();
    }
    // Moves, and then a brace that opens: the one that should have closed before them is missing.
    unclosed_ |= inner_braces >= 0 && has_move_number;
    take();
  }

  /// Comments do not nest, but people nest them. Whether the brace at hand closes only an inner one.
  bool closes_again() {
    const std::string_view rest = ahead(1024).substr(1);
    const std::size_t next = rest.find_first_of("{}");
    return next < rest.find("\n[") && rest[next] == '}';
  }

  /// Else it would pass for a comment.
  void refuse_json() {
    const std::string_view inside = without_lead(ahead(64).substr(1));
    if (!inside.starts_with('"')) return;
    const std::string_view key = inside.substr(0, inside.find("\":") + 1);
    if (key == "\"id\"" || key == "\"games\"" || (!key.empty() && between_games_))
      refuse("JSON is joined to PGN; give them as two files");
  }

  /// The names that make a tag even among moves or without quotes. It corrects their case.
  bool is_known_tag() {
    constexpr std::array<std::string_view, 10> names{
        "Event", "Date", "White", "Black", "Result", "FEN", "Variant", "WhiteElo", "BlackElo", "TimeControl"};
    const auto known = std::ranges::find_if(names, [&](std::string_view name) {
      return std::ranges::equal(name, token_.text, [](char a, char b) { return to_lower(a) == to_lower(b); });
    });
    if (known != names.end()) token_.text = *known;
    return known != names.end();
  }

  void skip_blanks() {
    while (peek() == ' ' || peek() == '\t') take();
  }

  /// Returns false for brackets that hold no tag.
  bool read_tag(bool any_name) {
    take();
    token_.text.clear();
    token_.value.clear();
    skip_blanks();
    while (peek() > ' ' && peek() != '"' && peek() != ']') take_into(token_.text);
    skip_blanks();
    if (peek() == '"') {
      read_quoted_value();
      return is_known_tag() || any_name;
    }
    while (!is_line_end(peek()) && peek() != ']') take_into(token_.value);
    if (peek() == ']') take();
    // Quotes that are missing, single or curled.
    std::string_view value = token_.value;
    for (const std::string_view quote : {"“", "”", "„", "\x93", "\x94", "'", "\""}) {
      if (value.starts_with(quote)) value.remove_prefix(quote.size());
      if (value.ends_with(quote)) value.remove_suffix(quote.size());
    }
    token_.value = std::string(value);
    return any_name && !token_.value.empty() && is_known_tag();
  }

  /// A value ends at a quote before the bracket, so that stray quotes and backslashes stay inside it.
  void read_quoted_value() {
    take();
    for (int letter = peek(); !is_line_end(letter) || joins_next_line(); letter = peek()) {
      if (is_line_end(letter)) continue;
      if (letter == '\\' && (looking_at("\\\\") || (looking_at("\\\"") && !escape_closes_tag()))) {
        take();
      } else if (letter == '"' && (looking_at("\"]") || looking_at("\" ]"))) {
        while (take() != ']') continue;
        return;
      }
      take_into(token_.value);
    }
    token_.value.resize(token_.value.find_last_not_of("\"] \t") + 1);
  }

  /// The rest of the line, from `offset` bytes on.
  std::string_view line_ahead(std::size_t offset) {
    const std::string_view rest = ahead(512).substr(offset);
    return rest.substr(0, rest.find_first_of("\r\n"));
  }

  /// Whether the backslash at hand ends a value, as in a Windows path, and escapes nothing.
  bool escape_closes_tag() {
    if (!looking_at("\\\"]")) return false;
    const std::string_view rest = trimmed(line_ahead(3));
    return rest.starts_with('[') || rest.find("\"]") == std::string_view::npos;
  }

  /// Goes on in a value that mail or an editor has wrapped.
  bool joins_next_line() {
    if (peek() == end_of_file || token_.value.ends_with('"') || token_.value.ends_with(']')) return false;
    const std::size_t line_break = looking_at("\r\n") ? 2 : 1;
    const std::string_view next = trimmed(line_ahead(line_break));
    if (next.starts_with('[') || !next.ends_with("\"]")) return false;
    for (std::size_t i = 0; i < line_break; ++i) take();
    token_.value += ' ';
    return true;
  }

  Stream& stream_;
  std::vector<char> buffer_;
  std::size_t position_ = 0;
  std::size_t filled_ = 0;
  std::size_t game_bytes_ = 0;
  Index line_ = 1;
  /// Where the last token was.
  Index token_line_ = 0;
  bool at_line_start_ = true;
  bool between_games_ = true;
  bool unclosed_ = false;
  bool keeps_commands_ = false;
  PgnToken token_;
  /// The next word last.
  std::vector<std::string> pending_;
};

}  // namespace maniera::io::detail
