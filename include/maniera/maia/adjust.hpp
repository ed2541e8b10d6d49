// What a search and a player's book do to a policy. Each takes one that is ranked, and leaves it so.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "maniera/chess/book.hpp"
#include "maniera/chess/material.hpp"
#include "maniera/maia/prediction.hpp"
#include "maniera/models/persona.hpp"

namespace maniera {

/// Calls visit(place, pawns) with what each move wins over the likeliest, up to four pawns either way. Moves
/// under about 1% are not searched, and are taken to lose a pawn.
template <class Visit>
void for_each_material_gain(std::span<const MoveProbability> policy, const chess::Board& board, int depth,
                            Visit visit) {
  constexpr int limit = 400;
  const auto lead_after = [&](chess::Move move, int least, int most) {
    chess::Board next = board;
    next.play(move);
    return std::clamp(-chess::searched_lead(next, depth - 1, -most, -least), least, most);
  };
  if (policy.empty()) return;
  const int usual = lead_after(policy[0].move, -chess::mate_material, chess::mate_material);
  visit(0, 0.0);
  for (Index place = 1; place < std::ssize(policy); ++place) {
    const auto [move, log_probability] = policy[place];
    visit(place,
          log_probability < -5 ? -1 : (lead_after(move, usual - limit, usual + limit) - usual) / 100.0);
  }
}

inline void tilt_by_search(std::span<MoveProbability> policy, const chess::Board& board,
                           const SearchTilt& tilt) {
  if (tilt.depth == 0 || tilt.strength == 0) return;
  for_each_material_gain(policy, board, tilt.depth, [&](Index place, double pawns) {
    policy[place].log_probability += tilt.strength * pawns;
  });
  rank_moves(policy);
}

/// The policy is a Dirichlet prior that is worth this many games.
inline constexpr double book_prior_games = 2;

inline void mix_with_book(std::span<MoveProbability> policy, std::span<const chess::Book::Entry> counts) {
  if (counts.empty()) return;
  for (MoveProbability& entry : policy) {
    const auto found = std::ranges::find(counts, entry.move.code(), &chess::Book::Entry::move);
    if (found != counts.end() && found->games > 0)
      entry.log_probability = std::log(entry.probability() + found->games / book_prior_games);
  }
  rank_moves(policy);
}

/// A habitual move that is not the likeliest gets just over half, which is the least that it has had lately.
inline void put_habit_first(std::span<MoveProbability> policy, std::span<const chess::Book::Entry> habits) {
  if (habits.empty()) return;
  const auto habit = std::ranges::find(policy, habits[0].move,
                                       [](const MoveProbability& entry) { return entry.move.code(); });
  if (habit == policy.begin() || habit == policy.end()) return;
  habit->log_probability = std::log(1.04 * (1 - habit->probability()));
  rank_moves(policy);
}

}  // namespace maniera
