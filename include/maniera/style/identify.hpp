// Which of the known players made these moves, if any.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "maniera/style/calibration.hpp"

namespace maniera::style {

struct Match {
  /// The candidate's number in the gallery.
  Index player;
  /// The log-likelihood ratio of "the same player" against "another", in nats.
  double score;
  double probability;
};

struct Identification {
  /// Best first.
  std::vector<Match> ranking;
  /// The score at which a candidate is as likely as "none of these".
  double threshold = 0;
  double probability_of_none = 0;

  [[nodiscard]] bool found() const { return ranking[0].score > threshold; }
};

/// From the query's cosines with each player of the gallery. The one numbered `absent` is given no chance.
inline Identification identify(const Gallery& gallery, std::span<const Similarity> cosines,
                               const Calibration& calibration, Index query_games, Index absent = -1) {
  std::vector<double> scores(gallery.size() + 1, evidence_of_none(gallery.size()));
  double sharpness = 0;
  for (Index player = 0; player < gallery.size(); ++player) {
    const Fusion fusion = calibration.at(query_games, gallery.games(player));
    scores[player] = player == absent ? -HUGE_VAL : evidence(fusion, cosines[player], gallery.size());
    sharpness += fusion[sharpness_term] / static_cast<double>(gallery.size());
  }
  sharpen(std::span(scores).first(gallery.size()), sharpness);
  const double log_sum = log_sum_exp(scores);
  Identification result{std::vector<Match>(gallery.size()), scores.back(), std::exp(scores.back() - log_sum)};
  for (Index player = 0; player < gallery.size(); ++player)
    result.ranking[player] = {player, scores[player], std::exp(scores[player] - log_sum)};
  std::ranges::stable_sort(result.ranking, std::greater(), &Match::score);
  return result;
}

/// A trained encoder at work on games without the player's first k moves.
template <Backend B>
class Identifier {
 public:
  Identifier(B& device, const Weights& weights, Index k)
      : encoder_(device, weights),
        embedder_(device, encoder_.network, encoder_.config),
        scorer_(Scorer::of(weights, k)),
        id_(weights.metadata.contains("checksum") ? weights.text("checksum") : "unsaved"),
        k_(k) {}

  [[nodiscard]] Index k() const { return k_; }
  [[nodiscard]] const Scorer& scorer() const { return scorer_; }
  [[nodiscard]] Gallery empty_gallery() const { return {id_, k_, scorer_.width()}; }

  /// Fails unless the gallery, which messages call `name`, was made by this encoder and k.
  void check(const Gallery& gallery, const std::string& name) const {
    require(gallery.encoder() == id_ && gallery.width() == scorer_.width(), name,
            " was made by another encoder; give that one as ", Setting{"encoder", "the encoder"},
            ", or enroll the players again");
    require(gallery.k() == k_, name, " was enrolled with k = ", gallery.k(), ", not ", k_);
  }

  Descriptions describe(Games games) { return style::describe(embedder_, games, k_); }
  Profile profile(Games games) {
    Profile made = make_profile(describe(games), first_numbers(std::ssize(games)), scorer_.whitening);
    for (const chess::PlayedGame* game : games) made.marks.push_back(mark_of(*game));
    return made;
  }

  Identification operator()(const Gallery& gallery, const Profile& query) const {
    check(gallery, "the gallery");
    return identify(gallery, Comparer(gallery)(query), scorer_.calibration, query.games);
  }

 private:
  StyleEncoder<B> encoder_;
  Embedder<B> embedder_;
  Scorer scorer_;
  std::string id_;
  Index k_;
};

}  // namespace maniera::style
