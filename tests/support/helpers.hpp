#pragma once

#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "maniera/chess/game.hpp"
#include "maniera/chess/notation.hpp"
#include "maniera/core/random.hpp"
#include "maniera/core/system.hpp"
#include "support/catch.hpp"

using namespace maniera;

template <class T>
std::vector<T> normal_values(Index count, std::uint64_t seed) {
  Random random(seed);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<float>(random.normal());
  return values;
}

/// The largest difference, relative to 1 + the largest expected value. Infinite for a NaN or another length.
template <class Actual, class Expected>
double mismatch(const Actual& actual, const Expected& expected) {
  if (actual.size() != expected.size()) return HUGE_VAL;
  double difference = 0;
  double scale = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double error = std::abs(static_cast<double>(actual[i]) - expected[i]);
    if (std::isnan(error)) return HUGE_VAL;
    difference = std::max(difference, error);
    scale = std::max<double>(scale, std::abs(expected[i]));
  }
  return difference / (1 + scale);
}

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

/// Random legal moves, except that `side` prefers by a fixed ranking of moves that depends on `habit`.
inline chess::PlayedGame simulated_game(std::uint64_t seed, Index plies, std::uint64_t habit = 0) {
  Random random(seed, habit);
  chess::PlayedGame game;
  game.side = seed % 2 == 0 ? chess::white : chess::black;
  game.result = static_cast<chess::Result>(random.below(4));
  chess::Board board;
  for (chess::MoveList moves = legal_moves(board); game.plies() < plies && !moves.empty();
       moves = legal_moves(board)) {
    chess::Move chosen = moves[random.below(moves.size())];
    const auto liking = [&](chess::Move move) {
      return hash(habit, chess::square_seen_by(board.turn, move.to()));
    };
    for (const chess::Move move : moves) {
      if (habit != 0 && board.turn == game.side && liking(move) > liking(chosen)) chosen = move;
    }
    game.moves.push_back(chosen);
    board.play(chosen);
  }
  return game;
}

inline std::vector<chess::PlayedGame> simulated_games(Index count, Index plies, std::uint64_t habit,
                                                      Index first = 0) {
  std::vector<chess::PlayedGame> games;
  games.reserve(count);
  for (Index i = first; i < first + count; ++i) games.push_back(simulated_game(i, plies, habit));
  return games;
}

inline std::vector<chess::Player> simulated_players(Index count, Index games, Index plies) {
  std::vector<chess::Player> players;
  players.reserve(count);
  for (Index i = 1; i <= count; ++i) players.push_back({concat("sim-", i), simulated_games(games, plies, i)});
  return players;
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
