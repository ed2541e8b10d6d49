// The default recipe's work before and after the network's training.
#pragma once

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "maniera/backend/in_fp32.hpp"
#include "maniera/maia/adapter_training.hpp"
#include "maniera/maia/fit_tilt.hpp"
#include "maniera/maia/learn_book.hpp"
#include "maniera/maia/tune_report.hpp"

namespace maniera::detail {

template <Backend B, TunablePolicy Model>
struct Learner {
  B& device;
  /// Whole, and its network alone.
  const Weights &base, &network;
  const Weights& teacher;
  const TuneOptions& options;
  AdapterChoice form;
  const Supervision& supervision;

  /// A rank must not be cancelled alone.
  [[nodiscard]] OnProgress own_progress() const {
    return ranks_of(device).size() == 1 ? supervision.progress : nullptr;
  }

  /// Where training starts: with a shared base, at the player's neighbours. Without games, it is the base.
  [[nodiscard]] Weights start(std::span<const chess::PlayedGame> games) const {
    Weights player;
    if (options.adds_persona() && directions_of(network) > 0)
      player.tensors[adapter::vector] =
          neighbours_vector<B, Model>(device, network, games, options.selection.seed);
    if (form.kind == AdapterChoice::low_rank) {
      const Index size = AdapterLayout(network).numbers(form.rank);
      player.tensors[adapter::own] = {{1, size}, std::vector<float>(size)};
    }
    if (player.tensors.empty()) return network;
    const Weights changed = apply_adapter(network, player);
    return form.is_demanded() ? changed : changed.without(adapter::all);
  }

  /// The trained network as its file will give it back, with or after its teacher.
  [[nodiscard]] Weights taught(Weights trained, std::span<const chess::PlayedGame> games) const {
    if (form.is_demanded()) {
      for (auto& [name, tensor] : trained.tensors) {
        if (name.starts_with(adapter::all))
          tensor = io::decode(io::encode(tensor, io::Precision::half), name);
      }
      trained.tensors = apply_adapter(network, trained).without(adapter::pool).tensors;
    }
    trained.add(teacher, persona::teacher);
    if (options.teacher != TuneOptions::Teacher::distil) return trained;
    return distil<B, Model>(device, trained, games, options.distilling, options.selection.seed, supervision);
  }

  /// A personal base's book goes on, with the games that it does not have yet.
  [[nodiscard]] chess::Book book(std::vector<chess::PlayedGame> games) const {
    const chess::Book earlier = chess::Book::of(base, persona::book_counts);
    const GameSet counted = earlier.entries().empty() ? GameSet() : GameSet(base);
    std::erase_if(games, [&](const chess::PlayedGame& game) { return counted.contains(game); });
    return learn_book(oldest_first(std::move(games)), form.is_demanded() ? 1000 : 20'000, earlier);
  }

  /// Adds the search, the book and the pace to a taught network, and tests the whole.
  void complete(Weights& personal, const Split& split, const TestSet& test_set, TuneReport& report) const {
    const InFp32 exact(device);
    if (const int depth = options.search_depth.value_or(SearchTilt::of(base).depth); depth > 0) {
      const std::span games =
          std::span(split.validation).first(std::min<std::size_t>(split.validation.size(), 100));
      report.tilt = fit_tilt(Model(device, personal), games, depth, options.min_ply, own_progress());
      report.tilt.write_to(personal.metadata);
    }
    const chess::Book counts = book(split.train);
    std::tie(report.without_book, report.after) =
        test_set.without_and_with(counts, Model(device, personal), supervision.progress);
    report.network_alone = personal.has_part(persona::all)
                               ? test_set(Model(device, personal.without(persona::all)), supervision.progress)
                               : report.without_book;
    personal.metadata[persona::book_counts] = counts.text();
    personal.metadata[persona::book_habits] =
        learn_habits(oldest_first(split.all()), chess::Book::of(base, persona::book_habits)).text();

    // The trained network knows these games' moves, and would seem surer than it is in new ones.
    const std::vector<TimedMove> timed =
        timed_moves(Model(device, network), split.train, 200, own_progress());
    if (!timed.empty() || base.has_part(persona::pace))
      fit_pace(timed, Pace::of(base)).write_to(personal.metadata);
    if (!timed.empty())
      report.pace = test_pace(Pace::of(personal), timed,
                              timed_moves(Model(device, personal), split.test, 100, own_progress()));
  }
};

}  // namespace maniera::detail
