// From tags and words to a game, or to the reason why it cannot be trusted. PGN and JSON both end here.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "maniera/chess/fen.hpp"
#include "maniera/io/dates.hpp"
#include "maniera/io/pgn_results.hpp"
#include "maniera/io/pgn_values.hpp"
#include "maniera/io/time_controls.hpp"
#include "maniera/io/typography.hpp"

namespace maniera::io {

struct GameRecord {
  chess::Game game;
  /// Where the game starts, or where its problem is.
  Index line = 0;
  /// Empty for a good game; otherwise one of a few fixed phrases, fit for counting.
  std::string problem;
  /// The text that has the problem.
  std::string evidence;
};

/// Sees a game's tags and says whether its moves are wanted. Games it turns down cost little.
using GameFilter = std::function<bool(const chess::Game&)>;

/// What a reader keeps as a game's `remarks`.
enum class Keeps : std::uint8_t { nothing, tags, everything };

namespace detail {

inline constexpr std::size_t longest_token = 4096;

/// What stands where games should be. Whose they were cannot be known, so no filter hides it.
inline constexpr const char* web_page = "a web page in place of games";
inline constexpr const char* error_message = "an error message in place of games";

inline bool is_number(std::string_view word) { return std::ranges::all_of(word, is_digit); }

/// Move numbers, NAGs, glyphs that stand alone, SCID's and Informant's signs, and "e.p." in any pieces.
inline bool is_annotation(std::string_view word) {
  if (word.starts_with('$')) return true;
  word = chess::without_marks(word);
  if (!word.empty() && is_digit(word.back())) return is_number(word);
  return is_number(word) || word == "e" || word == "p" || word == "ep" || word == "D" || word == "TN" ||
         word == "RR" || word.find_first_not_of("!?+-=/#~^_<>|@&\\") == std::string_view::npos;
}

inline bool is_null_move(std::string_view word) {
  if (word.empty() || word[0] >= 'a' || (word[0] >= 'A' && word[0] < 'Z')) return false;
  return word == "--" || word == "Z0" || word == "0000" || word == "@@@@" || word == "<>";
}

/// A move such as Sf3, Cxe5 or e8=D.
inline bool has_foreign_piece(std::string_view word) {
  word = chess::without_marks(word);
  const auto is_foreign = [](char letter) {
    return (letter & 0x80) != 0 ||
           (letter >= 'A' && letter <= 'Z' && chess::piece_of_letter(letter) == chess::no_piece);
  };
  const auto has_square_before = [&](std::size_t end) {
    return end >= 2 && chess::parse_square(word.substr(end - 2, 2)) != chess::no_square;
  };
  if (word.size() < 3 || word.size() > 8) return false;
  if (has_square_before(word.size())) return is_foreign(word[0]);
  return is_foreign(word.back()) && has_square_before(word.size() - (word[word.size() - 2] == '=' ? 2 : 1));
}

class GameBuilder {
 public:
  static constexpr Index longest_game = 20'000;

  explicit GameBuilder(Index line, Keeps keeps = Keeps::nothing) : keeps_(keeps) { record_.line = line; }

  [[nodiscard]] const GameRecord& record() const { return record_; }
  chess::Game& game() { return record_.game; }

  /// Its result is then written like castling.
  [[nodiscard]] bool is_double_forfeit() const { return double_forfeit_; }

  [[nodiscard]] int move_number() const { return board_.move_number; }

  /// For a problem that explains any earlier one.
  void blame(std::string_view problem, std::string_view evidence, Index line) {
    has_bad_move_ = false;
    record_.problem.clear();
    reject(problem, evidence, line);
  }

  /// The first problem stands.
  void reject(std::string_view problem, std::string_view evidence, Index line) {
    if (!record_.problem.empty()) return;
    record_.problem = problem;
    record_.evidence = evidence;
    record_.line = line;
  }

  void add_tag(std::string_view name, std::string_view value, Index line) {
    chess::Game& game = record_.game;
    value = trimmed(value);
    if (keeps_ != Keeps::nothing) remarks_.tags.emplace_back(to_utf8(name), to_utf8(value));
    if (value.size() > longest_token) {
      if (name == "White" || name == "Black" || name == "FEN" || name == "Variant")
        reject("a tag longer than the limit of 4,096 bytes", name, line);
    } else if (name == "White" || name == "Black") {
      game.players[name == "Black"] = to_utf8(value);
    } else if (name == "WhiteElo" || name == "BlackElo") {
      game.ratings[name == "BlackElo"] = std::max(0, parse_number<int>(value).value_or(0));
    } else if (name == "Result") {
      double_forfeit_ = value == "0-0";
      game.result = parse_result_tag(value);
    } else if (name == "Date" || name == "UTCDate") {
      add_date(parse_date(value));
    } else if (name == "Site") {
      // Not a broadcast or a study, whose addresses are longer.
      site_counts_seconds_ =
          value == "Chess.com" || (value.starts_with("https://lichess.org/") && value.size() <= 28);
    } else if (name == "TimeControl") {
      time_control_.emplace(value).write_to(game);
    } else if ((name == "Variant" || name == "Rules") && !is_standard_variant(value)) {
      blame("variant", value, line);
    } else if (name == "FEN" && !value.empty()) {
      const chess::ParsedBoard parsed = chess::parse_fen(value);
      if (parsed.problem != nullptr) return reject("bad FEN", value, line);
      board_ = parsed.board;
      game.setup = std::make_shared<chess::Board>(board_);
    }
  }

  /// A word of the main line that is no annotation.
  void add_move(std::string_view word, Index line) {
    ended_ |= is_null_move(word);
    if (ended_ && record_.game.moves.empty()) reject("no moves", word, line);
    if (ended_) return;
    // A lone N marks a novelty, unless it is a knight that has come apart from its square.
    if (std::exchange(after_novelty_, word == "N") && could_be_knights(word))
      reject("ambiguous move", concat("N ", word), line);
    if (after_novelty_) return;
    if (record_.problem.empty()) play(word, line);
    // R is a king in French and P a knight in Dutch, so the first bad move need not show the cause.
    if (has_bad_move_ && has_foreign_piece(word)) blame(foreign_letters, word, line);
  }

  /// The commands, such as [%clk 0:03:00], that follow the latest move.
  void add_commands(std::string_view commands) {
    chess::Game& game = record_.game;
    if (commands.empty() || game.moves.empty() || ended_) return;
    const auto store = [&](std::vector<float>& values, std::optional<float> value) {
      if (!value) return;
      values.resize(game.moves.size(), NAN);
      values.back() = *value;
    };
    store(game.clocks, parse_clock(command_argument(commands, "[%clk")));
    store(game.evaluations, parse_evaluation(command_argument(commands, "[%eval"), board_.turn));
  }

  /// If the word is one, or ends in one.
  void add_glyph(std::string_view word) {
    constexpr std::array<std::string_view, 6> marks{"!", "?", "!!", "??", "!?", "?!"};
    if (keeps_ != Keeps::everything || ended_) return;
    std::string& glyphs = remarks_.plies[record_.game.plies() - 1].glyphs;
    const auto* mark = std::ranges::find(marks, word.substr(word.find_last_not_of("!?") + 1));
    if (mark != marks.end()) glyphs += concat(" $", mark - marks.begin() + 1);
    if (word.size() > 1 && word[0] == '$' && is_number(word.substr(1))) glyphs += concat(' ', word);
  }

  /// What stands after the latest move.
  void add_remarks(std::string_view comment, std::string_view variations) {
    if (keeps_ != Keeps::everything || ended_) return;
    chess::Remarks::OfPly& remarks = remarks_.plies[record_.game.plies() - 1];
    (record_.game.moves.empty() ? remarks_.preface : remarks.comment) += to_utf8(comment);
    remarks.variations += to_utf8(variations);
  }

  GameRecord finish() {
    chess::Game& game = record_.game;
    if (keeps_ != Keeps::nothing) game.remarks = std::make_shared<chess::Remarks>(std::move(remarks_));
    for (std::vector<float>* values : {&game.clocks, &game.evaluations}) {
      if (!values->empty()) values->resize(game.moves.size(), NAN);
      values->shrink_to_fit();
    }
    game.moves.shrink_to_fit();
    if (time_control_) time_control_->settle(game, site_counts_seconds_);
    if (game.moves.empty()) reject("no moves", "", record_.line);
    return std::move(record_);
  }

 private:
  static constexpr const char* foreign_letters = "piece letters of another language";

  /// Of two, the first stands unless the second says more.
  void add_date(WrittenDate date) {
    chess::Game& game = record_.game;
    const bool is_whole = game.date % 100 != 0 && !game.date_is_guessed;
    if (game.date != 0 && (is_whole || date.value % 100 == 0)) return;
    game.date = date.value;
    game.date_is_guessed = date.is_guessed;
  }

  [[nodiscard]] bool could_be_knights(std::string_view rest) const {
    return chess::parse_move(board_, concat('N', rest)).problem == nullptr;
  }

  void play(std::string_view word, Index line) {
    chess::ParsedMove parsed = chess::parse_move(board_, word);
    if (parsed.problem != nullptr) parsed = chess::parse_move(board_, without_suffix(word));
    if (word[0] == 'P' && could_be_knights(word.substr(1))) return reject(foreign_letters, word, line);
    has_bad_move_ = parsed.problem != nullptr;
    if (has_bad_move_) return reject(parsed.problem, word, line);
    if (record_.game.plies() == longest_game)
      return reject("longer than the limit of 20,000 plies", "", line);
    record_.game.moves.push_back(parsed.move);
    board_.play(parsed.move);
  }

  /// "exd6ep", "exd6e" as the lexer cuts it from "exd6e.p.", or the novelty "Bb5N".
  static std::string_view without_suffix(std::string_view word) {
    word = chess::without_marks(word);
    return word.substr(
        0, word.size() -
               (word.ends_with("ep") ? 2 : word.ends_with('e') || (word.ends_with('N') && word[0] < 'a')));
  }

  Keeps keeps_;
  chess::Remarks remarks_;
  GameRecord record_;
  chess::Board board_;
  std::optional<TimeControl> time_control_;
  bool site_counts_seconds_ = false;
  bool ended_ = false;
  bool double_forfeit_ = false;
  bool after_novelty_ = false;
  bool has_bad_move_ = false;
};

}  // namespace detail
}  // namespace maniera::io
