// Reads SGF game by game, each along its main line. A game that cannot be trusted comes with the reason, and
// reading goes on.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "maniera/io/sgf_builder.hpp"

namespace maniera::io {

class SgfReader {
 public:
  explicit SgfReader(Stream& stream) : lexer_(stream) {}

  std::optional<SgfRecord> next() {
    if (!lexer_.find_game()) return std::nullopt;
    const Index start = lexer_.line();
    detail::SgfBuilder builder(start);
    lexer_.begin_game();
    lexer_.take();
    // The main line takes the first variation each time, so it ends at the first closing bracket.
    bool on_main_line = true;
    for (Index depth = 1; depth > 0;) {
      if (on_main_line) builder.add_node(read_node(builder));
      while (lexer_.is_at_property()) lexer_.read_property();
      if (lexer_.is_cut_short() || lexer_.peek() == detail::SgfLexer::end ||
          lexer_.is_at_root(on_main_line && builder.knows_players()))
        return SgfRecord{{}, start, "game cut short"};
      const int mark = lexer_.take();
      depth += mark == '(' ? 1 : mark == ')' ? -1 : 0;
      on_main_line &= mark != ')';
      if (on_main_line && mark != '(' && mark != ')' && mark != ';')
        builder.reject(stray_text, std::string(1, static_cast<char>(mark)), lexer_.line());
    }
    if (!lexer_.missed_charset().empty())
      builder.reject("unknown character set", lexer_.missed_charset(), start);
    while (lexer_.peek() == ')') lexer_.take();
    if (lexer_.is_at_move(false)) builder.reject("moves after the closing bracket", "", lexer_.line());
    return builder.finish();
  }

 private:
  static constexpr const char* stray_text = "text outside a property";
  static constexpr std::size_t most_properties = 256;

  std::vector<detail::SgfProperty> read_node(detail::SgfBuilder& builder) {
    std::vector<detail::SgfProperty> node;
    while (lexer_.is_at_property()) {
      detail::SgfProperty property = lexer_.read_property();
      if (property.values.empty() || property.name.empty()) {
        builder.reject(stray_text, "", property.line);
      } else if (property.name == "CA") {
        lexer_.set_charset(property.values[0]);
      } else if (node.size() == most_properties) {
        builder.reject("too many properties", property.name, property.line);
      } else {
        node.push_back(std::move(property));
      }
    }
    return node;
  }

  detail::SgfLexer lexer_;
};

}  // namespace maniera::io
