// Turns similarities into evidence: the log-likelihood ratio of "the same player" against "another".
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "maniera/maia/predict.hpp"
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

struct FusionLoss {
  double value = 0;
  std::array<double, 4> gradient{};
  Rows hessian{4, 4};

  /// Adds -log P(the right answer), with the true player among the candidates or taken out.
  void add(const Fusion& fusion, const Trial& trial, bool present) {
    const Index candidates = std::ssize(trial.cosines);
    std::vector<double> logits;
    logits.reserve(candidates + 1);
    for (const Similarity& cosines : trial.cosines) logits.push_back(evidence(fusion, cosines, candidates));
    if (!present) logits[trial.truth] = -HUGE_VAL;
    logits.push_back(evidence_of_none(candidates));
    const double log_sum = log_sum_exp(logits);
    value += log_sum - (present ? logits[trial.truth] : logits.back());
    std::array<double, 4> mean{};
    std::array<double, 16> moments{};
    for (Index i = 0; i < candidates; ++i) {
      const double probability = std::exp(logits[i] - log_sum);
      const std::array<double, 4> terms = fusion_terms(trial.cosines[i], candidates);
      for (int a = 0; a < 4; ++a) {
        mean[a] += probability * terms[a];
        gradient[a] += (probability - (present && i == trial.truth)) * terms[a];
        for (int b = 0; b < 4; ++b) moments[4 * a + b] += probability * terms[a] * terms[b];
      }
    }
    for (int i = 0; i < 16; ++i)
      hessian.values[i] += static_cast<float>(moments[i] - mean[i / 4] * mean[i % 4]);
  }
};

inline FusionLoss fusion_loss(const Fusion& fusion, std::span<const Trial> trials) {
  // A wide prior, which keeps the weights finite when every trial is answered rightly.
  constexpr float precision = 1e-3F;
  FusionLoss loss;
  for (int i = 0; i < 4; ++i) {
    loss.value += precision * fusion[i] * fusion[i] / 2;
    loss.gradient[i] = precision * fusion[i];
    loss.hessian[i][i] = precision;
  }
  for (const Trial& trial : trials) {
    for (const bool present : {true, false}) loss.add(fusion, trial, present);
  }
  return loss;
}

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
/// present and once without. The problem is convex: Newton's method, halving a step that does not help.
inline Fusion fit_fusion(std::span<const Trial> trials) {
  Fusion fusion{};
  detail::FusionLoss loss = detail::fusion_loss(fusion, trials);
  double length = 1;
  for (int attempt = 0; attempt < 100 && length > 1e-4; ++attempt) {
    const Rows root = detail::inverse_of_lower(detail::cholesky(loss.hessian));
    const std::vector<float> gradient(loss.gradient.begin(), loss.gradient.end());
    Fusion next = fusion;
    add_to(std::span(next).first(4), mapped(mapped(gradient, detail::transposed(root)), root),
           static_cast<float>(-length));
    const detail::FusionLoss tried = detail::fusion_loss(next, trials);
    const double gain = loss.value - tried.value;
    if (std::abs(gain) < 1e-4) break;
    length = gain > 0 ? 1 : length / 2;
    if (gain > 0) std::tie(fusion, loss) = std::pair(next, tried);
  }
  fusion[sharpness_term] = detail::fit_sharpness(fusion, trials);
  return fusion;
}

/// A fusion for each pair of sizes of query and reference.
struct Calibration {
  static constexpr std::array<Index, 5> sizes{fewest_games, 10, 30, 100, default_max_games};
  static constexpr Index count = sizes.size();

  /// [query size, reference size, terms].
  Rows fusions{count * count, Fusion().size()};

  /// Interpolated in the logarithms of the sizes, and constant beyond them.
  [[nodiscard]] Fusion at(Index query_games, Index reference_games) const {
    const auto [query, query_rest] = locate(query_games);
    const auto [reference, reference_rest] = locate(reference_games);
    Fusion fusion{};
    for (const int i : {0, 1}) {
      for (const int j : {0, 1}) {
        const float weight =
            (i == 1 ? query_rest : 1 - query_rest) * (j == 1 ? reference_rest : 1 - reference_rest);
        add_to(fusion, fusions[(query + i) * count + reference + j], weight);
      }
    }
    return fusion;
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

/// All that is fitted after the network, for the opening or for later moves.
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
    require(weights.tensors.contains(name_for(k) + "fusions"), weights.source,
            " is not calibrated for k = ", k, ": its validation players had too few games that long");
    const auto get = [&](const std::string& name, Index count, Index width) {
      Rows rows(0, width);
      rows.values = weights.tensor(name_for(k) + name, {count, width}).values;
      return rows;
    };
    const Index embedding = StyleConfig::of(weights).embedding;
    return {{get("vectors", embedding, embedding), get("habits", habit_count, habit_count)},
            {get("fusions", Calibration::count * Calibration::count, Fusion().size())}};
  }
};

}  // namespace maniera::style
