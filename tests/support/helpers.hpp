#pragma once

#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "maniera/check/compare.hpp"
#include "maniera/chess/game.hpp"
#include "maniera/chess/notation.hpp"
#include "maniera/chess/simulate.hpp"
#include "maniera/core/system.hpp"
#include "support/catch.hpp"

using namespace maniera;

using check::mismatch;
using chess::simulated_game, chess::simulated_games, chess::simulated_players;

inline chess::Game game_of(std::string_view moves) {
  chess::Game game;
  chess::Board board;
  for (const std::string_view text : split(moves)) {
    const chess::ParsedMove parsed = chess::parse_move(board, text);
    require(parsed.problem == nullptr, "a test has the bad move ", text);
    game.moves.push_back(parsed.move);
    board.play(parsed.move);
  }
  return game;
}

class TemporaryFolder {
 public:
  TemporaryFolder() { create_directories(path); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    remove_all(path, ignored);
  }

  [[nodiscard]] std::filesystem::path write(const std::string& name, std::string_view bytes) const {
    std::ofstream(path / name, std::ios::binary) << bytes;
    return path / name;
  }

  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / concat("maniera-test-", system::process_id());
};

inline std::string contents(const std::filesystem::path& file) {
  return concat(std::ifstream(file, std::ios::binary).rdbuf());
}
