// For bench/bindings.py: answers each line with the seconds that a Predictor takes for some positions.
// usage: predict_rate MODEL POSITIONS THREADS, with a FEN, a tab and moves on each line of POSITIONS.
#include <chrono>
#include <fstream>
#include <iostream>

#include "maniera/backend/cpu.hpp"
#include "maniera/chess/line.hpp"
#include "maniera/io/model_file.hpp"
#include "maniera/maia/predict.hpp"

using namespace maniera;

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  Cpu cpu(std::stoi(argv[3]));
  const Maia model(cpu, io::load_weights(argv[1]));
  std::vector<chess::History> histories;
  std::ifstream file(argv[2]);
  for (std::string fen, moves; std::getline(file, fen, '\t') && std::getline(file, moves);)
    histories.push_back(chess::history_of_line(fen, moves));
  Predictor predictor(model);
  for (std::string line; std::getline(std::cin, line);) {
    const auto start = std::chrono::steady_clock::now();
    for (const chess::History& history : histories) {
      predictor.add(history);
      if (predictor.is_full()) predictor.answer();
    }
    predictor.answer();
    std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << '\n'
              << std::flush;
  }
}
