// Measures the default recipe beside the one-pass recipe, and prints a JSON line for each player and size.
// personal_gains.py makes the tables of docs/finetuning.md from them.
#include <iostream>

#include "maniera/backend/cpu.hpp"
#include "maniera/io/players.hpp"
#include "maniera/maia/choose_base.hpp"
#include "maniera/maia/personalise.hpp"
#include "maniera/maia/selection.hpp"

namespace {

using namespace maniera;
using Games = std::span<const chess::PlayedGame>;

/// A tenth of a few hundred games would be too noisy, so every player has the same number.
constexpr Index test_games = 200;

/// By accuracy, which is what the gain is in. A base has seen none of the games, so training games can judge
/// it.
Weights best_base(Cpu& device, const io::Path& folder, Games games, std::string& name) {
  Index most = -1;
  Weights best;
  for (const io::Path& file : io::model_files(folder)) {
    const Weights weights = io::load_weights(file);
    const Index matches =
        total(evaluate_games(Maia(device, weights), games.last(std::min<std::size_t>(games.size(), 200))))
            .matches;
    if (matches > most)
      std::tie(most, best, name) = std::tuple(matches, weights, io::model_name(file).value_or(""));
  }
  return best;
}

std::string json_of(const std::vector<MoveMatching>& before, const std::vector<MoveMatching>& after) {
  const Gain g = gain_over_games(before, after);
  return concat('[', g.accuracy.value, ',', g.accuracy.low, ',', g.accuracy.high, ',', g.nll.value, ',',
                g.nll.low, ',', g.nll.high, ']');
}

/// `rest` ends with the validation games, and the training games come before them.
void measure(Cpu& device, const std::string& label, const Weights& base, Games rest, Games test, Index size,
             bool with_one_pass) {
  const Index validation = std::min(size / 8, std::ssize(rest) - size);
  const Games train = rest.last(size + validation).first(size);
  const TestSet judge(test, train, default_min_ply);
  const TestScores before = judge(Maia(device, base));
  Personal personal;
  const double seconds = Cpu::seconds([&] {
    personal = personalise(device, base, train, rest.last(validation), FinetuneRecipe::blended(train), 0);
  });
  const TestScores after = judge(Maia(device, personal.weights));
  std::cout << '{' << label << R"(,"games":)" << size << R"(,"seconds":)" << seconds << R"(,"blend":)"
            << personal.blend << R"(,"base_accuracy":)" << total(before.from_min_ply).accuracy()
            << R"(,"default":)" << json_of(before.from_min_ply, after.from_min_ply) << R"(,"with_openings":)"
            << json_of(before.with_openings, after.with_openings) << R"(,"unseen":)"
            << json_of(before.unseen, after.unseen);
  if (with_one_pass) {
    Maia model(device, base);
    finetune(model, train, FinetuneRecipe::one_pass(train), 0);
    std::cout << R"(,"one_pass":)" << json_of(before.from_min_ply, judge(model).from_min_ply);
  }
  std::cout << "}\n" << std::flush;
}

}  // namespace

int main(int argc, char** argv) try {
  require(argc >= 5, "usage: personal_gains MAIA_FOLDER GAMES_FILE random|future SIZE...");
  Cpu device(0);
  const std::string player = io::stem_if(argv[2], {".pgn"}).value_or("");
  const bool future = std::string_view(argv[3]) == "future";
  io::ReadReport report;
  std::vector<chess::PlayedGame> games = io::read_player({player, {argv[2]}}, report).games;
  require(std::ssize(games) > test_games, player, " has too few games");
  std::ranges::stable_sort(
      games, {}, [&](const chess::Game& game) { return future ? game.date : -split_position(game, 0); });
  const Games rest = Games(games).first(games.size() - test_games);
  std::string base_name;
  const Weights base = best_base(device, argv[1], rest, base_name);
  const std::string label =
      concat(R"("player":)", io::detail::json_string(player), R"(,"split":")", future ? "future" : "random",
             R"(","base":)", io::detail::json_string(base_name));
  for (const char* word : std::span(argv + 4, argv + argc)) {
    const Index size = parse_number<Index>(word).value_or(0);
    require(size >= 8, in_quotes(word), " is not a number of games");
    if (size + size / 16 <= std::ssize(rest))
      measure(device, label, base, rest, Games(games).last(test_games), size, !future);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
