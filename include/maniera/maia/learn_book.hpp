// From a player's games to their book and their habits.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "maniera/chess/book.hpp"
#include "maniera/chess/game.hpp"

namespace maniera {

/// A game counts half as much once this many later ones have been played.
inline constexpr Index book_half_life = 150;

namespace detail {

struct Visit {
  /// How many games came after it.
  Index age;
  std::uint16_t move;
  /// Where the player had last moved in that game.
  std::optional<std::uint32_t> came_from;
};

/// By position, the latest first. Only a game's first visit counts, so that a repetition makes no habit.
inline std::map<std::uint32_t, std::vector<Visit>> visits_of(
    std::span<const chess::PlayedGame> oldest_first) {
  constexpr Index longest_line = 60;
  std::map<std::uint32_t, std::vector<Visit>> visits;
  for (Index age = 0; age < std::ssize(oldest_first); ++age) {
    const chess::PlayedGame& game = oldest_first[oldest_first.size() - 1 - age];
    chess::Board board = game.start();
    std::optional<std::uint32_t> last;
    for (const chess::Move move : std::span(game.moves).first(std::min(game.plies(), longest_line))) {
      if (board.turn == game.side) {
        const std::uint32_t position = chess::Book::key_of(board);
        std::vector<Visit>& list = visits[position];
        if (list.empty() || list.back().age != age) list.push_back({age, move.code(), last});
        last = position;
      }
      board.play(move);
    }
  }
  return visits;
}

/// The move of more than this share of the visits.
inline std::optional<std::uint16_t> prevailing_move(std::span<const Visit> visits, double share) {
  std::map<std::uint16_t, double> counts;
  for (const Visit& visit : visits) {
    if (++counts[visit.move] > share * static_cast<double>(visits.size())) return visit.move;
  }
  return std::nullopt;
}

}  // namespace detail

/// It has the positions of two games or more, and those one move further, so it does not hold whole games. Of
/// these it keeps the `most` heaviest moves. An `earlier` book ages by the games, and counts too.
inline chess::Book learn_book(std::span<const chess::PlayedGame> oldest_first, Index most,
                              const chess::Book& earlier = {}) {
  const auto faded = [](Index age) { return std::exp2(-static_cast<float>(age) / book_half_life); };
  std::map<std::pair<std::uint32_t, std::uint16_t>, float> counts;
  for (const auto& [position, move, games] : earlier.entries())
    counts[{position, move}] = games * faded(std::ssize(oldest_first));
  const auto visits = detail::visits_of(oldest_first);
  for (const auto& [position, list] : visits) {
    const std::optional<std::uint32_t> came_from = list[0].came_from;
    if (list.size() == 1 && came_from && visits.at(*came_from).size() == 1) continue;
    for (const detail::Visit& visit : list) counts[{position, visit.move}] += faded(visit.age);
  }
  std::vector<chess::Book::Entry> entries;
  for (const auto& [place, games] : counts) {
    if (games > 1e-2F) entries.push_back({place.first, place.second, from_half(to_half(games))});
  }
  std::ranges::stable_sort(entries, std::greater(), &chess::Book::Entry::games);
  entries.resize(std::min(most, std::ssize(entries)));
  return chess::Book(std::move(entries));
}

/// For each position of 15 games or more, the move that the player has lately made in most. That is the move
/// of ten of the last 15 visits; else of most visits within a half-life, if they are 15; else of eight of
/// the 15.
/// An `earlier` habit stands in for the visits that are missing to 15.
inline chess::Book learn_habits(std::span<const chess::PlayedGame> oldest_first,
                                const chess::Book& earlier = {}) {
  constexpr Index least = 15;
  std::vector<chess::Book::Entry> entries;
  auto visits = detail::visits_of(oldest_first);
  for (const chess::Book::Entry& habit : earlier.entries()) {
    std::vector<detail::Visit>& list = visits[habit.position];
    list.resize(std::max(least, std::ssize(list)), {std::ssize(oldest_first), habit.move, {}});
  }
  for (const auto& [position, list] : visits) {
    if (std::ssize(list) < least) continue;
    const std::span latest = std::span(list).first(least);
    const Index recent =
        std::ranges::count_if(list, [](const auto& visit) { return visit.age < book_half_life; });
    std::optional<std::uint16_t> move = detail::prevailing_move(latest, 0.65);
    if (!move) move = detail::prevailing_move(std::span(list).first(std::max(least, recent)), 0.5);
    if (!move) move = detail::prevailing_move(latest, 0.5);
    if (move) entries.push_back({position, *move, 1});
  }
  return chess::Book(std::move(entries));
}

}  // namespace maniera
