// What the engine thinks of a move, as one of UCI's `info` lines.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "maniera/chess/notation.hpp"

namespace maniera::play {

/// Reads the expected score as an Elo difference, so 100 stands for 64%.
inline long centipawns(const std::array<double, 3>& wdl) {
  const double score = std::clamp(wdl[0] + wdl[1] / 2, 1e-4, 1 - 1e-4);
  return std::lround(400 * std::log10(score / (1 - score)));
}

/// Rounded so that they add up to 1000.
inline std::string wdl_in_permille(const std::array<double, 3>& wdl) {
  const long win = std::lround(1000 * wdl[0]);
  const long no_loss = std::lround(1000 * (wdl[0] + wdl[1]));
  return concat(win, ' ', no_loss - win, ' ', 1000 - no_loss);
}

struct Variation {
  std::vector<chess::Move> moves;
  /// The model's, for the first move.
  double probability;
  std::array<double, 3> wdl;
  std::optional<int> mate{};
  /// The search's, which is the same for all its lines; by default this line's length.
  std::size_t depth = 0;
};

/// `effort` has the fields about nodes and time.
inline std::string info_line(const Variation& variation, Index rank, std::string_view effort, bool show_wdl) {
  std::string moves;
  for (const chess::Move move : variation.moves) moves += ' ' + chess::to_uci(move);
  const std::size_t depth = variation.depth > 0 ? variation.depth : variation.moves.size();
  return concat("info depth ", depth, " seldepth ", std::max(depth, variation.moves.size()), " multipv ",
                rank + 1, " score ",
                variation.mate ? concat("mate ", *variation.mate) : concat("cp ", centipawns(variation.wdl)),
                show_wdl ? " wdl " + wdl_in_permille(variation.wdl) : "", ' ', effort, " pv", moves,
                " string probability ", std::fixed, std::setprecision(6), variation.probability);
}

}  // namespace maniera::play
