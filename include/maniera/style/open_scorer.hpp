// Scores a pair of profiles against a fixed background, so that no score depends on who else is enrolled.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "maniera/style/background.hpp"
#include "maniera/style/calibration.hpp"
#include "maniera/style/surprises.hpp"

namespace maniera::style {

/// The descriptions that have a row for each game.
inline constexpr std::array dense_parts{&Descriptions::vectors, &Descriptions::play, &Descriptions::setup};

/// For each dense part the evidence of its traits and the cosine of its rest; then that of the choices or the
/// patterns; then 1.
using Terms = std::array<float, 2 * dense_parts.size() + 2>;

/// A colour's half of the boards is zero in the other colour's games, so a mean would mostly tell how often
/// the player had White. This measures each game from the `usual` boards of its colour.
inline void centre_boards(std::span<float> boards, std::span<const float> usual) {
  constexpr Index half = board_count / 2, own_king = Index{chess::king} * 64;
  for (const Index first : {Index{0}, half}) {
    const std::span<const float> king = boards.subspan(first + own_king, 64);
    add_to(boards.subspan(first, half), usual.subspan(first), -std::reduce(king.begin(), king.end()));
  }
}

/// All that is fitted after the network, for the opening or for later moves.
struct OpenScorer {
  std::array<Background, dense_parts.size()> backgrounds;
  /// These two only without the opening: each colour's mean boards, and the share of games with each pattern.
  std::vector<float> usual_boards, usual_patterns;
  /// [query size, reference size, terms].
  Rows weights{Calibration::count * Calibration::count, Terms().size()};
  double margin = 0;

  /// Whoever is absent is taken to be one of ten strangers more than there are candidates.
  static double least_threshold(Index candidates) { return evidence_of_none(candidates + 10); }

  /// The score that names the best of candidates with these `scores`.
  ///
  /// If most of the others resemble the query too, they are all unlike the background, as beginners or
  /// engines may be, and a stranger would score as the runner-up does.
  [[nodiscard]] double threshold(std::vector<double> scores) const {
    const double least = least_threshold(std::ssize(scores)) + margin;
    std::erase(scores, -HUGE_VAL);
    if (scores.size() < 2) return least;
    std::ranges::sort(scores, std::greater());
    return least + std::max(0.0, std::min(scores[1], 2 * scores[(scores.size() + 1) / 2]));
  }

  [[nodiscard]] Index width() const {
    Index sum = 0;
    for (const Background& background : backgrounds) sum += background.width();
    return sum;
  }

  /// Of the games that `picks` names.
  [[nodiscard]] Profile profile(const Descriptions& described, std::span<const Index> picks) const {
    Profile made = count_patterns(described, picks);
    for (std::size_t part = 0; part < dense_parts.size(); ++part) {
      std::vector<float> mean = mean_row(described.*dense_parts[part], picks);
      if (dense_parts[part] == &Descriptions::setup && !usual_boards.empty())
        centre_boards(mean, usual_boards);
      backgrounds[part].append(made.dense, std::move(mean));
    }
    std::vector<ExpectedChoice> all;
    for (const Index game : picks)
      all.insert(all.end(), described.choices[game].begin(), described.choices[game].end());
    // A position that was reached in several ways has the least of its probabilities, whatever the games'
    // order.
    std::ranges::sort(
        all, {}, [](const ExpectedChoice& each) { return std::pair(each.choice.key(), each.probability); });
    for (const auto& [choice, probability] : all) {
      if (made.choices.empty() || made.choices.back().key() != choice.key()) {
        made.choices.push_back(choice);
        made.expected.push_back(probability);
      } else if (made.choices.back().games < most_games) {
        ++made.choices.back().games;
      }
    }
    return made;
  }

  static std::string name_for(Index k) { return shows_opening(k) ? "open.opening." : "open.later."; }

  /// Whether an encoder has one, rather than a Scorer.
  static bool is_in(const Weights& encoder) { return encoder.tensors.contains(name_for(0) + "weights"); }

  void write_to(Weights& encoder, Index k) const {
    const std::string name = name_for(k);
    for (std::size_t part = 0; part < backgrounds.size(); ++part)
      backgrounds[part].write_to(encoder, name + part_names[part]);
    encoder.tensors[name + "weights"] = {{std::ssize(weights.values)}, weights.values};
    encoder.tensors[name + "margin"] = {{1}, {static_cast<float>(margin)}};
    if (shows_opening(k)) return;
    encoder.tensors[name + "boards"] = {{board_count}, usual_boards};
    encoder.tensors[name + "patterns"] = {{1, pattern_buckets}, usual_patterns};
  }

  static OpenScorer of(const Weights& encoder, Index k) {
    const std::string name = name_for(k);
    require_calibrated(encoder, name + "weights", k);
    const std::array widths{StyleConfig::of(encoder).embedding, play_count, setup_count(k)};
    OpenScorer scorer;
    for (std::size_t part = 0; part < widths.size(); ++part)
      scorer.backgrounds[part] = Background::of(encoder, name + part_names[part], widths[part]);
    scorer.weights.values = encoder.tensor(name + "weights", {std::ssize(scorer.weights.values)}).values;
    scorer.margin = encoder.tensor(name + "margin", {1}).values[0];
    if (shows_opening(k)) return scorer;
    scorer.usual_boards = encoder.tensor(name + "boards", {board_count}).values;
    scorer.usual_patterns = encoder.tensor(name + "patterns", {1, pattern_buckets}).values;
    require(std::ranges::min(scorer.usual_patterns) >= 0, encoder.source,
            " has a negative share of a pattern");
    return scorer;
  }

 private:
  static constexpr std::array part_names{"vectors.", "play.", "setup."};
};

/// Compares queries with players of a gallery. The scorer must outlive it.
class OpenComparer {
 public:
  explicit OpenComparer(const OpenScorer& scorer) : scorer_(scorer) {
    for (const float share : scorer.usual_patterns) {
      // Roots, since a pet line played twice as often is not twice the evidence. Rare patterns weigh more.
      const float weight = std::pow(share + 0.003F, -0.375F);
      buckets_.push_back({weight, weight * share / std::sqrt(share + 0.03F)});
      centre_square_ += buckets_.back().centre * buckets_.back().centre;
    }
  }

  [[nodiscard]] std::vector<Terms> terms(const Profile& query, const Gallery& gallery,
                                         std::span<const Index> players) const {
    require(std::ssize(query.dense) == scorer_.width() && gallery.width() == scorer_.width(),
            "the profile and the gallery come from different encoders");
    precondition(query.expected.size() == query.choices.size(),
                 "a query needs a probability for each of its choices");
    std::vector<float> values(buckets_.size()), row(gallery.width());
    const PatternSums own =
        buckets_.empty() ? PatternSums() : pattern_sums(query.patterns, query.games, values);
    for (const PatternCount& count : buckets_.empty() ? std::span<const PatternCount>() : query.patterns)
      values[count.bucket] = value_of(count, query.games);

    std::vector<Terms> all;
    all.reserve(players.size());
    for (const Index player : players) {
      gallery.read_dense(player, row);
      const Index games = gallery.games(player);
      float* next = all.emplace_back().data();
      for (Index first = 0; const Background& background : scorer_.backgrounds) {
        const auto a = std::span(query.dense).subspan(first);
        const auto b = std::span<const float>(row).subspan(first);
        *next++ = static_cast<float>(background.evidence_of_traits(a, query.games, b, games));
        *next++ = background.cosine_of_rest(a, b);
        first += background.width();
      }
      *next++ = static_cast<float>(
          buckets_.empty()
              ? evidence_of_choices(query.choices, query.expected, gallery.choices(player))
              : centred_cosine(own, pattern_sums(gallery.patterns(player), games, values), centre_square_));
      *next = 1;
    }
    return all;
  }

  /// The log-likelihood ratio of "the same player" against "another", for each of `players`.
  [[nodiscard]] std::vector<double> operator()(const Profile& query, const Gallery& gallery,
                                               std::span<const Index> players) const {
    std::vector<double> scores;
    scores.reserve(players.size());
    for (const Terms& each : terms(query, gallery, players))
      scores.push_back(dot(each, Calibration::interpolate(scorer_.weights, query.games,
                                                          gallery.games(players[scores.size()]))));
    return scores;
  }

 private:
  struct Bucket {
    float weight, centre;
  };

  [[nodiscard]] float value_of(PatternCount count, Index games) const {
    return buckets_[count.bucket].weight *
           std::sqrt(static_cast<float>(count.games) / static_cast<float>(games));
  }

  [[nodiscard]] PatternSums pattern_sums(std::span<const PatternCount> counts, Index games,
                                         std::span<const float> query) const {
    PatternSums sums;
    for (const PatternCount& count : counts) {
      const double value = value_of(count, games);
      sums.with_itself += value * value;
      sums.with_centre += value * buckets_[count.bucket].centre;
      sums.with_query += value * query[count.bucket];
    }
    return sums;
  }

  const OpenScorer& scorer_;
  /// Empty with the opening.
  std::vector<Bucket> buckets_;
  double centre_square_ = 0;
};

}  // namespace maniera::style
