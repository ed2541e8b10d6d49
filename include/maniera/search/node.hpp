// A move in the search tree, and what is known of it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "maniera/search/game.hpp"

namespace maniera::search {

/// Values and proofs are for the side that makes the move.
template <class Move>
struct Node {
  /// The replies; empty for a leaf.
  std::vector<Node> children{};
  Value mean{};
  float prior = 0;
  std::int32_t visits = 0;
  /// Visits of the batch that is being gathered.
  std::uint16_t pending = 0;
  /// From after the move to the end of the proof.
  std::uint16_t plies_left = 0;
  Move move{};
  std::optional<Outcome> proof{};

  [[nodiscard]] bool is_decided() const { return proof && proof != Outcome::draw; }
  [[nodiscard]] std::optional<Value> value() const {
    if (proof) return Value::of(*proof);
    return visits > 0 ? std::optional(mean) : std::nullopt;
  }
  /// As UCI counts: the mover's moves to a proven win, or minus the opponent's to a proven loss.
  [[nodiscard]] std::optional<int> mate() const {
    if (!is_decided()) return std::nullopt;
    return proof == Outcome::win ? plies_left / 2 + 1 : -(plies_left + 1) / 2;
  }

  /// Greater for the better move: quick wins, then the most visited, then slow losses.
  [[nodiscard]] auto merit() const {
    const int verdict = proof ? score_of(*proof) : 0;
    return std::tuple(verdict, -verdict * plies_left, visits, mean.score, prior);
  }
  [[nodiscard]] const Node& best_child() const {
    return *std::ranges::max_element(children, {}, &Node::merit);
  }
  [[nodiscard]] bool all_children_proven() const {
    return std::ranges::all_of(children, [](const Node& child) { return child.proof.has_value(); });
  }

  /// One winning reply settles a move, and otherwise it takes them all.
  void prove_from_children() {
    const Node& reply = best_child();
    if (reply.proof != Outcome::win && !all_children_proven()) return;
    proof = -*reply.proof;
    plies_left = static_cast<std::uint16_t>(reply.plies_left + 1);
  }

  /// This move, and the best replies as far as they were searched.
  [[nodiscard]] std::vector<Move> line() const {
    std::vector<Move> moves{move};
    for (const Node* node = this; !node->children.empty() && node->best_child().value();) {
      node = &node->best_child();
      moves.push_back(node->move);
    }
    return moves;
  }
};

}  // namespace maniera::search
