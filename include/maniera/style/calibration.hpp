// Turns similarities into evidence: the log-likelihood ratio of "the same player" against "another".
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "maniera/style/logit.hpp"
#include "maniera/style/similarity.hpp"
#include "maniera/style/whitening.hpp"

namespace maniera::style {

/// A weight for each cosine, an offset, and the sharpness of the choice between candidates.
using Fusion = std::array<float, 5>;
inline constexpr std::size_t sharpness_term = 4;

/// Measuring from the candidates' mean shortens a true match's cosines by sqrt((N - 1) / (N + 1)). A
/// likelihood ratio between Gaussians is linear in that through its weights, and quadratic through its
/// offset.
inline std::array<double, 4> fusion_terms(const Similarity& cosines, Index candidates) {
  const double squared = static_cast<double>(candidates - 1) / static_cast<double>(candidates + 1);
  const double factor = std::sqrt(squared);
  return {factor * cosines[0], factor * cosines[1], factor * cosines[2], squared};
}

inline double evidence(const Fusion& fusion, const Similarity& cosines, Index candidates) {
  const std::array<double, 4> terms = fusion_terms(cosines, candidates);
  return std::inner_product(terms.begin(), terms.end(), fusion.begin(), 0.0);
}

/// The evidence that "none of these" has. Beforehand it is as likely as all the candidates together.
inline double evidence_of_none(Index candidates) { return std::log(static_cast<double>(candidates)); }

/// Whatever makes a query resemble one candidate tends to lift them all, so differences between candidates
/// say more than their levels do. This stretches the differences and keeps the total against "none of these".
inline void sharpen(std::span<double> scores, double sharpness) {
  const double total = log_sum_exp(scores);
  for (double& score : scores) score *= sharpness;
  const double shift = total - log_sum_exp(scores);
  for (double& score : scores) score += shift;
}

/// A validation player's query against a gallery that holds them.
struct Trial {
  std::vector<Similarity> cosines;
  Index truth;
};

namespace detail {

/// The sharpness under which the true candidates are likeliest, given that they are present.
inline float fit_sharpness(const Fusion& fusion, std::span<const Trial> trials) {
  const auto loss = [&](double sharpness) {
    double sum = (sharpness - 1) * (sharpness - 1);  // Keeps it near 1 when every trial is answered rightly.
    for (const Trial& trial : trials) {
      std::vector<double> scores;
      scores.reserve(trial.cosines.size());
      for (const Similarity& cosines : trial.cosines)
        scores.push_back(sharpness * evidence(fusion, cosines, std::ssize(trial.cosines)));
      sum += log_sum_exp(scores) - scores[trial.truth];
    }
    return sum;
  };
  double low = 0.25;
  double high = 8;
  while (high - low > 0.01) {
    const double third = (high - low) / 3;
    if (loss(low + third) < loss(high - third)) {
      high -= third;
    } else {
      low += third;
    }
  }
  return static_cast<float>(low);
}

}  // namespace detail

/// The fusion under which the trials' right answers are likeliest, each trial counting once with its player
/// present and once without.
inline Fusion fit_fusion(std::span<const Trial> trials) {
  std::vector<Question> questions;
  for (const auto& [cosines, truth] : trials) {
    Rows terms(0, sharpness_term);
    for (const Similarity& each : cosines) {
      for (const double term : fusion_terms(each, std::ssize(cosines)))
        terms.values.push_back(static_cast<float>(term));
    }
    ask_present_and_absent(questions, std::move(terms), truth, evidence_of_none(std::ssize(cosines)));
  }
  Fusion fusion{};
  std::ranges::copy(fit_logit(questions, sharpness_term), fusion.begin());
  fusion[sharpness_term] = detail::fit_sharpness(fusion, trials);
  return fusion;
}

/// A fusion for each pair of sizes of query and reference.
struct Calibration {
  static constexpr std::array<Index, 5> sizes{fewest_games, 10, 30, 100, default_max_games};
  static constexpr Index count = sizes.size();

  /// [query size, reference size, terms].
  Rows fusions{count * count, Fusion().size()};

  [[nodiscard]] Fusion at(Index query_games, Index reference_games) const {
    Fusion fusion{};
    std::ranges::copy(interpolate(fusions, query_games, reference_games), fusion.begin());
    return fusion;
  }

  /// Between a table's rows in the logarithms of the sizes, and constant beyond them.
  static std::vector<float> interpolate(const Rows& table, Index query_games, Index reference_games) {
    const auto [query, query_rest] = locate(query_games);
    const auto [reference, reference_rest] = locate(reference_games);
    std::vector<float> row(table.width);
    for (const int i : {0, 1}) {
      for (const int j : {0, 1}) {
        const float weight =
            (i == 1 ? query_rest : 1 - query_rest) * (j == 1 ? reference_rest : 1 - reference_rest);
        add_to(row, table[(query + i) * count + reference + j], weight);
      }
    }
    return row;
  }

  /// Sizes that the players could not fill take the row of the next smaller ones.
  template <class IsFitted>
  static void fill_gaps(Rows& table, IsFitted is_fitted) {
    for (Index cell = 1; cell < table.count(); ++cell) {
      const bool smaller_query = cell / count > cell % count;
      if (!is_fitted(cell)) std::ranges::copy(table[cell - (smaller_query ? count : 1)], table[cell].begin());
    }
  }

 private:
  static std::pair<Index, float> locate(Index games) {
    Index below = 0;
    while (below + 2 < count && games >= sizes[below + 1]) ++below;
    const auto ratio = [&](Index size) {
      return std::log(static_cast<float>(size) / static_cast<float>(sizes[below]));
    };
    return {below, std::clamp(ratio(games) / ratio(sizes[below + 1]), 0.F, 1.F)};
  }
};

inline void require_calibrated(const Weights& encoder, const std::string& tensor, Index k) {
  require(encoder.tensors.contains(tensor), encoder.source, " is not calibrated for k = ", k,
          ": its validation players had too few games that long");
}

/// For an encoder without a base: all that is fitted after the network, for the opening or for later moves.
struct Scorer {
  Whitening whitening;
  Calibration calibration;

  [[nodiscard]] Index width() const { return whitening.vectors.width + habit_count; }

  static std::string name_for(Index k) { return shows_opening(k) ? "scorer.opening." : "scorer.later."; }

  void write_to(Weights& weights, Index k) const {
    const auto put = [&](const std::string& name, const Rows& rows) {
      weights.tensors[name_for(k) + name] = {{rows.count(), rows.width}, rows.values};
    };
    put("vectors", whitening.vectors);
    put("habits", whitening.habits);
    put("fusions", calibration.fusions);
  }

  static Scorer of(const Weights& weights, Index k) {
    require_calibrated(weights, name_for(k) + "fusions", k);
    const auto get = [&](const std::string& name, Index count, Index width) {
      return rows_in(weights, name_for(k) + name, count, width);
    };
    const Index embedding = StyleConfig::of(weights).embedding;
    return {{get("vectors", embedding, embedding), get("habits", habit_count, habit_count)},
            {get("fusions", Calibration::count * Calibration::count, Fusion().size())}};
  }
};

}  // namespace maniera::style
