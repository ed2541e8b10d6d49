// Chess as a Game.
#pragma once

#include <optional>

#include "maniera/chess/ending.hpp"
#include "maniera/search/game.hpp"

namespace maniera::search {

struct Chess {
  using Move = chess::Move;

  chess::History history{};

  [[nodiscard]] chess::MoveList moves() const { return chess::legal_moves(history.board()); }
  [[nodiscard]] std::optional<Outcome> outcome() const {
    const chess::Ending ending = chess::ending_of(history);
    if (ending == chess::Ending::none) return std::nullopt;
    return ending == chess::Ending::checkmate ? Outcome::loss : Outcome::draw;
  }
  void play(Move move) { history.play(move); }
  void undo() { history.undo(); }
};

}  // namespace maniera::search
