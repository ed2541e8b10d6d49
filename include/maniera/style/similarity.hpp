// Compares a profile with every player of a gallery, in time and memory linear in the gallery.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "maniera/style/gallery.hpp"

namespace maniera::style {

/// The cosines of the transformer's vectors, of the habits and of the patterns.
using Similarity = std::array<float, 3>;

/// Weighted inner products of a sparse vector. The centred cosine follows from them without a dense copy.
struct PatternSums {
  double with_itself = 0, with_centre = 0, with_query = 0;
};

inline double centred_cosine(const PatternSums& query, const PatternSums& other, double centre_square) {
  // The floor is above the rounding left when a profile is the centre itself.
  const auto length = [&](const PatternSums& sums) {
    return std::sqrt(
        std::max(sums.with_itself - 2 * sums.with_centre + centre_square, 1e-3 * centre_square + 1e-9));
  };
  return (other.with_query - other.with_centre - query.with_centre + centre_square) /
         (length(query) * length(other));
}

/// Everything is measured from the mean of the candidates, so what they all share, such as their level or
/// their era, does not make them look alike. The gallery must outlive this.
class Comparer {
 public:
  explicit Comparer(const Gallery& gallery) : gallery_(gallery) {
    require(gallery.size() >= 2, "identification needs at least 2 candidates, and there are ",
            gallery.size());
    const auto players = static_cast<double>(gallery.size());
    std::vector<double> sums(gallery.width());
    std::vector<double> pattern_sums(pattern_buckets);
    std::vector<double> pattern_squares(pattern_buckets);
    std::vector<float> row(gallery.width());
    for (Index player = 0; player < gallery.size(); ++player) {
      gallery.read_dense(player, row);
      for (Index i = 0; i < gallery.width(); ++i) sums[i] += row[i];
      for (const PatternCount& count : gallery.patterns(player)) {
        const double share = percent(count, gallery.games(player));
        pattern_sums[count.bucket] += share;
        pattern_squares[count.bucket] += share * share;
      }
    }
    for (const double sum : sums) centre_.push_back(static_cast<float>(sum / players));
    for (Index bucket = 0; bucket < pattern_buckets; ++bucket) {
      const double mean = pattern_sums[bucket] / players;
      const double weight = 1 / (pattern_squares[bucket] / players - mean * mean + least_pattern_variance);
      buckets_.push_back({static_cast<float>(mean), static_cast<float>(weight)});
      centre_square_ += weight * mean * mean;
    }
  }

  [[nodiscard]] std::vector<Similarity> operator()(const Profile& query) const {
    return (*this)(query, first_numbers(gallery_.size()));
  }

  /// With only these `players` of the gallery.
  [[nodiscard]] std::vector<Similarity> operator()(const Profile& query,
                                                   std::span<const Index> players) const {
    require(std::ssize(query.dense) == gallery_.width(),
            "the profile and the gallery come from different encoders");
    const std::size_t split = gallery_.width() - habit_count;
    std::vector<float> dense = query.dense;
    add_to(dense, centre_, -1);
    normalise(std::span(dense).first(split));
    normalise(std::span(dense).subspan(split));
    std::vector<float> shares(pattern_buckets);
    for (const PatternCount& count : query.patterns) shares[count.bucket] = percent(count, query.games);
    const PatternSums own = pattern_sums(query.patterns, query.games, shares);

    std::vector<Similarity> similarities;
    similarities.reserve(players.size());
    std::vector<float> row(gallery_.width());
    for (const Index player : players) {
      gallery_.read_dense(player, row);
      add_to(row, centre_, -1);
      const auto cosine = [&](std::size_t first, std::size_t count) {
        const auto part = std::span(row).subspan(first, count);
        return dot(part, std::span(dense).subspan(first, count)) / std::sqrt(dot(part, part) + 1e-12F);
      };
      const PatternSums theirs = pattern_sums(gallery_.patterns(player), gallery_.games(player), shares);
      similarities.push_back({cosine(0, split), cosine(split, habit_count),
                              static_cast<float>(centred_cosine(own, theirs, centre_square_))});
    }
    return similarities;
  }

 private:
  /// In squared percent of games. It keeps a pattern that one candidate met once from counting too much.
  static constexpr double least_pattern_variance = 0.3;

  struct Bucket {
    float mean;
    /// 1 / the variance among the candidates.
    float weight;
  };

  static float percent(PatternCount count, Index games) {
    return 100.F * static_cast<float>(count.games) / static_cast<float>(games);
  }

  [[nodiscard]] PatternSums pattern_sums(std::span<const PatternCount> counts, Index games,
                                         std::span<const float> query) const {
    PatternSums sums;
    for (const PatternCount& count : counts) {
      const double share = percent(count, games);
      const double weighted = share * buckets_[count.bucket].weight;
      sums.with_itself += weighted * share;
      sums.with_centre += weighted * buckets_[count.bucket].mean;
      sums.with_query += weighted * query[count.bucket];
    }
    return sums;
  }

  const Gallery& gallery_;
  std::vector<float> centre_;
  std::vector<Bucket> buckets_;
  double centre_square_ = 0;
};

}  // namespace maniera::style
