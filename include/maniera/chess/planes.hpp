// The networks' inputs. A plane is a set of squares and the value they hold, and a back end expands it.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "maniera/chess/game.hpp"

namespace maniera::chess {

struct Planes {
  std::vector<Bitboard> squares;
  std::vector<float> values;

  void clear() {
    squares.clear();
    values.clear();
  }
  void append(Bitboard set, float value = 1) {
    squares.push_back(set);
    values.push_back(value);
  }
  void append_filled(float value) { append(value == 0 ? 0 : ~Bitboard{0}, value); }
};

inline constexpr Index maia_planes = 112;
inline constexpr Index maia_rule50_plane = 109;
/// Maia was trained on clock / 99. lc0 feeds the raw clock to weights divided by 99, which would give them
/// 99 times their gradient; we undo that on loading.
inline constexpr float maia_rule50_scale = 99;

namespace detail {

/// One position's planes, to be added all at once, which is several times as fast as adding each.
template <std::size_t Count>
class PlaneWriter {
 public:
  void append_filled(float value) {
    values_[size_] = value;
    squares_[size_++] = value == 0 ? 0 : ~Bitboard{0};
  }

  void append(const History::Entry& entry, Color viewer) {
    const Board& board = entry.board;
    const Bitboard own = seen_by(viewer, board.by_color[viewer]),
                   other = seen_by(viewer, board.by_color[opponent(viewer)]);
    Bitboard* to = &squares_[size_];
    for (const Bitboard pieces : board.by_piece) {
      const Bitboard seen = seen_by(viewer, pieces);
      to[6] = seen & other;
      *to++ = seen & own;
    }
    size_ += 12;
    append_filled(entry.repeated ? 1 : 0);
  }

  void add_to(Planes& planes) const {
    planes.squares.insert(planes.squares.end(), squares_.begin(), squares_.end());
    planes.values.insert(planes.values.end(), values_.begin(), values_.end());
  }

 private:
  static constexpr std::array<float, Count> ones = [] {
    std::array<float, Count> values{};
    values.fill(1);
    return values;
  }();

  std::array<Bitboard, Count> squares_;
  std::array<float, Count> values_ = ones;
  unsigned size_ = 0;
};

template <std::size_t Count>
void append_state(PlaneWriter<Count>& planes, const Board& board, float rule50_scale) {
  for (const Color color : {board.turn, opponent(board.turn)}) {
    for (const bool kingside : {false, true}) planes.append_filled(board.may_castle(color, kingside) ? 1 : 0);
  }
  planes.append_filled(board.turn == black ? 1 : 0);
  planes.append_filled(static_cast<float>(board.rule50) / rule50_scale);
  planes.append_filled(0);
  planes.append_filled(1);
}

/// What lc0 shows before a game's start: nothing for the standard one, else the start itself with any
/// double step undone.
inline History::Entry before_start(Board start) {
  if (start.same_position(Board{})) {
    start.by_color = {};
  } else if (start.en_passant != no_square) {
    start.toggle(opponent(start.turn), pawn, bit(start.en_passant - 8) | bit(start.en_passant + 8));
  }
  return {start};
}

}  // namespace detail

/// Appends lc0's 112 planes for the latest position: it and the seven before, seen by the side to move.
inline void append_maia_planes(Planes& planes, const History& history) {
  const Board& board = history.board();
  detail::PlaneWriter<maia_planes> writer;
  const History::Entry before =
      history.plies() < 7 ? detail::before_start(history[0].board) : History::Entry{};
  for (Index ply = history.plies(); ply > history.plies() - 8; --ply)
    writer.append(ply >= 0 ? history[ply] : before, board.turn);
  detail::append_state(writer, board, maia_rule50_scale);
  writer.add_to(planes);
}

inline constexpr Index style_planes = 34;

/// Appends the stylometry paper's planes for the move at `ply`: the positions before and after it, both
/// seen by the mover, and the state before it.
inline void append_style_planes(Planes& planes, const History& history, Index ply) {
  const Board& before = history[ply].board;
  detail::PlaneWriter<style_planes> writer;
  writer.append(history[ply], before.turn);
  writer.append(history[ply + 1], before.turn);
  detail::append_state(writer, before, 100);
  writer.add_to(planes);
}

}  // namespace maniera::chess
