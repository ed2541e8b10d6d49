// What players in general look like in one description of their games: a mean, and a few directions in which
// games and players differ. It is fixed when an encoder is trained, and holds no player's own vector.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "maniera/core/weights.hpp"
#include "maniera/style/whitening.hpp"

namespace maniera::style {

namespace detail {

/// Takes from `values` its part along each row, times that row's squared length.
inline void remove_along(std::span<float> values, const Rows& directions) {
  for (Index i = 0; i < directions.count(); ++i) add_to(values, directions[i], -dot(values, directions[i]));
}

/// The leading eigenvectors of a covariance, by orthogonal iteration.
inline Rows leading_directions(Cpu& host, const Rows& covariance, Index count) {
  Rows directions(0, covariance.width);
  directions.values = normal_values<float>(count * covariance.width, 0);
  for (int round = 0; round < 20; ++round) {
    Rows next = product(host, directions, covariance);
    directions.values.clear();
    for (Index i = 0; i < count; ++i) {
      // Twice, since one pass leaves only rounding errors of a row that lay among the others.
      for (int pass = 0; pass < 2; ++pass) {
        remove_along(next[i], directions);
        normalise(next[i]);
      }
      directions.append(next[i]);
    }
  }
  return directions;
}

inline std::vector<float> variances_along(Cpu& host, const Rows& directions, const Rows& covariance) {
  const Rows images = product(host, directions, covariance);
  std::vector<float> variances(directions.count());
  for (Index i = 0; i < directions.count(); ++i) variances[i] = std::max(0.F, dot(images[i], directions[i]));
  return variances;
}

}  // namespace detail

struct Background {
  std::vector<float> mean;
  /// Directions in which one player's games differ most, each as long as the root of the share to take off.
  Rows nuisances;
  /// Unit directions in which players differ most, such as strength, era and pace.
  Rows traits;
  /// Along each trait: the standard deviation of a player's games, and in that unit the variance of players.
  std::vector<float> spreads, variances;

  /// Of what append() adds.
  [[nodiscard]] Index width() const { return traits.count() + traits.width; }

  /// Taking off the nuisances, as a matrix.
  [[nodiscard]] Rows whitening() const {
    Rows matrix(traits.width, traits.width);
    for (Index i = 0; i < matrix.width; ++i) {
      matrix[i][i] = 1;
      detail::remove_along(matrix[i], nuisances);
    }
    return matrix;
  }

  /// From the mean of some games' rows: their traits, and then all that is left, at length 1.
  void append(std::vector<float>& dense, std::vector<float> row) const {
    add_to(row, mean, -1);
    detail::remove_along(row, nuisances);
    // The bound keeps absurd games within half precision.
    for (Index i = 0; i < traits.count(); ++i)
      dense.push_back(std::clamp(dot(row, traits[i]) / spreads[i], -1e4F, 1e4F));
    detail::remove_along(row, traits);
    normalise(row);
    dense.insert(dense.end(), row.begin(), row.end());
  }

  /// The log-likelihood ratio of the two sets' traits, if those are Gaussian. Sharing a common trait says
  /// little and differing in it says much, so a lone master among amateurs does not attract every master.
  [[nodiscard]] double evidence_of_traits(std::span<const float> a, Index a_games, std::span<const float> b,
                                          Index b_games) const {
    // The rest of a trait's variance changes over the years.
    constexpr double lasting = 0.9;
    const auto deviation = [&](Index i, Index games) {
      return std::sqrt(variances[i] + 1 / static_cast<double>(games));
    };
    // Real tails are heavy: two unusual players must not look alike for being unusual.
    const auto length = [&](std::span<const float> own, Index games) {
      double sum = 0;
      for (Index i = 0; i < traits.count(); ++i) sum += std::pow(own[i] / deviation(i, games), 2);
      return std::sqrt(std::max(1.0, sum / static_cast<double>(traits.count())));
    };
    const double a_length = length(a, a_games), b_length = length(b, b_games);
    double evidence = 0;
    for (Index i = 0; i < traits.count(); ++i) {
      const double a_deviation = deviation(i, a_games), b_deviation = deviation(i, b_games);
      const double x = a[i] / (a_deviation * a_length), y = b[i] / (b_deviation * b_length);
      const double c = lasting * variances[i] / (a_deviation * b_deviation);
      evidence += (c * x * y - c * c * (x * x + y * y) / 2) / (1 - c * c) - std::log(1 - c * c) / 2;
    }
    return evidence;
  }

  [[nodiscard]] float cosine_of_rest(std::span<const float> a, std::span<const float> b) const {
    return dot(a.subspan(traits.count(), traits.width), b.subspan(traits.count(), traits.width));
  }

  void write_to(Weights& weights, const std::string& prefix) const {
    weights.tensors[prefix + "mean"] = {{std::ssize(mean)}, mean};
    weights.tensors[prefix + "nuisances"] = {{nuisances.count(), nuisances.width}, nuisances.values};
    weights.tensors[prefix + "traits"] = {{traits.count(), traits.width}, traits.values};
    weights.tensors[prefix + "spreads"] = {{traits.count()}, spreads};
    weights.tensors[prefix + "variances"] = {{traits.count()}, variances};
  }

  static Background of(const Weights& weights, const std::string& prefix, Index width) {
    const auto rows = [&](const std::string& name) {
      const auto found = weights.tensors.find(prefix + name);
      return rows_in(weights, prefix + name, found == weights.tensors.end() ? 1 : found->second.shape.rows(),
                     width);
    };
    Background own{
        weights.tensor(prefix + "mean", {width}).values, rows("nuisances"), rows("traits"), {}, {}};
    own.spreads = weights.tensor(prefix + "spreads", {own.traits.count()}).values;
    own.variances = weights.tensor(prefix + "variances", {own.traits.count()}).values;
    require(std::ranges::min(own.spreads) > 0 && std::ranges::min(own.variances) >= 0, weights.source, ": '",
            prefix, "' has a negative variance");
    return own;
  }
};

/// Add the training players' games, then fit().
class BackgroundFit {
 public:
  BackgroundFit(Cpu& host, Index width)
      : host_(host), within_(width, width), waiting_(0, width), means_(0, width) {}

  void add_player(const Rows& games) {
    means_.append(mean_row(games));
    games_.push_back(static_cast<float>(games.count()));
    waiting_.append(centred(games).values);
    if (waiting_.count() >= 2048) flush();
  }

  [[nodiscard]] Index players() const { return means_.count(); }

  /// Of at least 2 players with 2 games each.
  Background fit() {
    flush();
    const float all_games = std::reduce(games_.begin(), games_.end());
    Rows within = within_;
    for (float& value : within.values) value /= all_games - static_cast<float>(players());
    Background background{std::vector<float>(within.width), find_nuisances(within), {}, {}, {}};

    // A mean of n games tells of the variance among players as n squared.
    const float total = dot(games_, games_);
    for (Index i = 0; i < players(); ++i) add_to(background.mean, means_[i], games_[i] * games_[i] / total);
    Rows weighted = means_;
    for (Index i = 0; i < players(); ++i) {
      add_to(weighted[i], background.mean, -1);
      detail::remove_along(weighted[i], background.nuisances);
      for (float& value : weighted[i]) value *= games_[i] / std::sqrt(total);
    }
    Rows among(within.width, within.width);
    add_scatter(host_, weighted, among);
    // So few that they cannot span the players' own vectors.
    const Index count = std::max<Index>(1, std::min({most_traits, players() / 4, within.width / 2}));
    background.traits = detail::leading_directions(host_, among, count);

    Rows seen = background.traits;
    for (Index i = 0; i < count; ++i) detail::remove_along(seen[i], background.nuisances);
    const std::vector<float> of_games = detail::variances_along(host_, seen, within);
    const std::vector<float> of_means = detail::variances_along(host_, background.traits, among);
    for (Index i = 0; i < count; ++i) {
      const float unit = of_games[i] + 1e-10F;
      background.spreads.push_back(std::sqrt(unit));
      background.variances.push_back(std::max(0.F, of_means[i] / unit - all_games / total));
    }
    return background;
  }

 private:
  static constexpr Index most_nuisances = 80, most_traits = 20;

  void flush() {
    if (waiting_.count() > 0) add_scatter(host_, waiting_, within_);
    waiting_.values.clear();
  }

  /// Whitening with a ridge of twice the mean variance, which leaves all but the leading directions alone.
  [[nodiscard]] Rows find_nuisances(const Rows& within) const {
    Rows directions =
        detail::leading_directions(host_, within, std::min(most_nuisances, ceil_div(within.width, 2)));
    const std::vector<float> variances = detail::variances_along(host_, directions, within);
    float ridge = 1e-10F;
    for (Index i = 0; i < within.width; ++i) ridge += 2 * within[i][i] / static_cast<float>(within.width);
    const float least = std::ranges::min(variances);
    for (Index i = 0; i < directions.count(); ++i) {
      const float length = std::sqrt(1 - std::sqrt((ridge + least) / (ridge + variances[i])));
      for (float& value : directions[i]) value *= length;
    }
    return directions;
  }

  Cpu& host_;
  Rows within_, waiting_, means_;
  std::vector<float> games_;
};

}  // namespace maniera::style
