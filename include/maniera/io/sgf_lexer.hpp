// Splits SGF (www.red-bean.com/sgf) into brackets, nodes and properties.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "maniera/core/tensor.hpp"
#include "maniera/io/file.hpp"
#include "maniera/io/signatures.hpp"

namespace maniera::io::detail {

struct SgfProperty {
  /// Its capitals alone: SZ for the SiZe of old files.
  std::string name;
  /// In UTF-8, without escapes.
  std::vector<std::string> values;
  Index line = 0;
};

class SgfLexer {
 public:
  static constexpr int end = -1;
  /// Longer values are cut, and further ones of a property dropped after this many.
  static constexpr std::size_t longest_value = 256, most_values = 1024;

  explicit SgfLexer(Stream& stream) : stream_(stream), is_marked_utf8_(ahead(3) == "\xef\xbb\xbf") {}

  [[nodiscard]] Index line() const { return line_; }

  /// Whether a value of this game has met the end, or the next game.
  [[nodiscard]] bool is_cut_short() const { return is_cut_short_; }

  /// The next byte that is not a space.
  int peek() {
    while (is_space(peek_byte())) take();
    return peek_byte();
  }

  int take() {
    const int byte = peek_byte();
    if (byte == end) return end;
    ++at_;
    if (byte == '\n' || (byte == '\r' && peek_byte() != '\n')) ++line_;
    return byte;
  }

  /// Passes over what mail and web pages put around games, up to the bracket that opens one.
  bool find_game() {
    for (; peek() != end; take()) {
      if (peek() != '(') continue;
      const std::string_view next = without_lead(ahead(256).substr(1));
      // Some writers leave out the first semicolon.
      const std::size_t letters = std::ranges::find_if_not(next, is_letter) - next.begin();
      if (next.starts_with(';') || (next.substr(letters).starts_with('[') && is_capital(next[0])))
        return true;
    }
    return false;
  }

  /// Whether a bracket comes whose first node has what only a game's first node may have. If a game is still
  /// open then, it lacks its end. A game names its players once, though perhaps within a variation.
  bool is_at_root(bool knows_players) {
    if (peek_byte() != '(') return false;
    std::string_view rest = without_lead(ahead(256).substr(1));
    for (std::size_t end_of_last = rest.starts_with(';') ? 0 : rest.size(); end_of_last < rest.size();) {
      rest = without_lead(rest.substr(end_of_last + 1));
      end_of_last = rest.find_first_of("]\\");
      // A comment that quotes SGF has its brackets escaped.
      if (end_of_last >= rest.size() || rest[end_of_last] != ']' || !is_capital(rest[0])) return false;
      if (starts_with_any(rest, {"GM[", "FF[", "SZ["}) || (knows_players && rest.starts_with("PB[")))
        return true;
    }
    return false;
  }

  /// Whether a node with a move comes, or without `in_node` perhaps a move alone.
  bool is_at_move(bool in_node = true) {
    if (in_node && peek_byte() != ';') return false;
    const std::string_view next = without_lead(ahead(16).substr(peek_byte() == ';' ? 1 : 0));
    const std::size_t close = next.find_first_of("]\\");
    return starts_with_any(next, {"B[", "W["}) && (close == 2 || close == 4) && next[close] == ']';
  }

  /// Names often stand before the CA that says how to read them, so a game's start is searched for one.
  void begin_game() {
    is_cut_short_ = false;
    missed_charset_.clear();
    std::string_view root = ahead(4096).substr(1);
    for (const char* later : {";B[", ";W[", "(;"}) root = root.substr(0, root.find(later));
    const std::size_t start = root.find("CA[");
    set_charset(start == std::string_view::npos ? ""
                                                : root.substr(start + 3, root.find(']', start) - start - 3));
  }

  /// A byte order mark outranks it: an editor has saved that file anew.
  void set_charset(std::string_view label) {
    // Windows writes its own wider sets under the standards' names, and browsers read them so too.
    constexpr std::array<std::pair<std::string_view, const char*>, 4> wider{
        {{"gb2312", "GB18030"}, {"gbk", "GB18030"}, {"shift_jis", "CP932"}, {"euc-kr", "CP949"}}};
    std::string name = to_lower(std::string(label));
    for (const auto& [standard, windows] : wider) name = name == standard ? windows : name;
    decoder_.reset();
    const bool is_utf8 = is_marked_utf8_ || name.empty() || name == "utf-8";
    unknown_charset_ = !is_utf8 && catch_error([&] { decoder_.emplace(name.c_str()); }) ? label : "";
  }

  /// The game's character set, if iconv does not know it and there has been more than ASCII to read.
  [[nodiscard]] const std::string& missed_charset() const { return missed_charset_; }

  [[nodiscard]] bool is_at_property() { return is_letter(peek()); }

  /// One without values is stray text.
  SgfProperty read_property() {
    SgfProperty property{.name = {}, .values = {}, .line = line_};
    while (is_letter(peek_byte())) {
      if (const int letter = take(); is_capital(letter) && property.name.size() < longest_value)
        property.name += static_cast<char>(letter);
    }
    while (peek() == '[') {
      std::string value = read_value();
      if (property.values.size() < most_values) property.values.push_back(std::move(value));
    }
    return property;
  }

 private:
  static bool is_capital(int byte) { return byte >= 'A' && byte <= 'Z'; }
  static bool is_letter(int byte) { return is_capital(byte) || (byte >= 'a' && byte <= 'z'); }

  std::string_view ahead(std::size_t count) {
    if (buffer_.size() - at_ < count) {
      buffer_.erase(0, std::exchange(at_, 0));
      const std::size_t held = buffer_.size();
      buffer_.resize(held + (1 << 14));
      buffer_.resize(held + stream_.read(std::span(buffer_).subspan(held)));
    }
    return std::string_view(buffer_).substr(at_, count);
  }

  int peek_byte() {
    return at_ < buffer_.size() || !ahead(1).empty() ? static_cast<unsigned char>(buffer_[at_]) : end;
  }

  /// One that lacks its end, as after a smiley's backslash, must not swallow the next move or game.
  std::string read_value() {
    take();
    std::string value;
    while (peek_byte() != end && peek_byte() != ']' && !is_at_root(true) && !is_at_move()) {
      const std::size_t size = value.size();
      read_letter(value);
      if (size >= longest_value) value.resize(size);
    }
    is_cut_short_ |= peek_byte() == end || peek_byte() == '(';
    if (peek_byte() == ']') take();
    value.erase(value.find_last_not_of(' ') + 1);
    value.erase(0, value.find_first_not_of(' '));
    return to_utf8(value);
  }

  void read_letter(std::string& text) {
    if (peek_byte() == '\\') {
      take();
      // An escaped line break is not there.
      const int escaped = peek_byte();
      if (escaped == '\r') take();
      if (peek_byte() == '\n') take();
      if (escaped == '\r' || escaped == '\n' || escaped == end) return;
    }
    if (decoder_ && peek_byte() >= 0x80) return decode_letter(text);
    const int byte = take();
    if (byte >= 0x80 && !unknown_charset_.empty()) missed_charset_ = unknown_charset_;
    text += is_space(byte) ? ' ' : static_cast<char>(byte);
  }

  /// In Shift JIS, GBK and Big5, a letter's second byte may be a bracket or a backslash.
  void decode_letter(std::string& text) {
    for (std::size_t length = 1; length <= 4; ++length) {
      std::string_view bytes = ahead(length);
      if (bytes.size() < length || !decoder_->decode(bytes, text)) break;
      if (!bytes.empty()) continue;
      at_ += length;
      return;
    }
    take();
    text += "\uFFFD";
  }

  Stream& stream_;
  std::string buffer_, unknown_charset_, missed_charset_;
  std::size_t at_ = 0;
  Index line_ = 1;
  bool is_marked_utf8_, is_cut_short_ = false;
  std::optional<TextDecoder> decoder_;
};

}  // namespace maniera::io::detail
