// Which of the known players made these moves, if any.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "maniera/style/base.hpp"
#include "maniera/style/open_scorer.hpp"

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

inline Identification rank_by_scores(std::vector<double> scores, double threshold) {
  Identification result{std::vector<Match>(scores.size()), threshold};
  scores.push_back(threshold);
  const double log_sum = log_sum_exp(scores);
  result.probability_of_none = std::exp(threshold - log_sum);
  for (Index player = 0; player < std::ssize(result.ranking); ++player)
    result.ranking[player] = {player, scores[player], std::exp(scores[player] - log_sum)};
  std::ranges::stable_sort(result.ranking, std::greater(), &Match::score);
  return result;
}

/// From the query's cosines with each player of the gallery. The one numbered `absent` is given no chance.
inline Identification identify(const Gallery& gallery, std::span<const Similarity> cosines,
                               const Calibration& calibration, Index query_games, Index absent = -1) {
  std::vector<double> scores(gallery.size());
  double sharpness = 0;
  for (Index player = 0; player < gallery.size(); ++player) {
    const Fusion fusion = calibration.at(query_games, gallery.games(player));
    scores[player] = player == absent ? -HUGE_VAL : evidence(fusion, cosines[player], gallery.size());
    sharpness += fusion[sharpness_term] / static_cast<double>(gallery.size());
  }
  sharpen(scores, sharpness);
  return rank_by_scores(std::move(scores), evidence_of_none(gallery.size()));
}

/// Answers a query against one gallery, as if the player numbered `absent` were not in it; -1 is nobody.
using Judge = std::function<Identification(const Profile& query, Index absent)>;

/// A trained encoder at work on games without the player's first k moves.
template <Backend B>
class Identifier {
 public:
  Identifier(B& device, const Weights& weights, Index k)
      : encoder_(device, weights),
        embedder_(device, encoder_.network, encoder_.config),
        id_(weights.metadata.contains("checksum") ? weights.text("checksum") : "unsaved"),
        k_(k) {
    if (OpenScorer::is_in(weights)) {
      open_.emplace(device, weights, k);
    } else {
      scorer_ = Scorer::of(weights, k);
    }
  }

  [[nodiscard]] Index k() const { return k_; }
  /// Whether a candidate's score is the same whoever else is enrolled. That takes an encoder with a base.
  [[nodiscard]] bool is_open_set() const { return open_.has_value(); }
  [[nodiscard]] const Scorer& scorer() const {
    precondition(!open_, "this encoder has an open_scorer() and no scorer(); judge() serves both kinds");
    return scorer_;
  }
  [[nodiscard]] const OpenScorer& open_scorer() const {
    require(is_open_set(),
            "this encoder can only rank candidates against each other; use the shipped one, or train with ",
            Setting{"base", "a base"});
    return open_->scorer;
  }
  /// The matrix that whitens the transformer's vectors.
  [[nodiscard]] Rows whitening() const {
    return open_ ? open_->scorer.backgrounds[0].whitening() : scorer_.whitening.vectors;
  }
  [[nodiscard]] Gallery empty_gallery() const { return {id_, k_, width()}; }

  /// Fails unless the gallery, which messages call `name`, was made by this encoder and k.
  void check(const Gallery& gallery, const std::string& name) const {
    const auto require_same = [&](bool is_same) {
      require(is_same, name, " was made by another encoder; give that one as ",
              Setting{"encoder", "the encoder"}, ", or enroll the players again");
    };
    require_same(gallery.encoder() == id_);
    require(gallery.k() == k_, name, " was enrolled with k = ", gallery.k(), ", not ", k_);
    require_same(gallery.width() == width());
  }

  /// Why an answer about this player may name a stranger more often than it should, or nothing.
  [[nodiscard]] std::optional<std::string> caveat(const chess::Player& player) const {
    if (!open_)
      return "this encoder's scores depend on who else is a candidate, and it often names someone when the "
             "player is absent; the default encoder does so less";
    // At any other k, everyone lies off the backgrounds in the same direction.
    if (k_ != 0 && k_ != paper_k)
      return concat("scores are calibrated for k = 0 and ", paper_k, "; at k = ", k_,
                    " strangers are often named, so trust only the order");
    const auto lasting_beyond = [&](Index moves) {
      return std::ranges::count_if(player.games, [=](const auto& game) { return game.own_moves() > moves; });
    };
    const Index usual_end = std::max(paper_k, k_ + 5);
    if (2 * lasting_beyond(usual_end) >= lasting_beyond(k_)) return std::nullopt;
    return concat("most games of ", in_quotes(player.name), " end by move ", usual_end,
                  "; such short games look alike whoever played them");
  }

  Descriptions describe(Games games) {
    return open_ ? style::describe(embedder_, open_->observer, games, k_)
                 : style::describe(embedder_, games, k_);
  }
  /// Of the games that `picks` names.
  [[nodiscard]] Profile profile(const Descriptions& described, std::span<const Index> picks) const {
    return open_ ? open_->scorer.profile(described, picks)
                 : make_profile(described, picks, scorer_.whitening);
  }
  Profile profile(Games games) {
    Profile made = profile(describe(games), first_numbers(std::ssize(games)));
    for (const chess::PlayedGame* game : games) made.marks.push_back(mark_of(*game));
    return made;
  }

  /// For many queries. This and the gallery must outlive it, and the gallery must not change.
  [[nodiscard]] Judge judge(const Gallery& gallery) const {
    check(gallery, "the gallery");
    if (!open_) {
      return [this, &gallery, compare = Comparer(gallery)](const Profile& query, Index absent) {
        return identify(gallery, compare(query), scorer_.calibration, query.games, absent);
      };
    }
    require(gallery.size() > 0, "identification needs a candidate, and there is none");
    return [this, &gallery](const Profile& query, Index absent) {
      std::vector<double> scores = open_->compare(query, gallery, first_numbers(gallery.size()));
      if (absent >= 0) scores[absent] = -HUGE_VAL;
      return rank_by_scores(scores, open_->scorer.threshold(scores));
    };
  }

  Identification operator()(const Gallery& gallery, const Profile& query) const {
    return judge(gallery)(query, -1);
  }

 private:
  struct Open {
    Open(B& device, const Weights& weights, Index k)
        : scorer(OpenScorer::of(weights, k)), base(device, base_in(weights)) {}

    OpenScorer scorer;
    Maia<B> base;
    OpenComparer compare{scorer};
    Observer<B> observer{base};
  };

  [[nodiscard]] Index width() const { return open_ ? open_->scorer.width() : scorer_.width(); }

  StyleEncoder<B> encoder_;
  Embedder<B> embedder_;
  std::optional<Open> open_;
  Scorer scorer_;
  std::string id_;
  Index k_;
};

}  // namespace maniera::style
