// A personal model against its base on the same moves: where it is better, and how sure of itself.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "maniera/maia/evaluate.hpp"
#include "maniera/quality/grade.hpp"

namespace maniera::reporting {

struct PairedMatching {
  MoveMatching base, personal;

  [[nodiscard]] Index positions() const { return base.positions; }
  void add(const Guess& of_base, const Guess& of_personal) {
    base += of_base.matching();
    personal += of_personal.matching();
  }
};

/// How often the likeliest move is played, by tenths of its probability.
struct Reliability {
  struct Bin {
    MoveMatching matching;
    double probability_sum = 0;

    [[nodiscard]] double probability() const {
      return probability_sum / static_cast<double>(matching.positions);
    }
  };
  std::array<Bin, 10> bins{};

  void add(const Guess& guess) {
    const double probability = guess.likeliest.probability();
    Bin& bin = bins[std::min(bins.size() - 1, static_cast<std::size_t>(probability * std::size(bins)))];
    bin.matching += guess.matching();
    bin.probability_sum += probability;
  }

  /// The expected calibration error: the gap between probability and frequency, averaged over positions.
  [[nodiscard]] double error() const {
    double gaps = 0;
    Index positions = 0;
    for (const Bin& bin : bins) {
      gaps += std::abs(bin.probability_sum - static_cast<double>(bin.matching.matches));
      positions += bin.matching.positions;
    }
    return gaps / static_cast<double>(positions);
  }
};

/// A move of the player's that the personal model expects and the base does not.
struct SignatureMove {
  chess::Board board;
  Index ply;
  Guess base, personal;
  std::optional<quality::Grade> grade;
  /// How often the position came up in the scored games, and how often this was the move.
  Index visits = 0, times_played = 0;
};

struct Comparison {
  static constexpr Index plies_per_band = 10;
  static constexpr Index signatures_per_phase = 4;

  Index games = 0;
  Index min_ply = 0;
  /// From ply 0; the last band has no end. The other figures start at min_ply.
  std::array<PairedMatching, 9> by_ply{};
  PairedMatching overall{};
  AccuracyGain gain{};
  /// Indexed by Grade.
  std::array<PairedMatching, 3> by_quality{};
  Reliability base_reliability{}, personal_reliability{};
  /// Before ply 10 and from then on, apart, because the openings would crowd out the rest.
  std::vector<SignatureMove> opening_signatures{}, later_signatures{};

  [[nodiscard]] Index graded_positions() const {
    return by_quality[0].positions() + by_quality[1].positions() + by_quality[2].positions();
  }
};

namespace detail {

/// The largest rises in the played move's probability: no position, move or game twice.
inline void find_signatures(std::span<const chess::PlayedGame> games, std::span<const MovePlace> places,
                            std::span<const Guess> base, std::span<const Guess> personal,
                            Comparison& result) {
  chess::History history;
  const auto board_at = [&](std::size_t i) {
    history.replay(games[places[i].game], places[i].ply);
    return history.board();
  };
  std::map<std::uint64_t, std::vector<chess::Move>> played_in;
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < places.size(); ++i) {
    played_in[board_at(i).key()].push_back(base[i].played.move);
    if (personal[i].is_right() && !base[i].is_right()) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) {
    return personal[i].played.probability() - base[i].played.probability();
  });
  std::set<std::uint64_t> shown_positions;
  std::set<std::uint16_t> shown_moves;
  std::set<Index> shown_games;
  for (const std::size_t i : order) {
    const auto [game, ply] = places[i];
    auto& signatures = ply < default_min_ply ? result.opening_signatures : result.later_signatures;
    if (std::ssize(signatures) == Comparison::signatures_per_phase || shown_games.contains(game)) continue;
    if (shown_moves.contains(base[i].played.move.code())) continue;
    const chess::Board board = board_at(i);
    if (!shown_positions.insert(board.key()).second) continue;
    shown_moves.insert(base[i].played.move.code());
    shown_games.insert(game);
    const std::vector<chess::Move>& played = played_in[board.key()];
    signatures.push_back({board, ply, base[i], personal[i], quality::grade_of(games[game], ply),
                          std::ssize(played), std::ranges::count(played, base[i].played.move)});
  }
}

}  // namespace detail

template <class = void, Policy Base, Policy Tuned>
Comparison compare_models(const Base& base_model, const Tuned& personal_model,
                          std::span<const chess::PlayedGame> games, Index min_ply,
                          const OnProgress& progress = {}) {
  const std::vector<MovePlace> places = own_move_places(games, 0);
  const std::vector<Guess> base = guess_moves(base_model, games, places, progress);
  const std::vector<Guess> personal = guess_moves(personal_model, games, places, progress);
  Comparison result{.games = std::ssize(games), .min_ply = min_ply};
  std::vector<MoveMatching> before(games.size());
  std::vector<MoveMatching> after(games.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    const auto [game, ply] = places[i];
    const Index band = std::min(ply / Comparison::plies_per_band, std::ssize(result.by_ply) - 1);
    result.by_ply[band].add(base[i], personal[i]);
    if (ply < min_ply) continue;
    before[game] += base[i].matching();
    after[game] += personal[i].matching();
    result.base_reliability.add(base[i]);
    result.personal_reliability.add(personal[i]);
    if (const auto grade = quality::grade_of(games[game], ply))
      result.by_quality[static_cast<std::size_t>(*grade)].add(base[i], personal[i]);
  }
  result.overall = {total(before), total(after)};
  result.gain = accuracy_gain(before, after);
  detail::find_signatures(games, places, base, personal, result);
  return result;
}

}  // namespace maniera::reporting
