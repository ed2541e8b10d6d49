// A game at rest (two bytes a ply), and the positions it expands to.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "maniera/chess/board.hpp"
#include "maniera/core/random.hpp"

namespace maniera::chess {

enum class Result : std::uint8_t { white_wins, draw, black_wins, unknown };

/// The evaluation of a forced mate by White, however far off.
inline constexpr float mate_evaluation = 1000;

/// What a PGN says beside the moves, as it says it.
struct Remarks {
  struct OfPly {
    /// As in " $2 $14"; the text within its braces; and its variations, with their parentheses.
    std::string glyphs, comment, variations;
  };

  std::vector<std::pair<std::string, std::string>> tags;
  /// The comment before the first move.
  std::string preface{};
  std::map<Index, OfPly> plies{};
};

struct Game {
  /// Null for the standard opening position.
  std::shared_ptr<const Board> setup;
  std::vector<Move> moves;
  /// Names and ratings are indexed by Color. An unknown rating is 0.
  std::array<std::string, 2> players;
  std::array<int, 2> ratings{};
  Result result = Result::unknown;
  /// yyyymmdd, with zeros for what is unknown.
  int date = 0;
  std::string time_control;
  /// The mover's seconds left after each ply. Empty if the game has none; NaN for a ply without.
  std::vector<float> clocks;
  /// White's advantage in pawns after each ply, by the same convention.
  std::vector<float> evaluations;
  /// Whether the reader had to choose between two meanings: of 03.04.2024, or of 60+30. A store forgets it.
  bool date_is_guessed = false, time_control_is_guessed = false;
  /// Null unless the reader was asked to keep them.
  std::shared_ptr<const Remarks> remarks{};

  [[nodiscard]] Board start() const { return setup ? *setup : Board{}; }
  [[nodiscard]] Index plies() const { return std::ssize(moves); }
  /// The first ply that `color` plays. Plies count from 0.
  [[nodiscard]] Index first_ply(Color color) const { return (setup ? setup->turn : white) == color ? 0 : 1; }

  /// With days for each move, Chess.com's clocks show something else.
  [[nodiscard]] bool has_time_left() const { return !clocks.empty() && !time_control.starts_with("1/"); }

  /// Depends on the start position and the moves alone, so a game is the same game in any file.
  [[nodiscard]] std::uint64_t fingerprint() const {
    std::uint64_t value = start().key();
    for (const Move move : moves) value = hash(value ^ move.code());
    return value;
  }
};

/// A game from one player's side.
struct PlayedGame : Game {
  Color side = white;
  /// The fingerprint from before its last moves were dropped; 0 if none were.
  std::uint64_t uncut = 0;
  /// Its place among the player's games of its day, where a split has had to remember that.
  Index sequence = 0;

  /// What it is known by in the files that it came from.
  [[nodiscard]] std::uint64_t identity() const { return uncut != 0 ? uncut : fingerprint(); }
  [[nodiscard]] Index own_moves() const { return (plies() - first_ply(side) + 1) / 2; }
  [[nodiscard]] Index ply_of_own_move(Index number) const { return first_ply(side) + 2 * number; }
};

struct Player {
  std::string name;
  std::vector<PlayedGame> games;
};

/// Every position of a game so far. Reusing one for many games allocates nothing.
class History {
 public:
  struct Entry {
    Board board;
    bool repeated = false;
  };

  /// By Color, for models that take them; 0 if unknown.
  std::array<int, 2> ratings{};

  explicit History(const Board& start = {}) { entries_.push_back({start}); }

  /// Becomes the first `plies` plies of `game`.
  void replay(const Game& game, Index plies) {
    viewed_ = {};
    ratings = game.ratings;
    entries_.assign(1, {game.start()});
    for (const Move move : std::span(game.moves).first(plies)) play(move);
  }

  /// Becomes these entries from the start of another history without copying them, so they must stay as they
  /// are.
  void view(std::span<const Entry> first_entries) { viewed_ = first_entries; }

  void play(Move move) {
    own_entries();
    Entry next{board()};
    next.board.play(move);
    const Index oldest = std::max<Index>(0, plies() + 1 - next.board.rule50);
    for (Index ply = plies() - 1; ply >= oldest && !next.repeated; ply -= 2) {
      next.repeated = entries_[ply].board.same_position(next.board);
    }
    entries_.push_back(next);
  }

  /// Takes back the last move.
  void undo() {
    require(plies() > 0, "there is no move to take back");
    own_entries();
    entries_.pop_back();
  }

  [[nodiscard]] Index plies() const { return std::ssize(entries()) - 1; }
  [[nodiscard]] const Board& board() const { return entries().back().board; }
  /// The position in which ply `ply` is played.
  const Entry& operator[](Index ply) const { return entries()[ply]; }
  [[nodiscard]] std::span<const Entry> entries() const { return viewed_.empty() ? entries_ : viewed_; }

 private:
  void own_entries() {
    if (!viewed_.empty()) entries_ = std::vector(viewed_.begin(), viewed_.end());
    viewed_ = {};
  }

  std::vector<Entry> entries_;
  std::span<const Entry> viewed_;
};

}  // namespace maniera::chess
