// A decision as UCI's `info` lines.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <string>

#include "maniera/chess/notation.hpp"
#include "maniera/tasks/play/decide.hpp"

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

/// The score is the position's, since nothing looks at the position after a move.
inline std::string info_line(const Decision& decision, Index rank, bool show_wdl) {
  const MoveProbability& entry = decision.moves[rank];
  return concat("info depth 1 seldepth 1 multipv ", rank + 1, " score cp ", centipawns(decision.wdl),
                show_wdl ? " wdl " + wdl_in_permille(decision.wdl) : "", " nodes 1 pv ",
                chess::to_uci(entry.move), " string probability ", std::fixed, std::setprecision(6),
                entry.probability());
}

}  // namespace maniera::play
