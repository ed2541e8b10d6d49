// The whole job of making a shared base from a folder of players. It needs the CMake target
// maniera::download.
#pragma once

#include <string>
#include <vector>

#include "maniera/io/many_players.hpp"
#include "maniera/maia/finetune_player.hpp"
#include "maniera/maia/pool.hpp"

namespace maniera {

struct PoolJob : PoolOptions {
  /// As Bases takes it.
  std::string base{};
  /// Of each player's games, at most so many of the latest are used.
  Index most_games = 400;
  bool keeps_teacher = true;
  RunSettings run{};
};

struct PoolReport {
  io::Path base;
  Index players = 0, games = 0, steps = 0, resumed_steps = 0;
};

/// Saves the shared base as `out`. Ranks that have joined the device share each step, so each reads all the
/// players.
template <Backend B, TunablePolicy Model = Maia<B>>
PoolReport pool_players(B& device, io::ManyPlayers sources, const io::Path& out, const PoolJob& job = {},
                        Supervision supervision = {}) {
  precondition(job.most_games > 0, Setting{"max_games"}, " must be positive");
  Ranks& ranks = ranks_of(device);
  Bases bases = detail::checked_bases<Model>(device, job.base, supervision.note);
  check_run_files(out, job.run, bases.named(), ranks, io::check_output_spares_games);
  const io::OutputLock lock(out, ranks);

  PoolReport report;
  std::vector<chess::Player> players;
  std::uint64_t data = 0;
  sources.ranks = &Ranks::alone();
  sources.stops_at_failure = true;
  sources.run("reading", 1, [&](chess::Player&& player, const OnNote&) -> io::PlayerOutcome {
    std::erase_if(player.games, [](const chess::PlayedGame& game) { return game.own_moves() == 0; });
    if (player.games.size() < 10)
      return {io::PlayerOutcome::left_out, concat(in_quotes(player.name), " has fewer than 10 games")};
    sort_by_date(player.games);
    player.games.erase(player.games.begin(),
                       player.games.end() - std::min(job.most_games, std::ssize(player.games)));
    player.games.shrink_to_fit();
    report.games += std::ssize(player.games);
    data = digest(player.games, data);
    players.push_back(std::move(player));
    return {};
  });
  require(players.size() >= 2, "a shared base needs at least two players with 10 games each, and there ",
          players.size() == 1 ? "is one" : "are none");

  std::vector<chess::PlayedGame> sample;
  for (Index i = 0; i < 150; ++i) {
    const std::vector<chess::PlayedGame>& games =
        players[shuffled_index(i % std::ssize(players), std::ssize(players), 0)].games;
    if (i / std::ssize(players) < std::ssize(games)) sample.push_back(games[i / std::ssize(players)]);
  }
  const std::vector<io::Path> candidates = bases.for_player(sample, ranks, supervision.note);
  const FinetuneRecipe recipe = job.recipe_for(players);
  Metadata identity = job.run.described_as.value_or(
      Metadata{{"settings", concat(job.directions, ' ', job.seed, ' ', recipe.steps, ' ', recipe.batch_size,
                                   ' ', job.overrides.rate.value_or(0))}});
  identity["the data"] = concat(count_of(report.games, "game"), ' ', short_digest(data));
  identity["the base"] =
      concat(count_of(std::ssize(candidates), "model"), ' ', short_digest(bases.digest(candidates)));
  Checkpoints checkpoints = open_checkpoints(device, out, identity, job.run, supervision.note);
  supervision.checkpoints = &checkpoints;

  report.base = choose_base<B, Model>(device, candidates, sample, supervision.progress);
  const Weights base = load_base(report.base);
  tell(supervision.note, "pooling ", count_of(std::ssize(players), "player"), " on ",
       io::display(report.base.filename()), ": ", count_of(recipe.steps, "step"), " of ", recipe.batch_size,
       " positions");
  Weights shared = pool<B, Model>(device, base, players, job, supervision);
  if (HasPersona<Model> && job.keeps_teacher) {
    shared.add(base.has_part(persona::teacher)
                   ? base.part(persona::teacher)
                   : choose_teacher<B, Model>(device, report.base,
                                              bases.teachers_beside(candidates, ranks, supervision.note),
                                              sample, supervision.progress),
               persona::teacher);
  }
  if (ranks.is_first()) io::save_safetensors(out, shared);
  checkpoints.remove();
  report.players = std::ssize(players);
  report.steps = recipe.steps;
  report.resumed_steps = checkpoints.resumed_steps();
  return report;
}

}  // namespace maniera
