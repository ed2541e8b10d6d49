// Reads SGF game by game, each along its main line. A game that cannot be trusted comes with the reason, and
// reading goes on.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "maniera/io/sgf_builder.hpp"

namespace maniera::io {

class SgfReader {
 public:
  explicit SgfReader(Stream& stream) : lexer_(stream) {}

  std::optional<SgfRecord> next() {
    if (node_.empty()) {
      if (!lexer_.find_game()) return std::nullopt;
      start_ = lexer_.line();
      lexer_.begin_game();
      lexer_.take();
    }
    const Index start = start_;
    detail::SgfBuilder builder(start);
    builder.add_node(std::exchange(node_, {}));
    // The main line takes the first variation each time, so it ends at the first closing bracket.
    bool on_main_line = true, opens_variation = false;
    for (Index depth = 1; depth > 0;) {
      const int mark = lexer_.peek();
      if (mark == detail::SgfLexer::end) {
        builder.reject(cut_short, "", start);
        break;
      }
      if (lexer_.is_at_property()) {
        read_node(builder);
        if (opens_variation && builder.has_moves() && is_root(node_)) {
          builder.reject(cut_short, "", start);
          return builder.finish();
        }
        if (on_main_line) builder.add_node(node_);
        node_.clear();
        opens_variation = false;
        continue;
      }
      lexer_.take();
      if (mark == '(') {
        ++depth;
        opens_variation = true;
        start_ = lexer_.line();
      } else if (mark == ')') {
        --depth;
        on_main_line = false;
      } else if (mark != ';') {
        builder.reject(stray_text, std::string(1, static_cast<char>(mark)), lexer_.line());
      }
    }
    if (lexer_.peek() == ';') builder.reject("moves after the closing bracket", "", lexer_.line());
    return builder.finish();
  }

 private:
  static constexpr const char *cut_short = "game cut short", *stray_text = "text outside a property";
  static constexpr std::size_t most_properties = 256;

  /// Then it starts a game, and the one before lacks its end.
  static bool is_root(const std::vector<detail::SgfProperty>& node) {
    return std::ranges::any_of(node, [](const detail::SgfProperty& property) {
      return property.name == "GM" || property.name == "FF" || property.name == "SZ" || property.name == "PB";
    });
  }

  void read_node(detail::SgfBuilder& builder) {
    while (lexer_.is_at_property()) {
      detail::SgfProperty property = lexer_.read_property();
      if (property.values.empty() || property.name.empty()) {
        builder.reject(lexer_.peek() == detail::SgfLexer::end ? cut_short : stray_text, "", property.line);
      } else if (property.name == "CA") {
        if (!lexer_.set_charset(property.values[0]))
          builder.reject("unknown character set", property.values[0], property.line);
      } else if (node_.size() == most_properties) {
        builder.reject("too many properties", property.name, property.line);
      } else {
        node_.push_back(std::move(property));
      }
    }
  }

  detail::SgfLexer lexer_;
  /// Between games: the first node of the next, if it was met within the last.
  std::vector<detail::SgfProperty> node_;
  Index start_ = 0;
};

}  // namespace maniera::io
