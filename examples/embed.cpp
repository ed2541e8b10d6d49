// The five likeliest first moves of a Maia. It needs the standard library alone:
//   g++ -std=c++20 -O2 -fno-exceptions -fno-rtti -pthread -Iinclude examples/embed.cpp
#include <cstdio>
#include <cstdlib>

#include "maniera/backend/cpu.hpp"
#include "maniera/chess/notation.hpp"
#include "maniera/io/safetensors.hpp"
#include "maniera/maia/predict.hpp"

int main(int argc, char** argv) {
  maniera::error_handler = [](const std::string& message) {
    std::fprintf(stderr, "%s\n", message.c_str());
    std::exit(1);
  };
  maniera::require(argc == 2, "usage: embed MODEL.safetensors");

  maniera::InferenceCpu cpu;
  const maniera::Maia model(cpu, maniera::io::load_safetensors(argv[1]));
  const maniera::Prediction prediction = predict(model, maniera::chess::History());
  for (const maniera::MoveProbability& entry : std::span(prediction.policy).first(5)) {
    std::printf("%s %.3f\n", to_uci(entry.move).c_str(), entry.probability());
  }
}
