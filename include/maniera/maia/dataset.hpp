// From one player's games to training batches for a policy.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "maniera/chess/encoding.hpp"
#include "maniera/chess/moves.hpp"
#include "maniera/core/arena.hpp"

namespace maniera {

/// A game's place in [0, 1). It follows from the moves and the seed alone, so a game falls on the same side
/// of a split in every file and whatever else is there.
inline double split_position(std::uint64_t fingerprint, std::uint64_t seed) {
  return unit_interval(hash(seed, fingerprint));
}
inline double split_position(const chess::Game& game, std::uint64_t seed) {
  return split_position(game.fingerprint(), seed);
}

/// Changes with anything about these games that training, a filter or a split could see.
inline std::uint64_t digest(std::span<const chess::PlayedGame> games, std::uint64_t value = 0) {
  for (const chess::PlayedGame& game : games) {
    value = hash(value, game.fingerprint(), game.side, static_cast<std::uint64_t>(game.result), game.date,
                 hash_text(game.time_control));
    for (const float left : game.clocks)
      value = hash(value, left >= 0 ? std::llround(std::min(10.0 * left, 1e12)) : -1);
  }
  return hash(value, games.size());
}

struct Split {
  std::vector<chess::PlayedGame> train, validation, test;

  [[nodiscard]] std::vector<chess::PlayedGame> all() const {
    std::vector<chess::PlayedGame> games = train;
    for (const auto* part : {&validation, &test}) games.insert(games.end(), part->begin(), part->end());
    return games;
  }
};

/// About 80 : 10 : 10, by game.
inline Split split_games(std::vector<chess::PlayedGame> games, std::uint64_t seed) {
  Split split;
  for (chess::PlayedGame& game : games) {
    const double position = split_position(game, seed);
    if (position < 0.1) {
      split.test.push_back(std::move(game));
    } else {
      (position < 0.2 ? split.validation : split.train).push_back(std::move(game));
    }
  }
  return split;
}

template <class Encoding>
struct PolicyBatch {
  typename Encoding::Input planes{};
  /// The policy index of each move played.
  std::vector<std::int32_t> moves{};
  /// 0, 1 or 2 for the mover's win, draw or loss; -1 if unknown.
  std::vector<std::int32_t> results{};
  /// A byte for each position and logit, 1 for a legal move; empty unless `lists_legal`.
  std::vector<std::uint8_t> legal{};
  bool lists_legal = true;

  [[nodiscard]] Index size() const { return std::ssize(moves); }

  void clear() {
    planes.clear();
    moves.clear();
    results.clear();
    legal.clear();
  }

  void add(const chess::History& history, chess::Move played, chess::Result result) {
    const chess::Board& board = history.board();
    Encoding::append(planes, history);
    moves.push_back(chess::checked_index<Encoding>(board, played));
    const auto for_white = static_cast<std::int32_t>(result);
    const std::int32_t for_mover = board.turn == chess::white ? for_white : 2 - for_white;
    results.push_back(result == chess::Result::unknown ? -1 : for_mover);
    if (!lists_legal) return;
    const std::size_t row = legal.size();
    legal.resize(row + Encoding::moves);
    for (const chess::Move move : chess::legal_moves(board))
      legal[row + chess::checked_index<Encoding>(board, move)] = 1;
  }
};

using MaiaBatch = PolicyBatch<chess::MaiaEncoding>;

/// An endless stream of the positions in which the player moved, each pass over them in a new order.
/// Sample n is a pure function of the seed and n. The games must outlive it.
class PositionSampler {
 public:
  PositionSampler(std::span<const chess::PlayedGame> games, std::uint64_t seed) : games_(games), seed_(seed) {
    for (const chess::PlayedGame& game : games) starts_.push_back(starts_.back() + game.own_moves());
    require(positions() > 0, "there are no moves to train on");
  }

  [[nodiscard]] Index positions() const { return starts_.back(); }

  /// Plays each game through once, at about 100 bytes a ply, so that no sample has to. Copies share the
  /// positions. It does nothing if they would take more than half a gigabyte.
  void keep_positions() {
    if (positions() > 2'500'000) return;
    memory_ = std::make_shared<Arena>();
    Kept* next = memory_->allocate<Kept>(positions());
    kept_ = next;
    for (const chess::PlayedGame& game : games_) {
      history_.replay(game, game.plies());
      auto* entries = memory_->allocate<chess::History::Entry>(game.plies() + 1);
      std::ranges::uninitialized_copy(history_.entries(), std::span(entries, game.plies() + 1));
      for (Index ply = game.first_ply(game.side); ply < game.plies(); ply += 2)
        new (next++)
            Kept{entries, static_cast<std::int32_t>(ply), game.moves[ply], game.result, game.ratings};
    }
  }

  /// Replaces `batch` with the samples [first, first + count).
  template <class Encoding>
  void operator()(PolicyBatch<Encoding>& batch, Index first, Index count) {
    batch.clear();
    if (kept_) return add_kept(batch, first, first + count);
    for (Index sample = first; sample < first + count; ++sample) {
      const Index position = position_of(sample);
      const Index number = std::ranges::upper_bound(starts_, position) - starts_.begin() - 1;
      const chess::PlayedGame& game = games_[number];
      const Index ply = game.ply_of_own_move(position - starts_[number]);
      history_.replay(game, ply);
      batch.add(history_, game.moves[ply], game.result);
    }
  }

 private:
  struct Kept {
    const chess::History::Entry* game;
    std::int32_t ply;
    chess::Move move;
    chess::Result result;
    std::array<int, 2> ratings;
  };

  [[nodiscard]] Index position_of(Index sample) const {
    return shuffled_index(sample % positions(), positions(), hash(seed_, sample / positions()));
  }

  /// Waiting for memory would be most of the work, so a run of samples asks for all of its own first.
  template <class Encoding>
  void add_kept(PolicyBatch<Encoding>& batch, Index first, Index end) {
    std::array<const Kept*, 16> room{};
    for (; first < end; first += std::ssize(room)) {
      const std::span run = std::span(room).first(std::min(end - first, std::ssize(room)));
      for (Index next = first; const Kept*& sample : run)
        system::prefetch(sample = &kept_[position_of(next++)]);
      for (const Kept* sample : run) {
        for (Index ply = std::max(0, sample->ply - 7); ply <= sample->ply; ++ply) {
          system::prefetch(&sample->game[ply].board);
          system::prefetch(&sample->game[ply].repeated);
        }
      }
      for (const Kept* sample : run) {
        history_.view({sample->game, sample->game + sample->ply + 1});
        history_.ratings = sample->ratings;
        batch.add(history_, sample->move, sample->result);
      }
    }
  }

  std::span<const chess::PlayedGame> games_;
  std::uint64_t seed_;
  std::vector<Index> starts_{0};
  chess::History history_;
  std::shared_ptr<Arena> memory_;
  const Kept* kept_ = nullptr;
};

}  // namespace maniera
