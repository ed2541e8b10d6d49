// Simple ways to identify a player, to set beside the model.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "maniera/style/embed.hpp"
#include "maniera/style/patterns.hpp"
#include "maniera/style/whitening.hpp"

namespace maniera::style {

/// Things that a game's moves are counted as, each below `token_kinds`.
using Tokens = std::vector<std::uint16_t>;
inline constexpr Index token_kinds = Index{2} * 64 * 64;

/// The paper's baseline: the from- and to-squares of five own moves from move k.
inline Tokens five_moves(const chess::PlayedGame& game, Index k) {
  Tokens tokens;
  for (Index number = k; number < std::min(k + 5, game.own_moves()); ++number) {
    const chess::Move move = game.moves[game.ply_of_own_move(number)];
    tokens.push_back(static_cast<std::uint16_t>(move.from() * 64 + move.to()));
  }
  return tokens;
}

/// In the opening: colour, from and to of the first ten own moves. Later: piece, to and capture of each.
inline Tokens move_counts(const chess::PlayedGame& game, const chess::History& history, Index k) {
  Tokens tokens;
  for (Index number = k;
       number < (shows_opening(k) ? std::min<Index>(10, game.own_moves()) : game.own_moves()); ++number) {
    const Index ply = game.ply_of_own_move(number);
    const chess::Move move = game.moves[ply];
    const chess::Board& board = history[ply].board;
    const int opening = (game.side * 64 + move.from()) * 64 + move.to();
    const int later = (board.piece_at(move.from()) * 64 + square_seen_by(game.side, move.to())) * 2 +
                      (board.captured_by(move) != 0);
    tokens.push_back(static_cast<std::uint16_t>(shows_opening(k) ? opening : later));
  }
  return tokens;
}

inline constexpr Index mean_board_size = Index{2} * 12 * 64;

/// Over 16 own moves from k, which does better than the whole game: how often each piece stands on each
/// square, and how often the move changes that.
inline std::vector<float> mean_board(const chess::PlayedGame& game, const chess::History& history, Index k) {
  std::vector<float> shares(mean_board_size);
  const Index end = std::min(k + 16, game.own_moves());
  const float share = 1 / static_cast<float>(end - k);
  for (Index ply = game.ply_of_own_move(k); ply < game.ply_of_own_move(end); ply += 2) {
    Index plane = 0;
    for (const chess::Color color : {game.side, opponent(game.side)}) {
      for (const chess::Piece piece : chess::all_pieces) {
        const chess::Bitboard before = history[ply].board.pieces(color, piece);
        for (const chess::Bitboard set : {before, before ^ history[ply + 1].board.pieces(color, piece)}) {
          for (chess::Bitboard squares = seen_by(game.side, set); squares != 0;)
            shares[plane * 64 + chess::pop_lowest(squares)] += share;
          ++plane;
        }
      }
    }
  }
  return shares;
}

/// A row or entry for each game.
struct BaselineDescriptions {
  std::vector<Tokens> five_moves, counts;
  Rows mean_boards{0, mean_board_size};

  BaselineDescriptions(Games games, Index k) {
    chess::History history;
    for (const chess::PlayedGame* game : games) {
      history.replay(*game, game->plies());
      five_moves.push_back(style::five_moves(*game, k));
      counts.push_back(move_counts(*game, history, k));
      mean_boards.append(mean_board(*game, history, k));
    }
  }
};

inline std::vector<float> histogram(std::span<const Tokens> games, std::span<const Index> picks) {
  std::vector<float> counts(token_kinds);
  for (const Index game : picks) {
    for (const std::uint16_t token : games[game]) ++counts[token];
  }
  return counts;
}

/// Scores are [queries, references].
inline Rows cosine_scores(Cpu& host, const Rows& queries, Rows references) {
  for (Index i = 0; i < references.count(); ++i) normalise(references[i]);
  return dot_products(host, queries, references);
}

/// Multinomial naive Bayes, each candidate's counts smoothed with as many again drawn from the pool.
inline Rows naive_bayes_scores(Cpu& host, const Rows& queries, Rows references) {
  const std::vector<float> pool = mean_row(references);
  for (Index i = 0; i < references.count(); ++i) {
    add_to(references[i], pool);
    double sum = 0;
    for (float& count : references[i]) sum += count += 1e-3F;
    for (float& count : references[i]) count = static_cast<float>(std::log(count / sum));
  }
  return dot_products(host, queries, references);
}

/// The cosine after centring on the references' mean and whitening.
inline Rows whitened_scores(Cpu& host, Rows queries, const Rows& references, const Rows& whitening) {
  const std::vector<float> centre = mean_row(references);
  for (Index i = 0; i < queries.count(); ++i) add_to(queries[i], centre, -1);
  return cosine_scores(host, product(host, queries, whitening),
                       product(host, centred(references), whitening));
}

}  // namespace maniera::style
