// The whole job of `maniera finetune` in one call: the choice of a base, checkpoints, the test, the saved
// model.
#include <chrono>
#include <iostream>

#include "maniera/backend/cpu.hpp"
#include "maniera/maia/finetune_player.hpp"

using namespace maniera;

int main(int argc, char** argv) try {
  require(argc >= 5, "usage: 12_finetune_job GAMES PLAYER BASE OUT.safetensors [MOST_SECONDS]");
  const std::optional<int> seconds = argc > 5 ? parse_number<int>(argv[5]) : 3600;
  require(seconds.has_value(), "MOST_SECONDS must be a whole number");
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(*seconds);

  const auto stop_in_time = [&](const Progress& now) {
    if (now.stage == "training" && std::chrono::steady_clock::now() > deadline) now.cancel();
  };
  const auto show = [](const std::string& note) { std::cerr << note << '\n'; };

  Cpu cpu(0);  // All cores.
  const FinetuneOptions options{.base = argv[3], .run = {.resume = true}};
  const FinetuneReport report = finetune_player(cpu, {.paths = {argv[1]}, .aliases = {argv[2]}}, argv[4],
                                                options, {.progress = stop_in_time, .note = show});

  std::cout << "accuracy " << total(report.before.from_min_ply).accuracy() << ' '
            << total(report.after.from_min_ply).accuracy() << '\n';
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return error.kind == ErrorKind::cancelled ? 2 : 1;
}
