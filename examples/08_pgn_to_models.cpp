// The two main jobs in a few lines each: from PGN to a personal Maia, and to a style vector.
#include <iostream>

#include "maniera/backend/cpu.hpp"
#include "maniera/io/model_file.hpp"
#include "maniera/io/player_games.hpp"
#include "maniera/maia/tune_on_games.hpp"
#include "maniera/style/style_vector.hpp"

using namespace maniera;

int main(int argc, char** argv) try {
  require(argc == 6, "usage: 08_pgn_to_models GAMES PLAYER BASE ENCODER OUT.safetensors");
  const io::Path pgn = argv[1], base = argv[3], encoder_file = argv[4], out = argv[5];
  const std::string player = argv[2];
  io::check_output(out, std::array{pgn, base, encoder_file});

  Cpu cpu(0);  // All cores.
  io::ReadReport skipped;
  const auto games = io::read_player(std::array{pgn}, player, skipped);

  const TunedModel tuned = tune_on_games(cpu, io::load_weights(base), games);
  io::save_safetensors(out, tuned.weights);

  const StyleEncoder encoder(cpu, io::load_safetensors(encoder_file));
  const std::vector<float> style = style_vector(encoder, games);

  std::cout << "accuracy " << tuned.base.accuracy() << ' ' << tuned.personal.accuracy() << "\nstyle";
  for (const float value : style) std::cout << ' ' << value;
  std::cout << '\n';
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
