// The paper's evaluation: every player is a candidate through some of their games, and asks with others.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "maniera/core/progress.hpp"
#include "maniera/style/baselines.hpp"
#include "maniera/style/identify.hpp"
#include "maniera/style/roster.hpp"

namespace maniera::style {

struct Protocol {
  Index reference_games = 100;
  Index query_games = 100;
  Index draws = 10;
  std::uint64_t seed = 0;
};

/// One player's results, each a mean over the draws.
struct PlayerResult {
  std::string name;
  Exposure exposure = Exposure::unseen;
  /// Whether the player had fewer games than the protocol asks for, so that both sets shrank in proportion.
  bool short_of_games = false;
  /// Top-1 by method.
  std::map<std::string, double> accuracy{};
  /// The default method's probability for its first candidate, given that the player is one of them.
  double confidence = 0;
  /// How often the answer is the player; and how often it is "none of these" once they are taken out.
  double named = 0, rejected = 0;
};

struct Interval {
  double mean, low, high;
};

/// The mean with a 95% bootstrap interval. Resample players, since a player's draws share their games.
inline Interval bootstrap(std::span<const double> values, std::uint64_t seed) {
  constexpr Index resamples = 2000;
  const auto count = static_cast<double>(values.size());
  Random random(seed);
  std::vector<double> means(resamples);
  for (double& mean : means) {
    for (std::size_t i = 0; i < values.size(); ++i) mean += values[random.below(std::ssize(values))];
    mean /= count;
  }
  std::ranges::sort(means);
  return {std::reduce(values.begin(), values.end()) / count, means[resamples / 40],
          means[resamples - 1 - resamples / 40]};
}

/// Add the players, then run(). Only games that the encoder never trained on take part.
template <Backend B>
class Benchmark {
 public:
  Benchmark(Cpu& host, Identifier<B>& identifier, Roster roster, const Protocol& protocol)
      : host_(host), identifier_(identifier), roster_(std::move(roster)), protocol_(protocol) {}

  /// False if the player has too few such games and is left out.
  bool add(const chess::Player& player) {
    const Index wanted = protocol_.reference_games + protocol_.query_games;
    const auto games =
        usable_games(player.games, identifier_.k(), std::max<Index>(2 * wanted, 400), protocol_.seed,
                     [&](const chess::Game& game) { return roster_.is_reserved(player.name, game); });
    const Index used = std::min(wanted, std::ssize(games));
    if (used < std::min(wanted, 2 * fewest_games)) return false;
    const Index queries = std::clamp<Index>(used * protocol_.query_games / wanted, 1, used - 1);
    pools_.push_back({identifier_.describe(games), {games, identifier_.k()}, used - queries, queries});
    results_.push_back({player.name, roster_.exposure(player.name), used < wanted});
    return true;
  }

  std::vector<PlayerResult> run(const OnProgress& progress = {}) {
    require(pools_.size() >= 2, "too few games: fewer than 2 players have ", 2 * fewest_games,
            " that the encoder did not train on and that last beyond their move ", identifier_.k());
    for (Index number = 0; number < protocol_.draws; ++number) {
      draw(number);
      fit_board_whitening();
      score_baselines();
      score_model();
      report(progress, {"drawing", number + 1, protocol_.draws});
    }
    return std::move(results_);
  }

 private:
  struct Pool {
    Descriptions model;
    BaselineDescriptions baselines;
    Index reference_games, query_games;
    /// The current draw.
    std::vector<Index> reference{}, query{};
  };

  void draw(Index number) {
    Random random(protocol_.seed, number);
    for (Pool& pool : pools_) {
      const std::vector<Index> order =
          random.choose(pool.reference_games + pool.query_games, pool.model.count());
      pool.reference.assign(order.begin(), order.begin() + pool.reference_games);
      pool.query.assign(order.begin() + pool.reference_games, order.end());
    }
  }

  /// Again for each draw, since one draw's reference games are another's queries.
  void fit_board_whitening() {
    Scatter scatter(host_, mean_board_size);
    for (const Pool& pool : pools_) {
      Rows boards(0, mean_board_size);
      for (const Index game : pool.reference) boards.append(pool.baselines.mean_boards[game]);
      scatter.add_player(boards);
    }
    board_whitening_ = scatter.whitening(3);
  }

  /// For each player, summarise(pool, games) of the query games; then the same of the reference games.
  template <class Summarise>
  [[nodiscard]] std::pair<Rows, Rows> summaries(Summarise summarise) const {
    Rows queries;
    Rows references;
    for (const Pool& pool : pools_) {
      const std::vector<float> query = summarise(pool, pool.query);
      queries.width = references.width = std::ssize(query);
      queries.append(query);
      references.append(summarise(pool, pool.reference));
    }
    return {std::move(queries), std::move(references)};
  }

  void credit(double& mean, double value) const { mean += value / static_cast<double>(protocol_.draws); }

  void credit(const std::string& method, const Rows& scores) {
    for (Index player = 0; player < scores.count(); ++player) {
      const std::span<const float> row = scores[player];
      credit(results_[player].accuracy[method], std::ranges::max_element(row) - row.begin() == player);
    }
  }

  void score_baselines() {
    const auto five = summaries(
        [](const Pool& pool, const auto& games) { return histogram(pool.baselines.five_moves, games); });
    credit("five_moves", cosine_scores(host_, five.first, five.second));
    const auto counts = summaries(
        [](const Pool& pool, const auto& games) { return histogram(pool.baselines.counts, games); });
    credit("counts", naive_bayes_scores(host_, counts.first, counts.second));
    const auto boards = summaries(
        [](const Pool& pool, const auto& games) { return mean_row(pool.baselines.mean_boards, games); });
    credit("mean_board", whitened_scores(host_, boards.first, boards.second, board_whitening_));
  }

  void score_model() {
    const Scorer& scorer = identifier_.scorer();
    const auto vectors =
        summaries([](const Pool& pool, const auto& games) { return mean_row(pool.model.vectors, games); });
    credit("transformer", cosine_scores(host_, vectors.first, vectors.second));
    credit("transformer_whitened",
           whitened_scores(host_, vectors.first, vectors.second, scorer.whitening.vectors));

    Gallery gallery = identifier_.empty_gallery();
    for (const Pool& pool : pools_)
      gallery.add("", make_profile(pool.model, pool.reference, scorer.whitening));
    const Comparer compare(gallery);
    for (Index player = 0; player < gallery.size(); ++player) {
      const Pool& pool = pools_[player];
      const auto cosines = compare(make_profile(pool.model, pool.query, scorer.whitening));
      const Identification answer = identify(gallery, cosines, scorer.calibration, pool.query_games);
      const bool right = answer.ranking[0].player == player;
      double odds = 0;
      for (const Match& match : answer.ranking) odds += std::exp(match.score - answer.ranking[0].score);
      PlayerResult& result = results_[player];
      credit(result.accuracy["default"], right);
      credit(result.confidence, 1 / odds);
      credit(result.named, right && answer.found());
      credit(result.rejected,
             !identify(gallery, cosines, scorer.calibration, pool.query_games, player).found());
    }
  }

  Cpu& host_;
  Identifier<B>& identifier_;
  Roster roster_;
  Protocol protocol_;
  std::vector<Pool> pools_;
  std::vector<PlayerResult> results_;
  Rows board_whitening_;
};

}  // namespace maniera::style
