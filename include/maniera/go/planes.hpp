// What a network sees of a position: planes of bits, from the side of the player to move.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "maniera/core/symmetry.hpp"
#include "maniera/go/ladder.hpp"
#include "maniera/go/position.hpp"

namespace maniera::go {

enum class Features : std::uint8_t {
  /// Clark and Storkey's seven, and their edge channel.
  clark,
  /// The 48 of AlphaGo's policy network.
  alphago,
  /// The same with the mover's komi in place of the plane of zeros, since a value depends on it.
  alphago_with_komi,
};

/// Where each kind starts. A count has a plane for each value, and its last for all greater ones.
namespace clark_plane {
inline constexpr int own = 0, opposing = 3, ko = 6, edge = 7, count = 8;
}
namespace alphago_plane {
inline constexpr int own = 0, opposing = 1, empty = 2, ones = 3, age = 4, liberties = 12, captures = 20,
                     self_atari = 28, liberties_after = 36, ladder_capture = 44, ladder_escape = 45,
                     sensible = 46, zeros = 47, count = 48;
}

constexpr Index plane_count(Features features) {
  return features == Features::clark ? clark_plane::count : alphago_plane::count;
}

inline std::vector<std::string> plane_names(Features features) {
  std::vector<std::string> names;
  const auto add_counts = [&](const char* what, int least, int planes) {
    for (int i = 0; i < planes; ++i)
      names.push_back(concat(what, ' ', least + i, i + 1 == planes ? "+" : ""));
  };
  if (features == Features::clark) {
    for (const char* side : {"own, liberties", "opposing, liberties"}) add_counts(side, 1, 3);
    names.insert(names.end(), {"ko", "edge"});
    return names;
  }
  names = {"own", "opposing", "empty", "ones"};
  for (const char* what : {"turns since", "liberties"}) add_counts(what, 1, 8);
  add_counts("would capture", 0, 8);
  for (const char* what : {"self-atari of", "liberties after"}) add_counts(what, 1, 8);
  names.insert(names.end(), {"ladder capture", "ladder escape", "sensible",
                             features == Features::alphago ? "zeros" : "komi"});
  return names;
}

/// Boards of one size, as expand_planes() takes them.
struct Planes {
  std::vector<std::uint64_t> sets;
  std::vector<float> values;
  Index size = 0;

  void clear() {
    sets.clear();
    values.clear();
  }
};

namespace detail {

/// Writes one position's planes at the end of a batch.
class PlaneWriter {
 public:
  PlaneWriter(Planes& planes, const Position& position, Index count, int symmetry)
      : position_(position), board_(position.board()), symmetry_(symmetry) {
    precondition(planes.values.empty() || planes.size == board_.size(), "a batch has boards of one size");
    planes.size = board_.size();
    sets_ = &*planes.sets.insert(planes.sets.end(), count * words_, 0);
    values_ = &*planes.values.insert(planes.values.end(), count, 1);
  }

  void write_clark() {
    using namespace clark_plane;
    // Zero on the board and one beyond it, less one. The first layer adds that one back.
    values_[edge] = -1;
    for_each_point([&](Point point, auto set) {
      set(edge);
      if (point == board_.ko()) set(ko);
      if (is_colour(board_.at(point)))
        set((board_.at(point) == board_.turn() ? own : opposing) + std::min(board_.liberties(point), 3) - 1);
    });
  }

  void write_alphago(bool with_komi) {
    using namespace alphago_plane;
    const LadderMoves ladders = ladder_moves(board_);
    const std::span recent = position_.moves().last(std::min<std::size_t>(position_.moves().size(), 7));
    values_[zeros] = with_komi ? position_.komi() / (board_.turn() == Stone::white ? 10.F : -10.F) : 0;
    for_each_point([&](Point point, auto set) {
      const auto set_count = [&](int first, Index beyond_least) {
        set(first + std::min<Index>(beyond_least, 7));
      };
      set(ones);
      if (with_komi) set(zeros);
      if (const Stone stone = board_.at(point); is_colour(stone)) {
        set(stone == board_.turn() ? own : opposing);
        const auto played = std::find(recent.rbegin(), recent.rend(), point);
        set_count(age, played == recent.rend() ? 7 : played - recent.rbegin());
        return set_count(liberties, board_.liberties(point) - 1);
      }
      set(empty);
      if (!board_.is_legal(point)) return;
      const Consequence after = board_.consequence(point);
      set_count(captures, after.captured);
      if (after.liberties == 1) set_count(self_atari, after.stones - 1);
      set_count(liberties_after, after.liberties - 1);
      if (ladders.captures[point]) set(ladder_capture);
      if (ladders.escapes[point]) set(ladder_escape);
      if (!board_.is_eye(point, board_.turn())) set(sensible);
    });
  }

 private:
  template <class Visit>
  void for_each_point(Visit visit) {
    for (Index cell = 0; cell < board_.cells(); ++cell) {
      const Index bit = transformed(cell, board_.size(), symmetry_);
      visit(board_.point_of(cell),
            [&](Index plane) { sets_[plane * words_ + bit / 64] |= std::uint64_t{1} << (bit % 64); });
    }
  }

  const Position& position_;
  const Board& board_;
  int symmetry_;
  Index words_ = ceil_div(board_.cells(), 64);
  std::uint64_t* sets_;
  float* values_;
};

}  // namespace detail

/// The point in cell c of the board lands in cell transformed(c, size, symmetry) of the planes.
inline void append_planes(Planes& planes, const Position& position, Features features, int symmetry = 0) {
  detail::PlaneWriter writer(planes, position, plane_count(features), symmetry);
  features == Features::clark ? writer.write_clark()
                              : writer.write_alphago(features == Features::alphago_with_komi);
}

}  // namespace maniera::go
