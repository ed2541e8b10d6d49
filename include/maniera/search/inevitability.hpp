// Was a move inevitable? Repeats a search under other seeds, and other models, and counts what each chooses.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "maniera/search/puct.hpp"

namespace maniera::search {

struct Proportion {
  double share, low, high;
};

/// With Wilson's 95% interval.
inline Proportion proportion(double share, double trials) {
  constexpr double z = 1.959964;
  const double extra = z * z / trials;
  const double centre = (share + extra / 2) / (1 + extra);
  const double radius = std::sqrt(extra * share * (1 - share) + extra * extra / 4) / (1 + extra);
  return {share, std::clamp(centre - radius, 0.0, share), std::clamp(centre + radius, share, 1.0)};
}

/// The chance that two searches choose differently is `play` with one model, and `play + training` with two.
struct Disagreement {
  double play = 0, training = 0;
};

/// From counts[model][move] of `searches` each, over all pairs of different searches.
inline Disagreement disagreement(const std::vector<std::vector<Index>>& counts, Index searches) {
  const Index models = std::ssize(counts);
  Index agree_within = 0;
  Index agree_across = 0;
  for (std::size_t move = 0; move < counts[0].size(); ++move) {
    Index earlier = 0;
    for (const std::vector<Index>& own : counts) {
      agree_within += own[move] * (own[move] - 1) / 2;
      agree_across += own[move] * earlier;
      earlier += own[move];
    }
  }
  const auto differing = [](Index agreeing, Index pairs) {
    return pairs == 0 ? 0 : 1 - static_cast<double>(agreeing) / static_cast<double>(pairs);
  };
  const double play = differing(agree_within, models * searches * (searches - 1) / 2);
  const double across = differing(agree_across, searches * searches * models * (models - 1) / 2);
  return {play, std::max(0.0, across - play)};
}

struct StudyOptions {
  Options search{.noise = 0.25};
  /// Rising. Each search is read at each of them.
  std::vector<Index> budgets{50, 200, 800};
  Index searches = 16;
  /// A best move with a prior below this is a surprise.
  double unlikely = 0.05;

  /// Without randomness they would all be the same.
  [[nodiscard]] Index searches_per_model() const { return search.is_random() ? searches : 1; }
};

template <class Move>
struct MoveStudy {
  Move move;
  /// The mean over models.
  double prior = 0;
  /// At the largest budget: exact if proven, else the mean over all visits; none if there were none.
  std::optional<double> value{};
  bool proven = false;
  std::optional<int> mate{};
  /// Summed over the searches.
  Index visits = 0;
  /// The share of searches that chose it, by budget.
  std::vector<Proportion> inevitability{};
  /// The same by budget and model.
  std::vector<std::vector<double>> by_model{};

  void add(const Node<Move>& node) {
    visits += node.visits;
    if (node.proof) {
      if (!proven || (mate && std::abs(*node.mate()) < std::abs(*mate))) mate = node.mate();
      proven = true;
      value = score_of(*node.proof);
    } else if (!proven && node.visits > 0) {
      value = std::lerp(value.value_or(0), node.mean.score, node.visits / static_cast<double>(visits));
    }
  }
};

template <class Move>
struct Study {
  /// The best, which the most searches chose at the largest budget, comes first.
  std::vector<MoveStudy<Move>> moves;
  /// By budget.
  std::vector<Disagreement> disagreements;
  /// Whether the best move is unlikely, and worth more than the likeliest.
  bool surprising = false;
  /// Whether the memory bound cut a search short.
  bool ran_out_of_memory = false;

  [[nodiscard]] const MoveStudy<Move>& of(Move move) const {
    return *std::ranges::find(moves, move, &MoveStudy<Move>::move);
  }
};

namespace detail {

/// Adds a budget's choices, counts[model][move].
template <class Move>
void add_choices(Study<Move>& study, const std::vector<std::vector<Index>>& counts, Index searches) {
  const auto [play, training] = study.disagreements.emplace_back(disagreement(counts, searches));
  const auto models = static_cast<double>(counts.size());
  const auto each = static_cast<double>(searches);
  // As far as models differ, a model's searches repeat each other and count as fewer: Kish's design effect.
  const double correlation = training > 0 ? training / (play + training) : 0;
  const double trials = models * each / (1 + (each - 1) * correlation);
  for (std::size_t i = 0; i < study.moves.size(); ++i) {
    std::vector<double>& shares = study.moves[i].by_model.emplace_back();
    double total = 0;
    for (const std::vector<Index>& own : counts) {
      shares.push_back(static_cast<double>(own[i]) / each);
      total += static_cast<double>(own[i]);
    }
    study.moves[i].inevitability.push_back(proportion(total / (models * each), trials));
  }
}

}  // namespace detail

/// `after_search` is for showing progress.
template <Game G, Evaluator<G> E>
Study<typename G::Move> study_position(const G& game, std::span<E* const> models, const StudyOptions& options,
                                       std::uint64_t seed, const std::function<void()>& after_search = {}) {
  using Move = typename G::Move;
  const std::vector<Index>& budgets = options.budgets;
  const Index searches = options.searches_per_model();
  require(!models.empty() && searches > 0 && !budgets.empty() && std::ranges::is_sorted(budgets),
          "a study needs a model, a search, and budgets in rising order");
  Study<Move> study;
  for (const Move move : game.moves()) study.moves.push_back({move});
  const auto place = [&](Move move) { return &study.of(move) - study.moves.data(); };

  using Counts = std::vector<std::vector<Index>>;
  std::vector<Counts> counts(budgets.size(), Counts(models.size(), std::vector<Index>(study.moves.size())));
  for (std::size_t model = 0; model < models.size(); ++model) {
    for (Index number = 0; number < searches; ++number) {
      Puct tree(game, *models[model], options.search, hash(seed, model, number));
      for (std::size_t i = 0; i < budgets.size(); ++i) {
        tree.run(budgets[i]);
        ++counts[i][model][place(tree.best().move)];
      }
      for (const Node<Move>& branch : tree.branches()) study.moves[place(branch.move)].add(branch);
      for (const auto& [move, probability] : tree.start().policy)
        study.moves[place(move)].prior += probability / static_cast<double>(std::ssize(models) * searches);
      study.ran_out_of_memory = study.ran_out_of_memory || tree.is_full();
      if (after_search) after_search();
    }
  }
  for (const Counts& choices : counts) detail::add_choices(study, choices, searches);

  std::ranges::stable_sort(study.moves, std::greater(), [](const MoveStudy<Move>& entry) {
    return std::tuple(entry.inevitability.back().share, entry.proven ? *entry.value : 0, entry.visits,
                      entry.prior);
  });
  const MoveStudy<Move>& best = study.moves[0];
  study.surprising = best.prior < options.unlikely &&
                     best.value > std::ranges::max_element(study.moves, {}, &MoveStudy<Move>::prior)->value;
  return study;
}

}  // namespace maniera::search
