// An evaluation function learned from moves alone: train it, judge it, and search with it.
// The loss that makes it work is in maniera/deep_pink/training.hpp.
#include <iostream>

#include "maniera/backend/cpu.hpp"
#include "maniera/chess/line.hpp"
#include "maniera/chess/match.hpp"
#include "maniera/deep_pink/scorer.hpp"
#include "maniera/deep_pink/training.hpp"
#include "maniera/io/games.hpp"
#include "maniera/io/safetensors.hpp"
#include "maniera/maia/dataset.hpp"
#include "maniera/search/alpha_beta.hpp"

namespace {

using namespace maniera;
using Scorer = search::DeepPinkScorer<Cpu>;

constexpr std::string_view usage = R"(usage:
  deep_pink train MODEL GAMES [STEPS]   writes MODEL, and ranks the moves of the validation games
  deep_pink test MODEL GAMES            ranks the moves of the test games
  deep_pink match MODEL GAMES [PAIRS]   depth 3 against depth 1, from the test games' openings
  deep_pink predict MODEL FEN [DEPTH]   move probabilities, and the choice of alpha-beta
)";

struct Games {
  std::vector<chess::Game> train, validation, test;

  explicit Games(const io::Path& path) {
    io::ReadReport report;
    io::read_games(std::span(&path, 1), report, [&](chess::Game&& game) {
      const double place = split_position(game, 0);
      (place < 0.1 ? test : (place < 0.2 ? validation : train)).push_back(std::move(game));
    });
    require(!train.empty() && !validation.empty() && !test.empty(), io::display(path), " has ", report.games,
            " usable games, too few to hold some out");
  }
};

void print_ranking(const DeepPink<Cpu>& model, std::span<const chess::Game> games) {
  Scorer scorer(model);
  const auto [matching, above_random] = search::rank_played_moves(scorer, games);
  std::cout << matching.positions << " positions: above a random move " << 100 * above_random << "%, top-1 "
            << 100 * matching.accuracy() << "%, nll " << matching.nll() << '\n';
}

void train(Cpu& device, const io::Path& out, const io::Path& input, Index steps) {
  io::check_output_spares_games(out, std::span(&input, 1));
  const Games games(input);
  DeepPink model(device, 128, 0);
  search::train_deep_pink(model, games.train, {.steps = steps}, 0, [](const Progress& progress) {
    if (progress.done % 500 == 0)
      std::cerr << "step " << progress.done << ", loss " << *progress.loss << '\n';
  });
  io::save_safetensors(out, model.to_weights());
  print_ranking(model, games.validation);
}

void match(const DeepPink<Cpu>& model, const Games& games, Index pairs) {
  Scorer scorer(model);
  const auto at_depth = [&](int depth) {
    return [&scorer, depth](search::Chess& game) { return search::alpha_beta(game, scorer, depth).move; };
  };
  const auto score =
      search::play_match(search::distinct_openings(games.test, pairs), at_depth(3), at_depth(1));
  std::cout << "depth 3 against depth 1: " << score.text() << '\n';
}

void predict_move(const DeepPink<Cpu>& model, std::string_view fen, int depth) {
  search::Chess game{chess::history_of_line(fen, "")};
  const chess::Board board = game.history.board();
  Scorer scorer(model);
  const auto best = search::alpha_beta(game, scorer, depth);
  for (const MoveProbability& entry : scorer.predict(board))
    std::cout << chess::to_san(board, entry.move) << ' ' << entry.probability() << '\n';
  std::cout << "depth " << depth << ": " << chess::to_san(board, best.move) << ", score " << best.score
            << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  system::reserve_standard_files();
  const std::string_view command = argc == 4 || argc == 5 ? argv[1] : "";
  const auto count_or = [&](Index usual) {
    return argc == 5 ? parse_number<int>(argv[4]).value_or(0) : usual;
  };
  const bool takes_count = command == "train" || command == "match" || command == "predict";
  if (takes_count ? count_or(1) < 1 : command != "test" || argc == 5) {
    std::cerr << usage;
    return 2;
  }
  Cpu device(1);  // The batches are too small to share out.
  if (command == "train") {
    train(device, argv[2], argv[3], count_or(search::DeepPinkRecipe{}.steps));
    return 0;
  }
  const DeepPink model(device, io::load_safetensors(argv[2]));
  if (command == "test") print_ranking(model, Games(argv[3]).test);
  if (command == "match") match(model, Games(argv[3]), count_or(50));
  if (command == "predict") predict_move(model, argv[3], static_cast<int>(count_or(3)));
} catch (const std::exception& error) {
  std::cerr << "deep_pink: " << error.what() << '\n';
  return 1;
}
