// An evaluation function in the manner of Erik Bernhardsson's Deep Pink: a small dense network that gives a
// position one number, for the side that has just moved.
#pragma once

#include <array>
#include <cstdint>

#include "maniera/chess/planes.hpp"
#include "maniera/nn/layers.hpp"

namespace maniera {

inline constexpr Index deep_pink_planes = 36;

/// For each side and kind of piece: where they stand, which are attacked, and which of those are undefended.
/// A network this small would not work out the attacks from the placement.
inline void append_deep_pink_planes(chess::Planes& planes, const chess::Board& board) {
  using namespace chess;
  std::array<Bitboard, 2> reach{};
  for (const Color color : {white, black}) {
    for (const Piece piece : all_pieces) {
      for (Bitboard rest = board.pieces(color, piece); rest != 0;) {
        const Square from = pop_lowest(rest);
        reach[color] |= piece == pawn ? pawn_attacks(color, from) : attacks(piece, from, board.occupied());
      }
    }
  }
  const Color viewer = opponent(board.turn);
  for (const Color color : {viewer, board.turn}) {
    const Bitboard attacked = reach[opponent(color)];
    for (const Piece piece : all_pieces) {
      for (const Bitboard mask : {~Bitboard{0}, attacked, attacked & ~reach[color]})
        planes.append(seen_by(viewer, board.pieces(color, piece) & mask));
    }
  }
}

template <Backend B>
class DeepPink {
 public:
  /// With random weights.
  DeepPink(B& device, Index width, std::uint64_t seed) : DeepPink(device, width) {
    parameters_.initialise(seed);
  }
  DeepPink(B& device, const Weights& weights) : DeepPink(device, width_of(weights)) {
    parameters_.load(weights);
  }

  /// One score for each board, [boards, 1].
  Var<B> operator()(Tape<B>& tape, const chess::Planes& planes) const {
    const Var<B> x = expand_planes(tape, planes.squares, planes.values, deep_pink_planes);
    return score_(relu(second_(relu(first_(x.reshaped({x.shape()[0], inputs}))))));
  }

  [[nodiscard]] B& device() const { return parameters_.device(); }
  Parameters<B>& parameters() { return parameters_; }

  [[nodiscard]] Weights to_weights() const {
    Weights weights = parameters_.to_weights();
    weights.metadata = {{"kind", "deep pink"}, {"width", format_number(width_)}};
    return weights;
  }

 private:
  static constexpr Index inputs = 64 * deep_pink_planes, second_width = 32;

  static Index width_of(const Weights& weights) {
    weights.expect_kind("deep pink");
    return weights.number<Index>("width", 1, 4096);
  }

  DeepPink(B& device, Index width) : width_(width), parameters_(device) {}

  Index width_;
  Parameters<B> parameters_;
  Linear<B> first_{Scope<B>{parameters_} / "first", inputs, width_};
  Linear<B> second_{Scope<B>{parameters_} / "second", width_, second_width};
  Linear<B> score_{Scope<B>{parameters_} / "score", second_width, 1};
};

}  // namespace maniera
