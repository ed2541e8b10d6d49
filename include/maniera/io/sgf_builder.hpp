// From the nodes of an SGF game's main line to a game, or to the reason why it cannot be trusted.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "maniera/go/game.hpp"
#include "maniera/io/dates.hpp"
#include "maniera/io/sgf_lexer.hpp"

namespace maniera::io {

struct SgfRecord {
  go::Game game;
  /// Where the game starts, or where its problem is.
  Index line = 0;
  /// Empty for a good game; otherwise one of a few fixed phrases, fit for counting.
  std::string problem{};
  /// The text that has the problem.
  std::string evidence{};
};

namespace detail {

inline go::Result parse_sgf_result(const std::string& text) {
  const std::string lower = to_lower(text);
  if (lower == "0" || lower == "draw" || lower == "jigo") return go::Result::draw;
  const auto wins = [&](const std::string& colour) {
    return lower.starts_with(colour.substr(0, 1) + '+') || lower.starts_with(colour + '+') ||
           lower.starts_with(colour + " wins");
  };
  return wins("black")   ? go::Result::black_wins
         : wins("white") ? go::Result::white_wins
                         : go::Result::unknown;
}

/// Fox writes hundredths, and Chinese records count in stones, which are two points each: 375 is 7.5.
inline std::optional<float> parse_komi(std::string text, bool is_from_fox) {
  if (text.empty() || text == "?") return 0;
  std::ranges::replace(text, ',', '.');
  if (const std::size_t half = text.find("½"); half != std::string::npos) text.replace(half, 2, ".5");
  // A unit may follow.
  const std::string number = text.substr(0, text.find_first_not_of("+-.0123456789"));
  std::optional<float> komi = NumberRange<float>{-1000, 1000}.parse(number.substr(text[0] == '+' ? 1 : 0));
  if (!komi || std::ranges::any_of(text.substr(number.size()), is_digit)) return std::nullopt;
  if (std::abs(*komi) > (is_from_fox ? 25.F : 200.F) && std::fmod(*komi, 25.F) == 0) *komi /= 100;
  return std::fmod(std::abs(*komi), 0.5F) == 0.25F ? 2 * *komi : *komi;
}

class SgfBuilder {
 public:
  static constexpr Index most_moves = 10'000;

  explicit SgfBuilder(Index line) : record_{{}, line} {}

  [[nodiscard]] bool knows_players() const { return knows_players_; }

  /// The first problem stands.
  void reject(const char* problem, const std::string& evidence, Index line) {
    if (record_.problem.empty()) record_ = {{}, line, problem, evidence};
  }

  /// A node's properties come in any order, so the size goes before the stones, and those before a move.
  void add_node(std::span<const SgfProperty> node) {
    for (const SgfProperty& property : node) add_information(property);
    go::Setup setup{game().plies()};
    for (const SgfProperty& property : node) add_stones(property, setup.placements);
    if (!setup.placements.empty()) set_up(std::move(setup), node[0].line);
    for (const SgfProperty& property : node) {
      if ((property.name == "B" || property.name == "W") && record_.problem.empty()) play(property);
    }
  }

  SgfRecord finish() {
    check_handicap();
    const std::optional<float> komi = parse_komi(komi_, is_from_fox_);
    if (!komi) reject("unreadable komi", komi_, record_.line);
    game().komi = komi.value_or(0);
    const bool follows_black = game().moves.empty() ? handicap_ >= 2 : game().moves.back().stone == black;
    game().next = named_turn_.value_or(follows_black ? white : black);
    return std::move(record_);
  }

 private:
  go::Game& game() { return record_.game; }
  go::Board& board() { return board_ ? *board_ : board_.emplace(game().size); }

  void reject(const char* problem, const SgfProperty& property) {
    reject(problem, concat(property.name, '[', property.values[0], ']'), property.line);
  }

  void add_information(const SgfProperty& property) {
    const std::string &name = property.name, &value = property.values[0];
    if (name == "GM" && value != "1" && !value.empty()) reject("not a game of Go", property);
    if (name == "SZ" && !value.empty()) set_size(property);
    if (name == "PB" || name == "PW") game().players[name == "PB" ? 0 : 1] = value;
    knows_players_ |= name == "PB";
    if (name == "DT") game().date = parse_date(value).value;
    if (name == "RE") game().result = parse_sgf_result(value);
    if (name == "HA") handicap_ = parse_number<int>(value).value_or(0);
    if (name == "PL") named_turn_ = to_lower(value).starts_with('w') || value == "2" ? white : black;
    if (name == "KM") komi_ = value;
    is_from_fox_ |= name == "AP" && value == "foxwq";
  }

  void set_size(const SgfProperty& property) {
    const std::vector<std::string_view> sides = split(property.values[0], ":");
    const std::optional<int> size =
        sides.empty() || sides.front() != sides.back()
            ? std::nullopt
            : NumberRange<int>{go::smallest_size, go::largest_size}.parse(sides[0]);
    if (!size) return reject("board other than 9x9 to 19x19", property);
    if (board_ && board_->size() != *size) return reject("board's size after its stones", property);
    game().size = *size;
  }

  std::optional<go::Point> point_of(std::string_view text) {
    const auto is_line = [&](char letter) { return letter >= 'a' && letter < 'a' + game().size; };
    if (text.size() != 2 || !std::ranges::all_of(text, is_line)) return std::nullopt;
    return go::point_at(text[1] - 'a', text[0] - 'a');
  }

  /// A value is a point, or two corners of a rectangle.
  void add_stones(const SgfProperty& property, std::vector<go::Placement>& placements) {
    if (property.name != "AB" && property.name != "AW" && property.name != "AE") return;
    const go::Stone stone = property.name == "AB" ? black : property.name == "AW" ? white : go::Stone::none;
    for (const std::string_view value : property.values) {
      if (value.empty()) continue;
      const std::optional<go::Point> from = point_of(value.substr(0, value.find(':')));
      const std::optional<go::Point> to = point_of(value.substr(value.find(':') + 1));
      if (!from || !to) return reject("stone off the board", std::string(value), property.line);
      const auto [top, bottom] = std::minmax({go::row_of(*from), go::row_of(*to)});
      const auto [left, right] = std::minmax({go::column_of(*from), go::column_of(*to)});
      stones_set_up_ += Index{bottom - top + 1} * (right - left + 1);
      if (stones_set_up_ >= Index{SgfLexer::most_values}) return reject("too many stones set up", property);
      for (int row = top; row <= bottom; ++row) {
        for (int column = left; column <= right; ++column)
          placements.push_back({go::point_at(row, column), stone});
      }
    }
  }

  void set_up(go::Setup setup, Index line) {
    if (!board().set_up(setup.placements)) return reject("stones set up without a liberty", "", line);
    game().setups.push_back(std::move(setup));
  }

  /// Servers differ in where they put the stones that a record leaves out.
  void check_handicap() {
    if (handicap_ >= 2 && board().count(black) < handicap_)
      reject("handicap without its stones", concat("HA[", handicap_, ']'), record_.line);
  }

  void play(const SgfProperty& property) {
    const go::Stone colour = property.name == "B" ? black : white;
    const std::string& value = property.values[0];
    const bool passes = value.empty() || value == "tt" || to_lower(value) == "pass";
    const std::optional<go::Point> point = passes ? go::pass : point_of(value);
    if (!point || property.values.size() > 1) return reject("unreadable move", property);
    if (game().plies() == most_moves) return reject("too many moves", property);
    if (colour == white && !passes) {
      check_handicap();
      handicap_ = 0;
    }
    board().set_turn(colour);
    if (const char* obstacle = board().obstacle(*point))
      return reject(obstacle, concat(property.name, '[', value, "], move ", game().plies() + 1),
                    property.line);
    board().play(*point);
    game().moves.push_back({*point, colour});
    named_turn_.reset();
  }

  static constexpr go::Stone black = go::Stone::black, white = go::Stone::white;

  SgfRecord record_;
  std::optional<go::Board> board_;
  std::optional<go::Stone> named_turn_;
  int handicap_ = 0;
  Index stones_set_up_ = 0;
  std::string komi_;
  bool knows_players_ = false, is_from_fox_ = false;
};

}  // namespace detail
}  // namespace maniera::io
