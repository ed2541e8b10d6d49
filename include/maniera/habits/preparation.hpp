// Preparation against a player: lines that they are likely to enter, and then to misplay.
#pragma once

#include <algorithm>
#include <set>
#include <vector>

#include "maniera/habits/mistakes.hpp"
#include "maniera/habits/repertoire.hpp"
#include "maniera/maia/learn_book.hpp"

namespace maniera::habits {

/// Its history is the line, and its move what they are likely to play at the end of it.
struct Trap : Mistake {
  /// That they follow the line if their opponent does.
  double reach = 0;
  /// That they then make the move; and that the base would.
  double chance = 0, base_chance = 0;
  /// The engine's answer to it.
  std::optional<chess::Move> reply{};

  /// What steering for it gains in a game, in points.
  [[nodiscard]] double worth() const { return reach * chance * loss(); }
};

namespace detail {

/// An opponent should not have to stand badly to set it.
inline bool is_worth_setting(const Trap& trap, double least_loss) {
  return trap.loss() >= least_loss && trap.swing.before <= 0.8 && trap.swing.after <= -0.3;
}

template <Policy Model>
class TrapSearch {
 public:
  TrapSearch(const Survey& survey, const Model& player, const Model& base)
      : survey_(survey),
        book_(learn_book(oldest_first(survey.games()), 20'000, {})),
        player_(player),
        base_(base) {
    player_.ignore_habits();
  }

  /// Through the lines that they have had twice or more. Each trap has the evaluations that are known.
  std::vector<Trap> run() {
    const TreeLimits limits{24, std::max<Index>(2, std::ssize(survey_.games()) / 500)};
    const chess::PlayedGame& latest = survey_.games()[survey_.oldest_first().back()];
    for (const chess::Color side : {chess::white, chess::black}) {
      history_.ratings.fill(latest.ratings[latest.side]);
      follow(repertoire(survey_.games(), side, limits, {}), side, 1);
    }
    return std::move(traps_);
  }

 private:
  static double chance_of(std::span<const MoveProbability> policy, chess::Move move) {
    return std::ranges::find(policy, move, &MoveProbability::move)->probability();
  }

  void follow(const Branch& branch, chess::Color side, double reach) {
    std::vector<MoveProbability> policy;
    if (history_.board().turn == side) {
      policy = player_(history_).policy;
      mix_with_book(policy, book_.at(history_.board()));
      note_traps(policy, reach);
    }
    for (const Branch& next : branch.next) {
      const double further = reach * (policy.empty() ? 1 : chance_of(policy, next.move));
      if (further < 0.02) continue;
      history_.play(next.move);
      follow(next, side, further);
      history_.undo();
    }
  }

  void note_traps(std::span<const MoveProbability> policy, double reach) {
    for (const Visits& same_move : by_move(survey_.visits(history_.board()))) {
      // People seldom repeat what they have done only once.
      if (same_move.size() < 2) break;
      const chess::Move move = same_move[0]->move;
      Trap trap{mistake_of(survey_, same_move), reach, chance_of(policy, move)};
      if (trap.chance < 0.1 || !is_worth_setting(trap, 0.6 * least_mistake)) continue;
      trap.history = history_;
      trap.base_chance = chance_of(base_(history_).policy, move);
      traps_.push_back(std::move(trap));
    }
  }

  const Survey& survey_;
  chess::Book book_;
  Predictor<BackendOf<Model>, Model> player_, base_;
  chess::History history_;
  std::vector<Trap> traps_;
};

}  // namespace detail

/// The most worth first. `player` should have no book, since that of these games is added to it.
template <Policy Model>
std::vector<Trap> preparation(const Survey& survey, const Model& player, const Model& base,
                              quality::Judge* judge, Index most, const OnProgress& progress = {}) {
  std::vector<Trap> traps;
  std::vector<Trap> found = detail::TrapSearch<Model>(survey, player, base).run();
  keep_highest(found, std::ssize(found), &Trap::worth);
  // Of the orders of moves that lead to one trap, the likeliest stands.
  for (std::set<std::uint64_t> met; Trap & trap : found) {
    if (std::ssize(traps) < 3 * most && met.insert(hash(trap.history.board().key(), trap.move.code())).second)
      traps.push_back(std::move(trap));
  }
  look_closer(traps, judge, progress);
  std::erase_if(traps, [](const Trap& trap) { return !detail::is_worth_setting(trap, least_mistake); });
  keep_highest(traps, most, &Trap::worth);
  for (Trap& trap : traps) {
    chess::History after = trap.history;
    after.play(trap.move);
    if (judge != nullptr && !chess::legal_moves(after.board()).empty())
      trap.reply = judge->verdict(after, quality::Judge::closer).best;
  }
  return traps;
}

}  // namespace maniera::habits
