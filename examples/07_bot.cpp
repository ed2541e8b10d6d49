// A bot: a model loaded once, from memory, plays a game on each of three threads.
#include <fstream>
#include <future>
#include <iostream>

#include "maniera/backend/cpu.hpp"
#include "maniera/io/safetensors.hpp"
#include "maniera/maia/game_session.hpp"

using namespace maniera;

std::string one_game(const Maia<InferenceCpu>& model, std::uint64_t seed) {
  InferenceCpu own;
  GameSession game(model, own, {.temperature = 1, .seed = seed});
  game.play("d4");
  game.undo();
  game.play("e2e4");
  while (game.moves().size() < 40 && game.ending() == chess::Ending::none) game.play(game.choose());

  std::string line;
  for (const chess::Move move : game.moves()) line += chess::to_uci(move) + ' ';
  return line;
}

int main(int argc, char** argv) try {
  require(argc == 2, "usage: 07_bot MODEL.safetensors");
  const std::ifstream file(argv[1], std::ios::binary);
  require(file.is_open(), "cannot open ", argv[1]);
  // These could as well be compiled into the program.
  const std::string bytes = concat(file.rdbuf());

  InferenceCpu cpu;
  const Maia model(cpu, io::parse_safetensors(bytes, "the bot's model"));

  const auto start = [&](std::uint64_t seed) {
    return std::async(std::launch::async, one_game, std::cref(model), seed);
  };
  std::array games{start(1), start(2), start(1)};
  for (std::future<std::string>& game : games) std::cout << game.get() << '\n';
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
