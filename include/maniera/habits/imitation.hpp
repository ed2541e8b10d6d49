// Made-up players who look like people: each draws from a base, with a repertoire, tastes and one weakness.
#pragma once

#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "maniera/chess/ending.hpp"
#include "maniera/chess/phase.hpp"
#include "maniera/maia/predict.hpp"

namespace maniera::habits {

class Imitation {
 public:
  /// Named as the tendency that should show it.
  static constexpr std::array weaknesses{"endgame", "queen", "missed_capture"};
  /// From this game on, the first move with White is chosen anew.
  static constexpr Index switches_at = 100;

  explicit Imitation(std::uint64_t seed) : seed_(seed), weakness_(Random(seed).below(weaknesses.size())) {}

  [[nodiscard]] const char* weakness() const { return weaknesses[weakness_]; }

  /// The games from `first` on, one a day, against opponents who draw from the base as it is.
  template <Policy Model>
  std::vector<chess::PlayedGame> play(const Model& base, Index first, Index count) const {
    std::vector<chess::PlayedGame> games(count);
    std::deque<Table> tables;
    Predictor predictor(base);
    for (Index started = 0; started < count || !tables.empty();) {
      for (const Table& table : tables) predictor.add(table.history);
      for (; started < count && !predictor.is_full(); ++started) {
        label(games[started], first + started);
        predictor.add(
            tables.emplace_back(Table{&games[started], first + started, Random(seed_, 1, first + started)})
                .history);
      }
      for (auto table = tables.begin(); const Prediction& prediction : predictor.answer())
        move(*table++, prediction.policy);
      std::erase_if(tables, [](const Table& table) { return table.game->result != chess::Result::unknown; });
    }
    return games;
  }

 private:
  struct Table {
    chess::PlayedGame* game;
    Index number;
    Random random;
    chess::History history{};
  };

  static void label(chess::PlayedGame& game, Index number) {
    using namespace std::chrono;
    const year_month_day day(sys_days(2024y / 1 / 1) + days(number % 100'000));
    game.date = static_cast<int>(day.year()) * 10'000 +
                static_cast<int>(static_cast<unsigned>(day.month()) * 100 + static_cast<unsigned>(day.day()));
    game.side = number % 2 == 0 ? chess::white : chess::black;
    game.ratings = {1500, 1500};
  }

  /// In the opening, mostly the same draw from the base each time.
  [[nodiscard]] chess::Move own_move(Table& table, std::vector<MoveProbability> policy) const {
    const chess::Board& board = table.history.board();
    if (table.history.plies() < 10 && table.random.uniform() < 0.9) {
      Random usual(seed_, board.key(), table.history.plies() == 0 && table.number >= switches_at);
      return policy[draw_move(policy, 1.3, usual)].move;
    }
    const bool lapses = table.random.uniform() < 0.25;
    for (auto& [move, logit] : policy) {
      const chess::Piece piece = board.piece_at(move.from());
      const bool is_careless =
          weakness_ == 0 ? phase_of(board) == chess::Phase::endgame : weakness_ == 1 && piece == chess::queen;
      if (lapses && is_careless) logit *= weakness_ == 0 ? 0 : 0.5;
      if (lapses && weakness_ == 2 && board.captured_by(move) != 0) logit -= 4;
      logit += 1.8 * unit_interval(hash(seed_, piece, chess::square_seen_by(board.turn, move.to())));
    }
    rank_moves(policy);
    return policy[draw_move(policy, 0.85, table.random)].move;
  }

  /// A player resigns when a queen's worth behind, and a long game is drawn.
  void move(Table& table, const std::vector<MoveProbability>& policy) const {
    chess::PlayedGame& game = *table.game;
    const bool is_own = table.history.board().turn == game.side;
    table.history.play(game.moves.emplace_back(is_own ? own_move(table, policy)
                                                      : policy[draw_move(policy, 0.85, table.random)].move));
    const chess::Board& board = table.history.board();
    const chess::Ending ending = chess::ending_of(table.history);
    if (ending == chess::Ending::checkmate || (game.plies() > 30 && chess::material_lead(board) <= -900 &&
                                               chess::searched_lead(board, 1) <= -900)) {
      game.result = board.turn == chess::white ? chess::Result::black_wins : chess::Result::white_wins;
    } else if (game.plies() >= 140 || ending != chess::Ending::none) {
      game.result = chess::Result::draw;
    }
  }

  std::uint64_t seed_;
  Index weakness_;
};

}  // namespace maniera::habits
