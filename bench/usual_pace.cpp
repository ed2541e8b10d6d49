// Fits the pace that a model has until its player's clocks say otherwise, and prints the numbers of
// maia/usual_pace.hpp.
#include <iostream>

#include "maniera/backend/cpu.hpp"
#include "maniera/io/many_players.hpp"
#include "maniera/io/model_file.hpp"
#include "maniera/maia/fit_pace.hpp"

using namespace maniera;

int main(int argc, char** argv) try {
  require(argc == 3, "usage: usual_pace MODEL FOLDER_OF_PLAYERS");
  Cpu device(0);
  const Maia model(device, io::load_weights(argv[1]));
  std::vector<TimedMove> moves;
  io::players_in(argv[2]).run("", 1, [&](const chess::Player& player, const OnNote&) {
    // So many of each speed, or bullet would drown the rest.
    for (const std::string_view speed : speeds) {
      std::vector<chess::PlayedGame> games = player.games;
      std::erase_if(games, [&](const chess::Game& game) { return speed_of(game.time_control) != speed; });
      const std::vector<TimedMove> more = timed_moves(model, games, speed == "bullet" ? 5 : 20);
      moves.insert(moves.end(), more.begin(), more.end());
    }
    return io::PlayerOutcome();
  });
  const Pace pace = fit_pace(moves, {});
  Metadata numbers;
  pace.write_to(numbers);
  std::cout << moves.size() << " moves, correlation " << pace_correlation(pace, moves) << '\n';
  for (const auto& [name, list] : numbers) std::cout << name << ' ' << list << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
