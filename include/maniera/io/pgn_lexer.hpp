// Cuts a stream of PGN into tags, main-line words and the commands in their comments, in constant memory.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "maniera/core/tensor.hpp"
#include "maniera/io/file.hpp"

namespace maniera::io::detail {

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
  static constexpr std::size_t longest_token = 4096;

  PgnLexer(Stream& stream, std::string name) : stream_(stream), name_(std::move(name)) {
    refill();
    const std::string_view start(buffer_.data(), filled_);
    require(!start.starts_with("\xff\xfe") && !start.starts_with("\xfe\xff"), name_,
            " is UTF-16; save it as UTF-8");
    require(start.find('\0') == std::string_view::npos, name_, " is a binary file, not PGN");
    const std::string_view lead = start.substr(0, start.find_first_not_of("[{ \t\r\n"));
    require(lead.find('{') == std::string_view::npos || !opens_json_key(start.substr(lead.size())), name_,
            " is JSON; export the games as PGN");
    advance();
  }

  [[nodiscard]] const PgnToken& token() const { return token_; }

  /// Whether a comment or variation was left open since the last call; it ended at the next game.
  bool take_unclosed() { return std::exchange(unclosed_, false); }

  /// Until this is turned on, tokens come without their commands.
  void keep_commands(bool keep) { keeps_commands_ = keep; }

  void advance() {
    token_.commands.clear();
    for (int depth = 0;;) {
      const int letter = peek();
      token_.line = line_;
      if (letter == end_of_file) {
        unclosed_ |= depth > 0;
        token_.kind = PgnToken::end;
        return;
      }
      if (letter == '[' && read_tag()) {
        unclosed_ |= depth > 0;
        return;
      }
      if (letter == '[') continue;
      if (letter == '{') {
        (keeps_commands_ && depth == 0) ? read_comment<true>() : read_comment<false>();
      } else if (letter == ';' || (letter == '%' && at_line_start_)) {
        while (!is_line_end(peek())) take();
      } else if (letter == 0xef && looking_at("\xef\xbb\xbf")) {
        position_ += 3;
      } else if (ends_word(letter)) {
        depth = std::max(0, depth + (letter == '(') - (letter == ')'));
        take();
      } else {
        read_word();
        if (depth == 0) return;
      }
    }
  }

 private:
  static constexpr int end_of_file = -1;

  /// A comment may start with a quotation, but hardly with one that a colon follows.
  static bool opens_json_key(std::string_view text) {
    return text.starts_with('"') && text.substr(text.find('"', 1) + 1).starts_with(':');
  }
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

  /// Keeps the unread bytes and adds to them.
  void refill() {
    std::memmove(buffer_.data(), buffer_.data() + position_, filled_ - position_);
    filled_ -= std::exchange(position_, 0);
    while (!exhausted_ && filled_ < buffer_.size()) {
      const std::size_t count = stream_.read(std::span(buffer_).subspan(filled_));
      filled_ += count;
      exhausted_ = count == 0;
    }
  }

  int peek() {
    if (position_ == filled_) refill();
    return position_ == filled_ ? end_of_file : static_cast<unsigned char>(buffer_[position_]);
  }

  bool looking_at(std::string_view text) {
    if (filled_ - position_ < text.size()) refill();
    return std::string_view(buffer_.data() + position_, filled_ - position_).starts_with(text);
  }

  char take() {
    const char letter = buffer_[position_++];
    at_line_start_ = letter == '\n' || (letter == '\r' && peek() != '\n');
    if (at_line_start_) ++line_;
    return letter;
  }

  void take_into(std::string& text) {
    require(text.size() < longest_token, name_, ":", line_, ": a word or tag is longer than ", longest_token,
            " bytes");
    text += take();
  }

  void read_word() {
    token_.kind = PgnToken::word;
    token_.text.clear();
    do {
      take_into(token_.text);
    } while (!ends_word(peek()) && peek() != '$');
  }

  /// A template, so that the comments of unwanted games cost no test for each byte.
  template <bool Keep>
  void read_comment() {
    bool in_command = false;
    for (int letter = peek(); letter != '}'; letter = peek()) {
      if (letter == end_of_file || (at_line_start_ && looking_at("[Event \""))) {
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
    take();
  }

  /// A value ends at a quote before the bracket, so that stray quotes and backslashes stay inside it.
  /// Returns false for brackets that hold no tag.
  bool read_tag() {
    take();
    token_.text.clear();
    token_.value.clear();
    while (!is_line_end(peek()) && peek() != '"' && peek() != ']') {
      if (is_space(peek())) {
        take();
      } else {
        take_into(token_.text);
      }
    }
    if (peek() != '"') {
      if (peek() == ']') take();
      return false;
    }
    take();
    while (!is_line_end(peek())) {
      if (looking_at("\\\\") || (looking_at("\\\"") && !looking_at("\\\"]"))) {
        take();
      } else if (looking_at("\"]") || looking_at("\" ]")) {
        while (take() != ']') continue;
        break;
      }
      take_into(token_.value);
    }
    token_.kind = PgnToken::tag;
    return true;
  }

  Stream& stream_;
  std::string name_;
  std::vector<char> buffer_ = std::vector<char>(1 << 16);
  std::size_t position_ = 0;
  std::size_t filled_ = 0;
  bool exhausted_ = false;
  Index line_ = 1;
  bool at_line_start_ = true;
  bool unclosed_ = false;
  bool keeps_commands_ = false;
  PgnToken token_;
};

}  // namespace maniera::io::detail
