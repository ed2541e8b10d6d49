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
#include "maniera/io/game_builder.hpp"
#include "maniera/io/nul_bytes.hpp"

namespace maniera::io::detail {

/// Past this, the file is refused.
inline constexpr std::size_t longest_game_text = 16 << 20;

struct PgnToken {
  enum Kind : std::uint8_t { tag, word, gap, end };
  Kind kind = end;
  /// The word, the tag's name, or what stands in the gap where games should be.
  std::string text;
  std::string value;
  /// The commands, such as "[%clk 0:03:00]", in the main-line comments just before this token.
  std::string commands;
  /// If remarks are kept: the whole text of those comments, and the variations there.
  std::string comment, variations;
  Index line = 0;
};

class PgnLexer {
 public:
  explicit PgnLexer(Stream& stream, std::size_t buffer_bytes, bool keeps_remarks = false)
      : stream_(stream), buffer_(buffer_bytes), keeps_remarks_(keeps_remarks) {
    advance();
  }

  [[nodiscard]] const PgnToken& token() const { return token_; }

  /// Whether a comment or variation was left open since the last call; it ended at the next game.
  bool take_unclosed() { return std::exchange(unclosed_, false); }

  /// Whether a comment since the last call had a brace inside, before which its own end may be missing.
  bool take_inner_brace() { return std::exchange(inner_brace_, false); }

  /// Until this is turned on, tokens come without their commands.
  void keep_commands(bool keep) { keeps_commands_ = keep; }

  /// The limit on a game's text counts from here.
  void begin_game() { game_bytes_ = 0; }
  /// At a result. What is left open after it spoils nothing.
  void end_game() {
    keeps_commands_ = false;
    between_games_ = true;
    advance();
    unclosed_ = inner_brace_ = false;
  }

  void advance() {
    token_.commands.clear();
    token_.comment.clear();
    token_.variations.clear();
    for (int depth = 0; !take_pending_word();) {
      const int letter = peek();
      const bool may_be_tag = token_.kind != PgnToken::word || token_line_ != line_;
      token_.line = line_;
      if ((between_games_ || letter == '<' || letter == 0 || letter == '{') && read_gap(letter)) break;
      if (letter > ' ' && !opens_markup(letter)) {
        read_word(depth == 0);
        if (depth == 0 && !token_.text.empty()) break;
        if (keeps_remarks_) token_.variations += in_plain_notation(token_.text);
      } else if (letter == end_of_file || (letter == '[' && read_tag(may_be_tag))) {
        unclosed_ |= depth > 0;
        token_.kind = letter == end_of_file ? PgnToken::end : PgnToken::tag;
        break;
      } else if (keeps_remarks_ && (letter == '{' || letter == ';')) {
        read_remark(depth);
      } else if (letter == '{') {
        (keeps_commands_ && depth == 0) ? read_comment<true>() : read_comment<false>();
      } else if (letter == ';' || letter == '%') {
        while (!is_line_end(peek())) take();
      } else if (letter != '[' && letter != 0) {
        if (keeps_remarks_ && (depth > 0 || letter == '('))
          token_.variations += letter <= ' ' ? ' ' : static_cast<char>(letter);
        depth = std::max(0, depth + (letter == '(') - (letter == ')'));
        take();
      }
    }
    token_line_ = token_.line;
    has_tags_ |= token_.kind == PgnToken::tag;
    between_games_ = between_games_ && token_.kind != PgnToken::tag && token_.text != "1";
  }

 private:
  static constexpr int end_of_file = -1;

  static bool is_line_end(int letter) { return letter == '\n' || letter == '\r' || letter <= 0; }
  /// Not a space, nor the end of a DOS file or the start of a terminal's colour.
  static bool is_unprintable(int letter) {
    return letter > 0 && letter < 0x1a && (letter < '\t' || letter > '\r');
  }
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
  static bool continues_word(int letter) { return !ends_word(letter) && letter != '$' && letter != '*'; }
  [[nodiscard]] bool opens_markup(int letter) const {
    return ends_word(letter) || (letter == '%' && at_line_start_);
  }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail(stream_.name(), ':', line_, ": ", parts...);
  }

  /// Keeps the unread bytes and adds to them.
  MANIERA_NOINLINE void refill() {
    std::memmove(buffer_.data(), buffer_.data() + position_, filled_ - position_);
    filled_ -= std::exchange(position_, 0);
    const std::span<char> room = std::span(buffer_).subspan(filled_);
    const std::span<char> added = room.first(stream_.read(room));
    filled_ += added.size();
    blank_stray_nuls(added, std::exchange(at_start_, false), stream_.name());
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

  /// One byte past the limit is kept, to show that it was passed.
  void take_into(std::string& text) {
    const char letter = take();
    if (text.size() <= longest_token) text += letter;
  }

  void skip(std::size_t count) {
    for (; count > 0; --count) take();
  }

  /// Passes over a server's error or a run of zeros, up to the next game. False if there is none.
  bool read_gap(int letter) {
    const char* cause = nullptr;
    if (letter == 0 || is_unprintable(letter)) {
      while (peek() == 0 || is_space(peek())) take();
      // Padding at the end hides nothing.
      if (between_games_ && peek() == end_of_file) return false;
      cause = "binary data";
    } else if (letter == '<' && opens_web_page(ahead(16))) {
      cause = web_page;
    } else if (letter == '{'
                   ? opens_json_error()
                   : letter > ' ' && letter != '[' && at_line_start_ && opens_error_message(ahead(40))) {
      cause = error_message;
    } else {
      return false;
    }
    const auto is_at_game = [&] {
      if (peek() == '[') return opens_game(ahead(8));
      return peek() == end_of_file || (at_line_start_ && !has_tags_ && looking_at("1."));
    };
    for (; !is_at_game(); take()) {
      if (at_line_start_ && peek() == '{') refuse_json_games();
    }
    token_.kind = PgnToken::gap;
    token_.text = cause;
    between_games_ = true;
    return true;
  }

  /// A word that is not ASCII may stand for none or several, which then wait in pending_.
  void read_word(bool wanted) {
    token_.kind = PgnToken::word;
    token_.text.clear();
    if (peek() == 0xef && looking_at("\xef\xbb\xbf")) {
      position_ += 3;
      return;
    }
    if ((peek() == '0' || peek() == '1') && read_result()) return;
    char all_bits = 0;
    at_line_start_ = false;
    // A run at a time, up to the buffer's end.
    do {
      const std::size_t start = position_;
      do all_bits |= buffer_[position_++];
      while (position_ < filled_ && continues_word(static_cast<unsigned char>(buffer_[position_])));
      token_.text.append(&buffer_[start],
                         std::min(position_ - start, longest_token + 1 - token_.text.size()));
    } while (position_ == filled_ && continues_word(peek()));
    if (!wanted) return;
    const bool is_ascii = (all_bits & 0x80) == 0;
    if (!is_ascii) token_.text = in_plain_notation(token_.text);
    if (token_.text.size() > 2 && token_.text.back() <= '2') part_from_result();
    if (is_ascii) return;
    const std::string plain = std::exchange(token_.text, {});
    const std::vector<std::string_view> words = split(plain);
    pending_.insert(pending_.end(), words.rbegin(), words.rend());
  }

  /// Dots and spaces would cut "0.5 - 0.5" into pieces.
  bool read_result() {
    const std::string_view text = ahead(16);
    if (text.size() < 3 || is_digit(text[1])) return false;
    const std::optional<WrittenResult> written = leading_result(text);
    if (!written) return false;
    token_.text = text.substr(0, written->length);
    skip(written->length);
    return true;
  }

  /// As in "Qh4#0-1".
  void part_from_result() {
    if (token_.text.back() == '0' && !is_digit(token_.text[0]) && looking_at(".5-0.5")) {
      skip(6);
      token_.text.back() = '1';
      token_.text += "/2-1/2";
    }
    if (token_.text.size() <= 4) return;
    for (const std::string_view result : {"1-0", "0-1", "1/2-1/2", "1:0", "0:1", "+:-", "-:+"}) {
      if (!token_.text.ends_with(result) || token_.text == result) continue;
      pending_.emplace_back(result);
      return token_.text.resize(token_.text.size() - result.size());
    }
  }

  bool take_pending_word() {
    if (pending_.empty()) return false;
    token_.text = std::move(pending_.back());
    pending_.pop_back();
    return true;
  }

  /// A comment of either kind. One within braces cannot hold any.
  void read_remark(int depth) {
    std::string text;
    if (peek() == '{') {
      const std::size_t commands = token_.commands.size();
      read_comment<true>(&text);
      if (depth > 0) token_.commands.resize(commands);
    } else {
      for (take(); !is_line_end(peek());) text += take();
    }
    std::ranges::replace(text, '{', '(');
    std::ranges::replace(text, '}', ')');
    std::ranges::replace_if(text, [](char letter) { return is_space(letter); }, ' ');
    depth == 0 ? token_.comment += ' ' + text : token_.variations += " { " + text + " } ";
  }

  /// A template, so that the comments of unwanted games cost no test for each byte.
  template <bool Keep>
  void read_comment(std::string* text = nullptr) {
    take();
    bool in_command = false;
    int inner_braces = 0;
    for (int letter = peek();; letter = peek()) {
      if (letter == '}' && (inner_braces-- == 0 || !closes_again())) break;
      inner_braces += letter == '{' ? 1 : 0;
      if (letter <= 0 || (letter == '[' && opens_game(ahead(8)) && !closes_soon())) {
        unclosed_ = true;
        return;
      }
      if (Keep && letter == '[') in_command = looking_at("[%");
      if (in_command) {
        if (token_.commands.size() < longest_token) token_.commands += static_cast<char>(letter);
        in_command = letter != ']';
      }
      if (Keep && text != nullptr) *text += static_cast<char>(letter);
      take();
    }
    inner_brace_ |= inner_braces >= 0;
    take();
  }

  /// Comments do not nest, but people nest them. Whether the brace at hand closes only an inner one.
  bool closes_again() {
    const std::string_view rest = ahead(1024).substr(1);
    const std::size_t next = rest.find_first_of("{}");
    if (next >= rest.find("\n[") || rest[next] != '}') return false;
    const std::size_t mark = rest.find_last_of(";\n", next);
    const bool ends_line_comment =
        mark < next && rest[mark] == ';' && rest.find_first_of("\r\n", next) == next + 1;
    return !ends_line_comment;
  }

  /// Whether the tag at hand is only quoted in the comment, and does not start the next game.
  bool closes_soon() {
    const std::string_view rest = ahead(4096);
    const std::size_t next = rest.find_first_of("{}");
    return next < rest.size() && rest[next] == '}';
  }

  /// The first key, in its quotes, of the JSON object at hand; empty if this is a comment.
  std::string_view json_key() {
    const std::string_view inside = without_lead(ahead(64).substr(1));
    const std::size_t colon = inside.find("\":");
    if (!inside.starts_with('"') || colon == std::string_view::npos) return "";
    const std::string_view value = without_lead(inside.substr(colon + 2));
    const bool is_json = value.empty() || is_digit(value[0]) ||
                         starts_with_any(value, {"\"", "{", "[", "true", "false", "null"});
    return is_json ? inside.substr(0, colon + 1) : "";
  }

  /// They would pass for a comment.
  void refuse_json_games() {
    const std::string_view key = json_key();
    if (key == "\"games\"" || (!key.empty() && has_json_games(ahead(2048))))
      refuse("JSON is joined to PGN; give them as two files");
  }

  bool opens_json_error() {
    if (!between_games_ && !at_line_start_) return false;
    refuse_json_games();
    return between_games_ && !json_key().empty();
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
      } else if (letter == '"' && closes_tag()) {
        while (take() != ']') continue;
        if (peek() == ',') take();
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

  /// Whether the quote at hand ends the value, and not an array of JSON or a quotation within it.
  bool closes_tag() {
    const std::string_view next = ahead(3);
    if (!next.starts_with("\"]")) return next == "\" ]";
    if (is_line_end(static_cast<unsigned char>(next.back()))) return true;
    const std::string_view rest = trimmed(line_ahead(2));
    const std::string_view listed = trimmed(rest, ", ");
    if (rest.starts_with(';') ||
        (listed.size() > 1 && listed[0] == '[' && listed[1] >= 'A' && listed[1] <= 'Z'))
      return true;
    return !starts_with_any(rest, {",", "}", "]", "\""}) && (!rest.ends_with("\"]") || contains(rest, "["));
  }

  /// Whether the backslash at hand ends a value, as in a Windows path, and escapes nothing.
  bool escape_closes_tag() {
    if (!looking_at("\\\"]")) return false;
    const std::string_view rest = trimmed(line_ahead(3));
    return rest.starts_with('[') || rest.find("\"]") == std::string_view::npos;
  }

  /// Goes on in a value that mail or an editor has wrapped.
  bool joins_next_line() {
    if (peek() <= 0 || token_.value.ends_with('"') || token_.value.ends_with(']')) return false;
    const std::size_t line_break = looking_at("\r\n") ? 2 : 1;
    const std::string_view next = trimmed(line_ahead(line_break));
    if (next.starts_with('[') || !next.ends_with("\"]")) return false;
    skip(line_break);
    token_.value += ' ';
    return true;
  }

  Stream& stream_;
  std::vector<char> buffer_;
  bool keeps_remarks_;
  std::size_t position_ = 0;
  std::size_t filled_ = 0;
  std::size_t game_bytes_ = 0;
  Index line_ = 1;
  /// Where the last token was.
  Index token_line_ = 0;
  bool at_line_start_ = true;
  bool at_start_ = true;
  bool has_tags_ = false;
  bool between_games_ = true;
  bool unclosed_ = false;
  bool inner_brace_ = false;
  bool keeps_commands_ = false;
  PgnToken token_;
  /// The next word last.
  std::vector<std::string> pending_;
};

}  // namespace maniera::io::detail
