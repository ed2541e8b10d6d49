// Measures `identify --models` on a folder of players: tunes a Maia for each, then asks with held-out games.
// It scores each move once, where a loop over the command would score it for every query and ply.
#include <iomanip>
#include <iostream>

#include "maniera/backend/cpu.hpp"
#include "maniera/io/players.hpp"
#include "maniera/maia/choose_base.hpp"
#include "maniera/maia/finetune.hpp"

namespace {

using namespace maniera;

constexpr Index held_out_games = 100;
constexpr Index most_training_games = 800;
constexpr Index games_to_choose_a_base = 30;
constexpr std::array<Index, 3> min_plies{0, 10, 30};

/// By model, then by first ply, then by held-out game of one player.
using Scores = std::vector<std::array<std::array<MoveMatching, held_out_games>, min_plies.size()>>;

void print_table(const std::vector<Scores>& players) {
  constexpr Index draws = 200;
  std::cout
      << "Top-1 by matches / by likelihood\n| Games | All moves | Ply 10+ | Ply 30+ |\n|---|---|---|---|\n"
      << std::fixed << std::setprecision(2);
  for (const Index size : {10, 30, 100}) {
    std::cout << "| " << size;
    for (std::size_t from = 0; from < min_plies.size(); ++from) {
      double by_matches = 0;
      double by_likelihood = 0;
      for (Index trial = 0; trial < draws * std::ssize(players); ++trial) {
        const Index truth = trial / draws;
        std::vector<MoveMatching> sums(players.size());
        for (const Index game : Random(0, trial).choose(size, held_out_games)) {
          for (std::size_t model = 0; model < sums.size(); ++model)
            sums[model] += players[truth][model][from][game];
        }
        const auto matches_first = [](const MoveMatching& m) {
          return std::pair(m.matches, m.log_likelihood);
        };
        by_matches += std::ranges::max_element(sums, {}, matches_first) - sums.begin() == truth;
        by_likelihood +=
            std::ranges::max_element(sums, {}, &MoveMatching::log_likelihood) - sums.begin() == truth;
      }
      const auto trials = static_cast<double>(draws * std::ssize(players));
      std::cout << " | " << by_matches / trials << " / " << by_likelihood / trials;
    }
    std::cout << " |\n";
  }
}

}  // namespace

int main(int argc, char** argv) try {
  require(argc == 3, "usage: personal_identification PLAYERS_FOLDER MAIA_FOLDER");
  Cpu device(0);
  std::vector<std::vector<chess::PlayedGame>> held_out;
  std::vector<Weights> models;
  for (const io::PlayerSource& source : io::list_players(argv[1])) {
    io::ReadReport report;
    std::vector<chess::PlayedGame> games = io::read_player(source, report).games;
    require(std::ssize(games) >= held_out_games + games_to_choose_a_base, source.name, " has too few games");
    std::ranges::sort(games, {}, [](const chess::Game& game) { return split_position(game, 0); });
    held_out.emplace_back(games.begin(), games.begin() + held_out_games);
    const auto train = std::span(games).subspan(
        held_out_games, std::min(most_training_games, std::ssize(games) - held_out_games));
    Maia model(device, io::load_weights(choose_base(device, io::model_files(argv[2]),
                                                    train.first(games_to_choose_a_base))));
    finetune(model, train, FinetuneRecipe::one_pass(train), 0);
    models.push_back(model.to_weights());
    std::cerr << "tuned " << source.name << " on " << train.size() << " games\n";
  }

  std::vector<Scores> scores(models.size(), Scores(models.size()));
  for (std::size_t number = 0; number < models.size(); ++number) {
    const Maia model(device, models[number]);
    for (std::size_t player = 0; player < models.size(); ++player) {
      score_moves(model, held_out[player], 0, {}, [&](Index game, Index ply, const MoveMatching& move) {
        for (std::size_t from = 0; from < min_plies.size() && ply >= min_plies[from]; ++from)
          scores[player][number][from][game] += move;
      });
    }
  }
  print_table(scores);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
