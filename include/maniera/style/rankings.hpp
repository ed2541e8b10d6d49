// Identification without the encoder: by personal models, and by the paper's baseline of centipawn loss.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "maniera/io/many_players.hpp"
#include "maniera/maia/model_files.hpp"
#include "maniera/maia/provenance.hpp"
#include "maniera/quality/engine.hpp"
#include "maniera/quality/loss_histogram.hpp"
#include "maniera/style/screen.hpp"

namespace maniera::style {

struct RankingOptions {
  /// At most this many of a player's games are sampled.
  Index max_games = default_max_games;
  std::uint64_t seed = 0;
  /// Names of the player, who is then not ranked under those or, known by their games, under any other.
  std::vector<std::string> left_out{};
  /// Judges the moves that have no evaluation in their games.
  io::EngineClient* engine = nullptr;

  /// The rest is for the ranking by models: moves are scored from this ply on.
  Index min_ply = 0;
  bool only_blunders = false;
  /// By top-1 matches, as published, in place of the log-likelihood.
  bool by_matches = false;
  /// Of the adapters among the models, as load_model() takes it.
  io::Path base{};
};

namespace detail {

/// If they are to be `judged` and there is no engine, only those with evaluations.
inline std::vector<chess::PlayedGame> sample_of(const chess::Player& player, const RankingOptions& options,
                                                bool judged) {
  const auto wanted = [&](const chess::Game& game) {
    return !judged || options.engine != nullptr || !game.evaluations.empty();
  };
  std::vector<chess::PlayedGame> sample;
  for (const chess::PlayedGame* game : usable_games(player.games, 0, options.max_games, options.seed, wanted))
    sample.push_back(*game);
  return sample;
}

inline std::string lacks_evaluations(const std::string& name) {
  return concat("no move of ", in_quotes(name), " has [%eval] comments around it; add ",
                Setting{"engine", "an engine such as"}, " stockfish");
}

/// Drops the models that are left out or that adapters are made from, and the games that any other was
/// trained on.
inline void make_fair(std::vector<io::Path>& models, chess::Player& player, const RankingOptions& options,
                      const OnNote& note) {
  Screen screen(player, options.left_out);
  std::vector<chess::PlayedGame> unseen = player.games;
  std::vector<io::Path> bases;
  std::erase_if(models, [&](const io::Path& file) {
    const auto [model, needed] = open_model(file, options.base);
    bases.insert(bases.end(), needed.begin(), needed.end());
    if (model.has_part(adapter::pool)) return true;
    const GameSet trained(model);
    if (screen.leaves_out(io::player_of_model(file), is_personal(model) ? trained.count(player.games) : 0,
                          trained.size()))
      return true;
    std::erase_if(unseen, [&](const chess::PlayedGame& game) { return trained.contains(game); });
    return false;
  });
  std::erase_if(models, [&](const io::Path& file) {
    return std::ranges::any_of(bases, [&](const io::Path& base) { return equivalent(file, base); });
  });
  screen.finish(note);
  const Index seen = std::ssize(player.games) - std::ssize(unseen);
  if (unseen.empty())
    return tell(note, "warning: a model was trained on each of these games, so the ranking is not fair");
  if (seen > 0) tell(note, "left out ", count_of(seen, "game"), " that a model was trained on");
  player.games = std::move(unseen);
}

}  // namespace detail

struct ModelRanking {
  struct Entry {
    /// From the model's file name.
    std::string name;
    MoveMatching matching;
    double score;
  };

  /// The best first.
  std::vector<Entry> entries;
  Index games;
};

/// Which of the personal models in `folder` predicts the player's moves best.
template <Backend B, LoadablePolicy Model = Maia<B>>
ModelRanking rank_by_models(B& device, const io::Path& folder, chess::Player player,
                            const RankingOptions& options = {}, const OnProgress& progress = {},
                            const OnNote& note = {}) {
  std::vector<io::Path> files = io::model_files(folder);
  detail::make_fair(files, player, options, note);
  require(!files.empty(), "no other models in ", io::display(folder));
  std::vector<chess::PlayedGame> sample = detail::sample_of(player, options, options.only_blunders);
  require(!options.only_blunders || !sample.empty(), detail::lacks_evaluations(player.name));
  if (options.engine != nullptr && options.only_blunders)
    quality::add_evaluations(*options.engine, sample, options.min_ply, progress);
  const std::vector<MovePlace> places = options.only_blunders ? quality::blunders(sample, options.min_ply)
                                                              : own_move_places(sample, options.min_ply);
  require(!options.only_blunders || !places.empty(), in_quotes(player.name), " made no blunder from ply ",
          options.min_ply, " on in ", count_of(std::ssize(sample), "game"), "; give more games");
  require(!places.empty(), "games too short: ", in_quotes(player.name), " made no move from ply ",
          options.min_ply, " on; lower ", Setting{"min_ply"});
  ModelRanking ranking{{}, std::ssize(sample)};
  for (Index done = 0; const io::Path& file : files) {
    report(progress, {"scoring", done++, std::ssize(files)});
    const MoveMatching matching = match_moves(Model(device, load_model(file, options.base)), sample, places);
    ranking.entries.push_back(
        {io::player_of_model(file), matching, options.by_matches ? matching.accuracy() : -matching.nll()});
  }
  report(progress, {"scoring", std::ssize(files), std::ssize(files)});
  std::ranges::stable_sort(ranking.entries, std::greater(), [](const ModelRanking::Entry& e) {
    return std::pair(e.score, e.matching.log_likelihood);
  });
  return ranking;
}

struct LossRanking {
  /// Distances and names, the nearest first.
  std::vector<std::pair<double, std::string>> entries;
  /// The player's moves that could be judged.
  Index moves;
};

/// Whose centipawn losses are distributed most like the player's.
inline LossRanking rank_by_centipawn_loss(const io::ManyPlayers& candidates, const chess::Player& unknown,
                                          const RankingOptions& options = {}) {
  precondition(candidates.ranks->size() == 1, "ranks cannot share a ranking by centipawn loss");
  const auto histogram_of = [&](const chess::Player& player, const OnProgress& progress) {
    std::vector<chess::PlayedGame> sample = detail::sample_of(player, options, true);
    if (options.engine != nullptr) quality::add_evaluations(*options.engine, sample, 0, progress);
    return quality::LossHistogram(sample);
  };
  const quality::LossHistogram query = histogram_of(unknown, candidates.listeners.progress);
  require(query.moves > 0, detail::lacks_evaluations(unknown.name));
  LossRanking ranking{{}, query.moves};
  Screen screen(unknown, options.left_out);
  screen(candidates)
      .run("comparing", 1, [&](const chess::Player& player, const OnNote&) -> io::PlayerOutcome {
        const quality::LossHistogram theirs = histogram_of(player, {});
        if (theirs.moves == 0) return {io::PlayerOutcome::left_out, detail::lacks_evaluations(player.name)};
        ranking.entries.emplace_back(query.distance(theirs), player.name);
        return {};
      });
  screen.finish(candidates.listeners.note);
  require(ranking.entries.size() >= 2,
          "identification needs at least 2 candidates with evaluations, and there are ",
          ranking.entries.size());
  std::ranges::sort(ranking.entries);
  return ranking;
}

}  // namespace maniera::style
