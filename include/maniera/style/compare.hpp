// Are these two sets of games by the same person?
#pragma once

#include <unordered_set>

#include "maniera/style/enroll.hpp"

namespace maniera::style {

struct Comparison {
  /// The log-likelihood ratio of "the same player" against "another", in nats.
  double score;
  /// The score from which the answer is yes.
  double threshold;
  /// That it is one player, with the same caution as in naming a candidate.
  double probability;
  Index first_games, second_games;
  /// See Identifier::caveat().
  std::optional<std::string> caveat;

  [[nodiscard]] bool is_same() const { return score > threshold; }
};

/// Games that are in both sets would match themselves, so the larger set loses them.
template <Backend B>
Comparison compare_players(Identifier<B>& identifier, chess::Player first, chess::Player second,
                           const Sampling& sampling = {}, const OnNote& note = {}) {
  std::ignore = identifier.open_scorer();
  const bool first_is_larger = first.games.size() > second.games.size();
  std::vector<chess::PlayedGame>& larger = (first_is_larger ? first : second).games;
  std::unordered_set<std::uint32_t> marks;
  for (const chess::PlayedGame& game : (first_is_larger ? second : first).games) marks.insert(mark_of(game));
  const auto shared = static_cast<Index>(
      std::erase_if(larger, [&](const chess::PlayedGame& game) { return marks.contains(mark_of(game)); }));
  require(shared == 0 || std::ssize(larger) >= fewest_games, "the two sets share ", count_of(shared, "game"),
          ", which leaves too few to compare");
  if (shared > 0)
    tell(note, "the two sets share ", count_of(shared, "game"), ", which only the smaller keeps");

  Gallery known = identifier.empty_gallery();
  known.add("", profile_player(identifier, first, sampling));
  const Profile query = profile_player(identifier, second, sampling);
  const Identification answer = identifier(known, query);
  const std::optional<std::string> caveat = identifier.caveat(first);
  return {answer.ranking[0].score, answer.threshold, answer.ranking[0].probability,
          known.games(0),          query.games,      caveat ? caveat : identifier.caveat(second)};
}

}  // namespace maniera::style
