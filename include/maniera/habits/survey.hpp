// Each of a player's moves, with what the findings need to know of it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "maniera/chess/phase.hpp"
#include "maniera/maia/selection.hpp"
#include "maniera/quality/judge.hpp"

namespace maniera::habits {

/// As a share of the time at the start.
enum class TimeLeft : std::uint8_t { over_half, fifth_to_half, under_fifth, unknown };
inline constexpr std::array time_left_names{"over_half", "fifth_to_half", "under_fifth"};

struct OwnMove {
  MovePlace place{};
  chess::Move move;
  chess::Piece piece{};
  chess::Phase phase{};
  TimeLeft time_left{};
  std::optional<quality::Swing> swing{};
  /// Whether `swing` is the file's own, which an engine does not overrule.
  bool is_from_file = false;
  quality::Slip slip{};
  /// Whether the player had not had this position before.
  bool is_new = false;
  /// The base's chance of a slip here, by Slip, and by the piece that it moves.
  std::array<float, quality::slip_names.size()> expected_by_kind{};
  std::array<float, chess::all_pieces.size()> expected_by_piece{};

  [[nodiscard]] bool is_blunder() const { return swing && grade_of(*swing) == quality::Grade::blunder; }
};

/// The player's moves in one position, oldest first, and at most one from each game.
using Visits = std::vector<const OwnMove*>;

class Survey {
 public:
  /// A judge, if there is one, evaluates what the games do not.
  template <Policy Model>
  Survey(std::vector<chess::PlayedGame> games, const Model& base, quality::Judge* judge,
         const OnProgress& progress)
      : games_(std::move(games)), oldest_first_(games_.size()) {
    remember_sequence(games_);
    for (Index game = 0; game < std::ssize(games_); ++game) oldest_first_[games_[game].sequence] = game;
    std::vector<MovePlace> places = own_move_places(games_, 0);
    std::ranges::stable_sort(places, {}, [&](MovePlace place) { return games_[place.game].sequence; });
    moves_.reserve(places.size());
    for_each_prediction(base, games_, places, progress,
                        [&](MovePlace place, const chess::Board& board, const Prediction& prediction,
                            const MoveProbability&) { add(place, board, prediction); });
    if (judge == nullptr) return;
    judge->add_evaluations(games_, progress);
    for (OwnMove& own : moves_) {
      const chess::PlayedGame& game = games_[own.place.game];
      own.swing = swing_at(own.place);
      // A game from a FEN has no evaluation before its first move.
      if (!own.swing)
        own.swing = {quality::advantage(judge->verdict(before(own.place), 0).evaluation, game.side),
                     quality::advantage(game.evaluations[0], game.side)};
    }
  }
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  /// In the order given.
  [[nodiscard]] const std::vector<chess::PlayedGame>& games() const { return games_; }
  [[nodiscard]] const std::vector<Index>& oldest_first() const { return oldest_first_; }
  /// Oldest first.
  [[nodiscard]] const std::vector<OwnMove>& moves() const { return moves_; }
  /// In the order in which they first arose.
  [[nodiscard]] const std::vector<Visits>& positions() const { return positions_; }

  /// None if the player has made no move there.
  [[nodiscard]] const Visits& visits(const chess::Board& board) const {
    static const Visits none;
    const auto number = numbers_.find(key_of(board));
    return number == numbers_.end() ? none : positions_[number->second];
  }

  [[nodiscard]] chess::History before(MovePlace place) const {
    chess::History history;
    history.replay(games_[place.game], place.ply);
    return history;
  }

 private:
  static std::uint64_t key_of(const chess::Board& board) {
    return hash(board.key(), board.castling_rooks, board.en_passant);
  }

  static TimeLeft time_left(const chess::PlayedGame& game, Index ply) {
    const std::optional<ClockSetting> clock = clock_of(game.time_control);
    if (!game.has_time_left() || !clock || clock->start <= 0) return TimeLeft::unknown;
    const double share = ply < 2 ? 1 : game.clocks[ply - 2] / clock->start;
    if (std::isnan(share)) return TimeLeft::unknown;
    return share > 0.5 ? TimeLeft::over_half : share >= 0.2 ? TimeLeft::fifth_to_half : TimeLeft::under_fifth;
  }

  [[nodiscard]] std::optional<quality::Swing> swing_at(MovePlace place) const {
    constexpr double at_start = 0.25;
    const chess::PlayedGame& game = games_[place.game];
    if (place.ply > 0) return quality::swing_of(game, place.ply);
    if (game.setup || game.evaluations.empty() || std::isnan(game.evaluations[0])) return std::nullopt;
    return quality::Swing{at_start, quality::advantage(game.evaluations[0], chess::white)};
  }

  void add(MovePlace place, const chess::Board& board, const Prediction& prediction) {
    const chess::PlayedGame& game = games_[place.game];
    const chess::Move move = game.moves[place.ply];
    const quality::Tactics tactics(board);
    const auto [number, is_new] = numbers_.emplace(key_of(board), positions_.size());
    OwnMove& own = moves_.emplace_back(OwnMove{.place = place,
                                               .move = move,
                                               .piece = board.piece_at(move.from()),
                                               .phase = phase_of(board),
                                               .time_left = time_left(game, place.ply),
                                               .swing = swing_at(place),
                                               .slip = tactics.slip_of(move),
                                               .is_new = is_new});
    own.is_from_file = own.swing.has_value();
    for (const MoveProbability& entry : prediction.policy) {
      const quality::Slip slip = tactics.slip_of(entry.move);
      if (slip == quality::Slip::none) continue;
      own.expected_by_kind[static_cast<std::size_t>(slip)] += static_cast<float>(entry.probability());
      own.expected_by_piece[board.piece_at(entry.move.from())] += static_cast<float>(entry.probability());
    }
    Visits& visits = is_new ? positions_.emplace_back() : positions_[number->second];
    if (visits.empty() || visits.back()->place.game != place.game) visits.push_back(&own);
  }

  std::vector<chess::PlayedGame> games_;
  std::vector<Index> oldest_first_;
  std::vector<OwnMove> moves_;
  std::vector<Visits> positions_;
  std::unordered_map<std::uint64_t, std::size_t> numbers_;
};

/// The commonest move first.
inline std::vector<Visits> by_move(const Visits& visits) {
  std::map<std::uint16_t, Visits> of_move;
  for (const OwnMove* own : visits) of_move[own->move.code()].push_back(own);
  std::vector<Visits> groups;
  groups.reserve(of_move.size());
  for (auto& [code, group] : of_move) groups.push_back(std::move(group));
  std::ranges::stable_sort(groups, std::greater(), &Visits::size);
  return groups;
}

/// Keeps the `count` that have the highest worth(item), in that order.
template <class Item, class Worth>
void keep_highest(std::vector<Item>& items, Index count, Worth worth) {
  std::ranges::stable_sort(items, std::greater(), worth);
  items.erase(items.begin() + std::min(count, std::ssize(items)), items.end());
}

}  // namespace maniera::habits
