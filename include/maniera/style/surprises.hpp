// What a player chose, against what a base expected. For each kind of move it counts those played less those
// expected, which is the gradient of the log-likelihood with respect to a bonus for that kind. Unlike a plain
// count, it does not depend on which positions the opponents allowed.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "maniera/maia/predict.hpp"
#include "maniera/style/profile.hpp"

namespace maniera::style {

inline constexpr Index surprise_count =
    move_habit_count + Index{6} * (8 + 16 + 5 + 7 + 7) + 32 + 18 + 32 + 65 + 8;
inline constexpr Index board_count = Index{2} * 12 * 64;

namespace detail {

/// Kinds of move beyond those of habits: how safe, how near the last moves, and how obvious.
inline void count_option(Histograms& counts, const chess::History& history, const chess::Game& game,
                         Index ply, Index first_ply, std::span<const MoveProbability> policy, int rank) {
  using namespace chess;
  const Move move = policy[rank].move;
  const Board& before = history[ply].board;
  History::Entry next{before};
  next.board.play(move);
  count_move(counts, history, game, ply, first_ply, move, next);

  const Board& after = next.board;
  const Color us = before.turn;
  const Piece piece = before.piece_at(move.from()), victim = before.piece_at(move.to());
  const bool follows = ply > first_ply, captures = victim != no_piece;
  const auto is_defended = [&](const Board& board, Square square) {
    return board.attackers(us, square, board.occupied()) != 0;
  };
  const auto mobility = [&](const Board& board, Square square) {
    return piece == pawn ? 0 : std::popcount(attacks(piece, square, board.occupied()) & ~board.by_color[us]);
  };
  const auto nearness = [&](Square square, Index plies_back) {
    return follows ? std::min(king_distance(square, game.moves[ply - plies_back].to()), 5) : 6;
  };
  counts.add(piece, 2 * danger(before, us, move.from()) + is_defended(before, move.from()), 8);
  counts.add(piece, 4 * danger(after, us, move.to()) + 2 * is_defended(after, move.to()) + captures, 16);
  counts.add(piece, (mobility(after, move.to()) - mobility(before, move.from()) + 5) / 2, 5);
  counts.add(piece, nearness(move.to(), 1), 7);
  counts.add(piece, nearness(move.from(), 2), 7);

  const bool recaptures = follows && (history[ply - 1].board.by_color[us] & bit(move.to())) != 0;
  const int force = recaptures ? 3 : captures ? 1 : after.in_check(after.turn) ? 2 : 0;
  const auto rarity = [](const MoveProbability& entry, std::initializer_list<double> bounds) {
    return static_cast<int>(
        std::ranges::count_if(bounds, [p = entry.probability()](double b) { return p <= b; }));
  };
  const int own_rarity = rarity(policy[rank], {0.8, 0.5, 0.3, 0.15, 0.07, 0.03, 0.01});
  counts.add(8 * force + own_rarity, 32);
  counts.add(3 * std::min(rank, 5) + rarity(policy[0], {0.7, 0.35}), 18);
  // A move that was there to be played a turn ago can be made without looking at the answer.
  bool was_legal = false;
  if (follows && (history[ply - 2].board.pieces(us, piece) & bit(move.from())) != 0)
    for_each_legal_move(history[ply - 2].board, bit(move.from()), bit(move.to()),
                        [&](Move) { was_legal = true; });
  counts.add(16 * was_legal + 4 * force + own_rarity / 2, 32);

  const int file = file_of(move.to());
  const bool is_lever = (pawn_attacks(us, move.to()) & before.pieces(opponent(us), pawn)) != 0;
  const int pawn_move =
      captures ? 4 + (std::abs(2 * file - 7) < std::abs(2 * file_of(move.from()) - 7)) + 2 * (victim == pawn)
               : (std::abs(move.to() - move.from()) == 16) + 2 * is_lever;
  counts.add(piece == pawn ? 8 * file + pawn_move : 64, 65);
  const int escape = captures ? 0 : piece == king ? 1 : 2;
  counts.add(before.is_castling(move)       ? file > 4
             : move.promotion() != no_piece ? 2 + (move.promotion() != queen)
             : before.in_check(us)          ? 4 + escape
                                            : 7,
             8);
}

/// Where the pieces stand over the seven own moves from k, in the half of the row that is for the player's
/// colour.
inline std::vector<float> boards_from(const chess::PlayedGame& game, const chess::History& history, Index k) {
  std::vector<float> shares(board_count);
  const Index boards = std::min<Index>(3, ceil_div(game.own_moves() - k, 3));
  for (Index number = 0; number < boards; ++number) {
    const chess::Board& board = history[game.ply_of_own_move(k + 3 * number)].board;
    Index plane = Index{12} * game.side;
    for (const chess::Color color : {game.side, opponent(game.side)}) {
      for (const chess::Piece piece : chess::all_pieces) {
        for (chess::Bitboard squares = seen_by(game.side, board.pieces(color, piece)); squares != 0;)
          shares[plane * 64 + chess::pop_lowest(squares)] += 1 / static_cast<float>(boards);
        ++plane;
      }
    }
  }
  return shares;
}

}  // namespace detail

inline constexpr Index play_count = habit_count + surprise_count;
constexpr Index setup_count(Index k) { return shows_opening(k) ? surprise_count : board_count; }

/// Describes games for an OpenScorer, but for the transformer's vectors. The base must outlive it.
///
/// `play` is the habits and surprises after the opening. With the opening, `setup` is its surprises and there
/// are `choices`; without, `setup` is the boards that it left and there are `patterns`.
template <Backend B>
class Observer {
 public:
  explicit Observer(const Maia<B>& base) : predictor_(base) {}

  /// Each game must have more than k own moves.
  Descriptions operator()(Games games, Index k) {
    Descriptions described;
    described.play.width = play_count;
    described.setup.width = setup_count(k);
    for (const chess::PlayedGame* game : games) add(described, *game, k);
    return described;
  }

 private:
  /// Few games last longer, and it bounds the time that one takes.
  static constexpr Index most_moves = 64;
  /// Less than this of a move, played or expected, is not worth counting.
  static constexpr float least_weight = 2e-3F;

  void add(Descriptions& described, const chess::PlayedGame& game, Index k) {
    history_.replay(game, game.plies());
    const Index end = std::min(game.own_moves(), k + most_moves);
    const Index middle = shows_opening(k) ? std::min(paper_k, end) : k;
    const std::span<const Prediction> answers = predict_from(game, k, end);
    const auto surprises = [&](Index first, Index last, float weight) {
      detail::Histograms counts;
      for (Index move = first; move < last; ++move)
        count_surprise(counts, game, move, k, answers[move - k].policy, weight);
      std::vector<float> values = counts.take();
      values.resize(surprise_count);
      return values;
    };
    described.play.append(habits(game, history_, std::min(middle, end - 1)));
    described.play.append(surprises(middle, end, 0.7F / static_cast<float>(end - middle + 10)));
    described.setup.append(shows_opening(k) ? surprises(k, middle, 0.1F)
                                            : detail::boards_from(game, history_, k));
    described.patterns.push_back(shows_opening(k) ? std::vector<std::uint16_t>()
                                                  : patterns(game, history_, k));
    std::vector<ExpectedChoice>& choices = described.choices.emplace_back();
    for (Index move = k; shows_opening(k) && move < std::min(choice_moves, end); ++move) {
      const Index ply = game.ply_of_own_move(move);
      const std::vector<MoveProbability>& policy = answers[move - k].policy;
      const auto played = std::ranges::find(policy, game.moves[ply], &MoveProbability::move);
      require(played != policy.end(), "a game has an illegal move");
      choices.push_back({{static_cast<std::uint32_t>(history_[ply].board.key()), played->move.code(), 1},
                         static_cast<float>(played->probability())});
    }
  }

  /// The base is shown no position before the own move `first`.
  std::span<const Prediction> predict_from(const chess::PlayedGame& game, Index first, Index end) {
    const Index start = first == 0 ? 0 : game.ply_of_own_move(first);
    for (Index move = first; move < end; ++move) {
      shown_.view(history_.entries().subspan(start, game.ply_of_own_move(move) - start + 1));
      predictor_.add(shown_);
    }
    return predictor_.answer();
  }

  void count_surprise(detail::Histograms& counts, const chess::PlayedGame& game, Index move, Index k,
                      std::span<const MoveProbability> policy, float weight) const {
    const Index ply = game.ply_of_own_move(move);
    for (int rank = 0; rank < std::ssize(policy); ++rank) {
      const auto excess =
          static_cast<float>((policy[rank].move == game.moves[ply]) - policy[rank].probability());
      if (std::abs(excess) < least_weight) continue;
      counts.restart(weight * excess);
      detail::count_option(counts, history_, game, ply, game.ply_of_own_move(k), policy, rank);
    }
  }

  Predictor<B> predictor_;
  chess::History history_, shown_;
};

template <Backend B>
Descriptions describe(Embedder<B>& embedder, Observer<B>& observer, Games games, Index k) {
  Descriptions described = observer(games, k);
  described.vectors = embedder(games, k);
  return described;
}

}  // namespace maniera::style
