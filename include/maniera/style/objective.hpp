// The losses that a style encoder is trained on.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "maniera/nn/ge2e.hpp"
#include "maniera/nn/layers.hpp"
#include "maniera/style/batch.hpp"

namespace maniera::style {

/// From a batch's vectors to its loss. Its parameters are not saved with the encoder.
template <Backend B>
class Objective {
 public:
  Objective(const Scope<B>& scope, const Recipe& recipe, Index embedding, Index players) : recipe_(recipe) {
    if (recipe.loss == Recipe::ge2e) {
      ge2e_.emplace(scope);
    } else {
      player_vectors_.emplace(scope / "players", embedding, players, Bias::no);
    }
    if (recipe.opening_weight > 0)
      openings_.emplace(scope / "openings", embedding, std::ssize(opening_moves) * opening_classes);
    if (recipe.square_weight > 0)
      squares_.emplace(scope / "squares", embedding, std::ssize(square_moves) * 64 * square_classes);
  }

  /// The loss that couples all the games. vectors: [players * games, embedding].
  Var<B> of_players(const Var<B>& vectors, const Batch& batch) {
    if (ge2e_) return (*ge2e_)(vectors.reshaped({recipe_.players, recipe_.games, vectors.shape()[1]}));
    const Var<B> means =
        unit_rows(segment_mean(vectors, Segments::uniform(vectors.shape()[0], recipe_.games)));
    return cross_entropy((*player_vectors_)(10 * means), batch.players);
  }

  [[nodiscard]] bool has_openings() const { return openings_ || squares_; }

  /// What these games, with a vector each, add to the loss of telling how a game opened.
  Var<B> of_openings(const Var<B>& vectors, std::span<const Batch::Window> windows) {
    const double share =
        static_cast<double>(vectors.shape()[0]) / static_cast<double>(recipe_.players * recipe_.games);
    const auto loss = [&](const Linear<B>& head, double weight, const std::vector<std::int32_t>& labels) {
      const Var<B> logits = head(std::sqrt(vectors.shape()[1]) * vectors);
      return weight * share *
             cross_entropy(logits.reshaped({std::ssize(labels), logits.size() / std::ssize(labels)}), labels);
    };
    const auto by_positions = [&] {
      return loss(*openings_, recipe_.opening_weight, opening_labels(windows));
    };
    if (!squares_) return by_positions();
    const Var<B> by_squares = loss(*squares_, recipe_.square_weight, square_labels(windows));
    return openings_ ? by_positions() + by_squares : by_squares;
  }

 private:
  /// A game's opening is the positions after these own moves, each hashed to one of so many classes.
  static constexpr std::array<Index, 4> opening_moves{1, 3, 5, 8};
  static constexpr Index opening_classes = 1024;
  /// Or it is what stands on each square after these: one of either side's pieces, or none.
  static constexpr std::array<Index, 3> square_moves{4, 9, 14};
  static constexpr Index square_classes = 13;

  template <class Visit>
  static void for_each_board(std::span<const Batch::Window> windows, std::span<const Index> moves,
                             Visit visit) {
    for (const auto& [game, first] : windows) {
      chess::Board board = game->start();
      for (Index ply = 0; const Index move : moves) {
        for (; ply <= game->ply_of_own_move(move) && ply < game->plies(); ++ply) board.play(game->moves[ply]);
        visit(board, game->side);
      }
    }
  }

  static std::vector<std::int32_t> opening_labels(std::span<const Batch::Window> windows) {
    std::vector<std::int32_t> labels;
    for_each_board(windows, opening_moves, [&](const chess::Board& board, chess::Color) {
      labels.push_back(static_cast<std::int32_t>(board.key() % opening_classes));
    });
    return labels;
  }

  static std::vector<std::int32_t> square_labels(std::span<const Batch::Window> windows) {
    std::vector<std::int32_t> labels;
    for_each_board(windows, square_moves, [&](const chess::Board& board, chess::Color side) {
      for (chess::Square seen = 0; seen < 64; ++seen) {
        const chess::Square square = square_seen_by(side, seen);
        const bool is_own = (board.by_color[side] & chess::bit(square)) != 0;
        labels.push_back(board.piece_at(square) + (is_own ? 7 : 0));
      }
    });
    return labels;
  }

  Recipe recipe_;
  std::optional<Ge2eLoss<B>> ge2e_;
  std::optional<Linear<B>> player_vectors_, openings_, squares_;
};

}  // namespace maniera::style
