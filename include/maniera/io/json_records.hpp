// Cuts a stream of JSON into its records, in constant memory. Uses nlohmann-json.
#pragma once

#include <functional>
#include <iterator>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "maniera/io/pgn_lexer.hpp"

namespace maniera::io::detail {

/// An object's values as text, by their path: "players.white.rating", "clocks.3", "analysis.0.eval".
using JsonRecord = std::map<std::string, std::string, std::less<>>;

/// A record is an object at the top, in an array at the top, or in the array "games" of such an object.
class JsonRecords {
 public:
  using Visitor = std::function<void(const JsonRecord&, Index line)>;

  JsonRecords(Stream& stream, Visitor visit) : stream_(stream), visit_(std::move(visit)) {}

  /// Documents may follow each other, as in NDJSON or joined files.
  void read() {
    while (true) {
      while (has_more() && without_lead(rest_.substr(0, 1)).empty()) take();
      if (!has_more()) return;
      if (rest_[0] != '{' && rest_[0] != '[') refuse("this is neither a JSON object nor an array");
      nlohmann::json::sax_parse(Cursor{this}, Cursor{}, this, nlohmann::json::input_format_t::json, false);
    }
  }

  // What the parser calls.
  bool null() { return value(""); }
  bool boolean(bool truth) { return value(truth ? "true" : "false"); }
  bool number_integer(std::int64_t number) { return value(format_number(number)); }
  bool number_unsigned(std::uint64_t number) { return value(format_number(number)); }
  bool number_float(double /*number*/, const std::string& text) { return value(text); }
  bool string(std::string& text) { return value(std::move(text)); }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool key(std::string& name) {
    levels_.back().key = std::move(name);
    return true;
  }
  bool start_object(std::size_t /*size*/) {
    if (levels_.empty() || levels_.back().holds_records) begin_record();
    return open({});
  }
  bool end_object() {
    levels_.pop_back();
    if (record_level_ == std::ssize(levels_)) visit_(record_, record_line_);
    if (record_level_ >= std::ssize(levels_)) record_level_ = none;
    return next_element();
  }
  bool start_array(std::size_t /*size*/) {
    const bool holds_records = levels_.empty() || levels_.back().holds_records ||
                               (record_level_ + 1 == std::ssize(levels_) && levels_.back().key == "games");
    if (holds_records) record_level_ = none;
    return open({"0", true, holds_records});
  }
  bool end_array() {
    levels_.pop_back();
    return next_element();
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const std::exception& /*error*/) {
    require(has_more(), stream_.name(), " is truncated: its JSON ends early");
    refuse("this is not valid JSON in UTF-8");
  }

 private:
  static constexpr Index none = -2;
  static constexpr std::size_t most_values = 200'000;

  struct Level {
    std::string key{};
    bool is_array = false;
    bool holds_records = false;
    Index index = 0;
  };

  struct Cursor {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = char;

    JsonRecords* reader = nullptr;

    char operator*() const { return reader->rest_[0]; }
    Cursor& operator++() {
      reader->take();
      return *this;
    }
    bool operator==(const Cursor& /*end*/) const { return !reader->has_more(); }
  };

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail(stream_.name(), ':', line_, ": ", parts...);
  }

  bool has_more() {
    if (rest_.empty()) rest_ = {buffer_.data(), stream_.read(buffer_)};
    return !rest_.empty();
  }

  void take() {
    line_ += rest_[0] == '\n' ? 1 : 0;
    rest_.remove_prefix(1);
    count_bytes(1);
  }

  void count_bytes(std::size_t count) {
    record_bytes_ += count;
    if (record_bytes_ > longest_game_text)
      refuse("a game's text is longer than the limit of ", longest_game_text >> 20, " MB");
  }

  void begin_record() {
    record_.clear();
    record_level_ = std::ssize(levels_);
    record_line_ = line_;
    record_bytes_ = 0;
  }

  bool open(Level level) {
    if (std::ssize(levels_) == deepest_nesting)
      refuse("JSON is nested beyond the limit of ", deepest_nesting);
    levels_.push_back(std::move(level));
    return true;
  }

  bool value(std::string text) {
    if (record_level_ != none && !text.empty()) {
      if (record_.size() == most_values) refuse("a game has more than the limit of ", most_values, " values");
      std::string path = levels_[record_level_].key;
      for (Index level = record_level_ + 1; level < std::ssize(levels_); ++level)
        (path += '.') += levels_[level].key;
      count_bytes(path.size());
      record_[std::move(path)] = std::move(text);
    }
    return next_element();
  }

  bool next_element() {
    if (!levels_.empty() && levels_.back().is_array)
      levels_.back().key = format_number(++levels_.back().index);
    return true;
  }

  Stream& stream_;
  Visitor visit_;
  std::vector<char> buffer_ = std::vector<char>(1 << 16);
  std::string_view rest_;
  Index line_ = 1;
  std::vector<Level> levels_;
  JsonRecord record_;
  /// The place in levels_ of the record that is open.
  Index record_level_ = none;
  Index record_line_ = 0;
  std::size_t record_bytes_ = 0;
};

}  // namespace maniera::io::detail
