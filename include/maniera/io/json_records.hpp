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

  using OnDamage = std::function<void(const char* problem, Index line)>;

  JsonRecords(Stream& stream, Visitor visit, OnDamage damaged)
      : stream_(stream), visit_(std::move(visit)), damaged_(std::move(damaged)) {}

  /// Documents may follow each other, as in NDJSON or joined files. After damage, each later brace is tried
  /// as the start of a record, until one holds a game.
  void read() {
    while (true) {
      while (has_more() && !opens_document()) pass_over();
      if (!has_more()) return;
      mark_ = position_ + 1;
      mark_line_ = line_;
      if (!nlohmann::json::sax_parse(Cursor{this}, Cursor{}, this, nlohmann::json::input_format_t::json,
                                     false))
        recover();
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
    if (record_level_ == std::ssize(levels_)) end_record();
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
  static bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                          const std::exception& /*error*/) {
    return false;
  }

 private:
  static constexpr Index none = -2;
  static constexpr Index deepest_nesting = 1000;
  static constexpr const char* invalid = "invalid JSON";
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

    char operator*() const { return reader->buffer_[reader->position_]; }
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

  /// The text from the mark on is kept.
  bool has_more() {
    if (position_ < buffer_.size()) return true;
    constexpr std::size_t piece = 1 << 16;
    buffer_.erase(0, mark_);
    position_ -= std::exchange(mark_, 0);
    buffer_.resize(position_ + piece);
    buffer_.resize(position_ + stream_.read(std::span(buffer_).subspan(position_)));
    return position_ < buffer_.size();
  }

  void take() {
    line_ += buffer_[position_++] == '\n' ? 1 : 0;
    count_bytes(1);
  }

  [[nodiscard]] std::string_view rest() const { return std::string_view(buffer_).substr(position_); }

  [[nodiscard]] bool opens_document() const {
    if (opens_game(rest())) refuse("PGN is joined to JSON; give them as two files");
    return rest()[0] == '{' || (rest()[0] == '[' && !searching_);
  }

  /// A byte between documents. After damage, what is left of an array is among them.
  void pass_over() {
    const char letter = rest()[0];
    const bool separates =
        letter == '\0' || letter == '\x1a' || (was_damaged_ && contains(",]}", {&letter, 1}));
    if (!separates && !without_lead({&letter, 1}).empty())
      report(opens_web_page(rest())        ? web_page
             : opens_error_message(rest()) ? error_message
                                           : invalid,
             line_);
    // Each line of NDJSON is a game of its own, damaged or not.
    searching_ &= !rest().starts_with("\n{\"");
    take();
    mark_ = position_;
  }

  void report(const char* problem, Index line) {
    was_damaged_ = true;
    if (!std::exchange(searching_, true)) damaged_(problem, line);
  }

  /// Only the last of several lines can be cut without losing an unknown number of games.
  void recover() {
    const bool is_one_of_lines = record_level_ == 0 && has_games_;
    require(has_more() || is_one_of_lines || was_damaged_ ||
                contains(std::string_view(buffer_).substr(mark_), "\n{\""),
            stream_.name(), " is truncated: its JSON ends early");
    report(invalid, record_level_ == none ? line_ : record_line_);
    levels_.clear();
    record_level_ = none;
    position_ = mark_;
    line_ = mark_line_;
  }

  void end_record() {
    const bool is_game = record_.contains("moves") || record_.contains("pgn");
    has_games_ |= is_game;
    if (is_game) {
      searching_ = false;
      mark_ = position_;
      mark_line_ = line_;
    }
    if (searching_) return;
    if (!is_game && (record_.contains("error") || record_.contains("message")))
      return damaged_(error_message, record_line_);
    visit_(record_, record_line_);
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
    // A search reads text again, so the limit holds for all of it.
    if (!searching_) record_bytes_ = 0;
    mark_ = position_;
    mark_line_ = line_;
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
  OnDamage damaged_;
  std::string buffer_;
  std::size_t position_ = 0;
  /// Where the search starts if the text at hand proves damaged: just inside the latest record.
  std::size_t mark_ = 0;
  Index line_ = 1, mark_line_ = 1;
  bool has_games_ = false, was_damaged_ = false, searching_ = false;
  std::vector<Level> levels_;
  JsonRecord record_;
  /// The place in levels_ of the record that is open.
  Index record_level_ = none;
  Index record_line_ = 0;
  std::size_t record_bytes_ = 0;
};

}  // namespace maniera::io::detail
