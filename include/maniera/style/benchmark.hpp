// The paper's evaluation: every player is a candidate through some of their games, and asks with others.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "maniera/core/progress.hpp"
#include "maniera/maia/selection.hpp"
#include "maniera/style/baselines.hpp"
#include "maniera/style/identify.hpp"
#include "maniera/style/roster.hpp"

namespace maniera::style {

struct Protocol {
  /// Candidates in a small gallery.
  static constexpr Index few = 10;

  Index reference_games = 100;
  Index query_games = 100;
  Index draws = 10;
  std::uint64_t seed = 0;
  /// Whether a player is known by their first games and asks with their last. That is one draw.
  bool future = false;
  /// Whether a training player who has too few games kept back is a candidate all the same, and does not ask.
  bool keeps_trained = false;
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
  /// The same in small galleries.
  double named_among_few = 0, rejected_among_few = 0;
  /// Of the player's queries: against their own reference, and against others'.
  std::vector<double> own_scores{}, other_scores{};
  /// Knowing only games with White: whether each query of one colour was answered rightly.
  std::array<std::vector<double>, 2> by_colour{};
  /// False for one who is only a candidate; see Protocol::keeps_trained.
  bool asks = true;
  /// Whether a future split had to go by the file's order, since most games have no date.
  bool is_undated = false;
  /// Whether it left out a few games that have none.
  bool lost_undated = false;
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

/// The error rate at the threshold that misses as many of the `same` pairs as it accepts of the `others`.
inline double equal_error_rate(std::vector<double> same, std::vector<double> others) {
  precondition(!same.empty() && !others.empty(), "an equal-error rate needs scores of both kinds");
  std::ranges::sort(same);
  std::ranges::sort(others);
  double least = 1;
  for (const double threshold : same) {
    const auto share_below = [&](const std::vector<double>& scores) {
      return static_cast<double>(std::ranges::lower_bound(scores, threshold) - scores.begin()) /
             static_cast<double>(scores.size());
    };
    least = std::min(least, std::max(share_below(same), 1 - share_below(others)));
  }
  return least;
}

/// Add the players, then run(). Only games that the encoder never trained on are asked about.
template <Backend B>
class Benchmark {
 public:
  Benchmark(Cpu& host, Identifier<B>& identifier, Roster roster, const Protocol& protocol)
      : host_(host), identifier_(identifier), roster_(std::move(roster)), protocol_(protocol) {
    if (protocol.future) protocol_.draws = 1;
  }

  /// False if the player has too few such games and is left out.
  bool add(const chess::Player& player) {
    const Index wanted = protocol_.reference_games + protocol_.query_games;
    const Index least = std::min(wanted, 2 * fewest_games);
    const Index most = protocol_.future ? std::ssize(player.games) : std::max<Index>(2 * wanted, 400);
    auto games =
        usable_games(player.games, identifier_.k(), most, protocol_.seed,
                     [&](const chess::Game& game) { return roster_.is_reserved(player.name, game); });
    PlayerResult result{player.name, roster_.exposure(player.name)};
    result.asks = std::ssize(games) >= least;
    if (!result.asks && protocol_.keeps_trained)
      games = usable_games(player.games, identifier_.k(), most, protocol_.seed);
    if (protocol_.future) put_in_order(games, result);
    const Index used = std::min(wanted, std::ssize(games));
    if (used < least) return false;
    const Index queries = std::clamp<Index>(used * protocol_.query_games / wanted, 1, used - 1);
    if (protocol_.future) games.erase(games.begin() + used - queries, games.end() - queries);
    Pool& pool = pools_.emplace_back(
        Pool{identifier_.describe(games), {games, identifier_.k()}, used - queries, queries});
    for (const chess::PlayedGame* game : games) pool.sides.push_back(game->side);
    result.short_of_games = used < wanted;
    results_.push_back(std::move(result));
    return true;
  }

  std::vector<PlayerResult> run(const OnProgress& progress = {}) {
    require(pools_.size() >= 2 && std::ranges::any_of(results_, &PlayerResult::asks),
            "too few games: fewer than 2 players have ", 2 * fewest_games,
            " that the encoder did not train on and that last beyond their move ", identifier_.k());
    for (Index number = 0; number < protocol_.draws; ++number) {
      draw(number);
      fit_board_whitening();
      score_baselines();
      score_transformer();
      score_default(number);
      score_colours();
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
    std::vector<chess::Color> sides{};
  };

  static void put_in_order(std::vector<const chess::PlayedGame*>& games, PlayerResult& result) {
    const auto has_no_date = [](const chess::Game* game) { return game->date == 0; };
    result.is_undated = 2 * std::ranges::count_if(games, has_no_date) > std::ssize(games);
    if (result.is_undated) return;
    result.lost_undated = std::erase_if(games, has_no_date) > 0;
    sort_by_date(games);
  }

  void draw(Index number) {
    Random random(protocol_.seed, number);
    for (Pool& pool : pools_) {
      const Index used = pool.reference_games + pool.query_games;
      const std::vector<Index> order =
          protocol_.future ? first_numbers(used) : random.choose(used, pool.model.count());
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

  void score_transformer() {
    const auto vectors =
        summaries([](const Pool& pool, const auto& games) { return mean_row(pool.model.vectors, games); });
    credit("transformer", cosine_scores(host_, vectors.first, vectors.second));
    credit("transformer_whitened",
           whitened_scores(host_, vectors.first, vectors.second, identifier_.whitening()));
  }

  void score_default(Index number) {
    const Index players = std::ssize(pools_);
    std::vector<Profile> references, queries;
    for (const Pool& pool : pools_) {
      references.push_back(identifier_.profile(pool.model, pool.reference));
      queries.push_back(identifier_.profile(pool.model, pool.query));
    }
    // The members from the place `first` on ask, while present and while absent.
    const auto ask = [&](std::span<const Index> members, Index first, auto note) {
      Gallery gallery = identifier_.empty_gallery();
      for (const Index player : members) gallery.add("", references[player]);
      const Judge judge = identifier_.judge(gallery);
      for (Index place = first; place < gallery.size(); ++place) {
        const Profile& query = queries[members[place]];
        PlayerResult& result = results_[members[place]];
        if (result.asks) note(result, place, judge(query, -1), !judge(query, place).found());
      }
    };
    ask(first_numbers(players), 0,
        [&](PlayerResult& result, Index player, const Identification& answer, bool is_rejected) {
          constexpr Index most_others = 250;
          const bool right = answer.ranking[0].player == player;
          double odds = 0;
          for (const Match& match : answer.ranking) {
            odds += std::exp(match.score - answer.ranking[0].score);
            if (match.player == player) {
              result.own_scores.push_back(match.score);
            } else if ((match.player - player + players) % players <= most_others) {
              result.other_scores.push_back(match.score);
            }
          }
          credit(result.accuracy["default"], right);
          credit(result.confidence, 1 / odds);
          credit(result.named, right && answer.found());
          credit(result.rejected, is_rejected);
        });
    const Index shuffles = ceil_div(10, protocol_.draws), few = std::min(Protocol::few, players);
    const double share = 1 / static_cast<double>(shuffles);
    for (Index shuffle = 0; shuffle < shuffles; ++shuffle) {
      const std::vector<Index> order = Random(protocol_.seed, number, shuffle).choose(players, players);
      for (Index first = 0; first < players; first += few) {
        const Index start = std::min(first, players - few);
        ask(std::span(order).subspan(start, few), first - start,
            [&](PlayerResult& result, Index place, const Identification& answer, bool is_rejected) {
              credit(result.named_among_few, share * (answer.ranking[0].player == place && answer.found()));
              credit(result.rejected_among_few, share * is_rejected);
            });
      }
    }
  }

  /// The default method, knowing only the reference games with White, and asked with those of one colour.
  void score_colours() {
    const auto profile = [&](const Pool& pool, std::vector<Index> games, chess::Color side) {
      std::erase_if(games, [&](Index game) { return pool.sides[game] != side; });
      return games.empty() ? std::nullopt : std::optional(identifier_.profile(pool.model, games));
    };
    Gallery gallery = identifier_.empty_gallery();
    std::vector<Index> owners;
    for (Index player = 0; player < std::ssize(pools_); ++player) {
      const std::optional<Profile> known = profile(pools_[player], pools_[player].reference, chess::white);
      if (!known) continue;
      gallery.add("", *known);
      owners.push_back(player);
    }
    if (gallery.size() < 2) return;
    const Judge judge = identifier_.judge(gallery);
    for (const Index player : owners) {
      for (const chess::Color side : {chess::white, chess::black}) {
        const std::optional<Profile> query = profile(pools_[player], pools_[player].query, side);
        if (query && results_[player].asks)
          results_[player].by_colour[side].push_back(owners[judge(*query, -1).ranking[0].player] == player);
      }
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
