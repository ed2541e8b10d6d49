// The two main jobs in a few lines each: from PGN to a personal Maia, and to a style vector.
#include <iostream>

#include "maniera/backend/cpu.hpp"
#include "maniera/maia/finetune_player.hpp"
#include "maniera/style/style_vector.hpp"

using namespace maniera;

int main(int argc, char** argv) try {
  require(argc == 6, "usage: 08_pgn_to_models GAMES PLAYER BASE ENCODER OUT.safetensors");
  const io::PlayerFiles files{.paths = {argv[1]}, .aliases = {argv[2]}};
  const std::string base = argv[3], encoder_file = argv[4], out = argv[5];
  io::check_output(out, std::array<io::Path, 1>{encoder_file});
  const auto show = [](const std::string& note) { std::cerr << note << '\n'; };

  Cpu cpu(0);  // All cores.
  const FinetuneOptions options{.base = base, .run = {.resume = true}};
  const FinetuneReport report = finetune_player(cpu, files, out, options, {.note = show});

  const StyleEncoder encoder(cpu, io::load_safetensors(encoder_file));
  const std::vector<float> style = style_vector(encoder, files.read({}).games);

  std::cout << "accuracy " << total(report.before.from_min_ply).accuracy() << ' '
            << total(report.after.from_min_ply).accuracy() << "\nstyle";
  for (const float value : style) std::cout << ' ' << value;
  std::cout << '\n';
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
