// Prints what the library makes of Go, for tests/cli/test_go_rules.py to set beside its oracles.
//
// usage: go_tool games|positions < SGF, or go_tool handicaps
#include <iostream>

#include "maniera/go/planes.hpp"
#include "maniera/io/sgf.hpp"

namespace {

using namespace maniera;

/// A digit for each cell.
template <class Digit>
void print_cells(const go::Board& board, Digit digit) {
  for (Index cell = 0; cell < board.cells(); ++cell) std::cout << static_cast<int>(digit(cell));
  std::cout << '\t';
}

void print_stones(const go::Board& board) {
  print_cells(board, [&](Index cell) { return board.at(board.point_of(cell)); });
}

void print_position(const go::Position& position) {
  const go::Board& board = position.board();
  print_stones(board);
  print_cells(board, [&](Index cell) { return position.is_legal(board.point_of(cell)); });
  std::cout << position.black_lead() << '\t';
  for (const go::Features features : {go::Features::alphago, go::Features::clark}) {
    go::Planes planes;
    go::append_planes(planes, position, features);
    for (Index plane = 0; plane < go::plane_count(features); ++plane) {
      const std::uint64_t* set = &planes.sets[plane * ceil_div(board.cells(), 64)];
      print_cells(board, [&](Index cell) { return (set[cell / 64] >> (cell % 64)) & 1; });
    }
  }
  std::cout << '\n';
}

void print_game(const io::SgfRecord& record) {
  const go::Game& game = record.game;
  const go::Position last = game.before(game.plies());
  print_stones(last.board());
  std::cout << game.plies() << '\t' << static_cast<int>(last.board().turn()) << '\t' << game.komi << '\t'
            << game.players[0] << '\t' << game.players[1] << '\t' << game.date << '\t'
            << static_cast<int>(game.result) << '\t' << record.problem << '\n';
}

void print_handicaps() {
  for (int size = go::smallest_size; size <= go::largest_size; ++size) {
    for (int stones = 2; stones <= (size % 2 == 0 ? 4 : 9); ++stones) {
      std::cout << size;
      for (const go::Point point : go::handicap_points(size, stones))
        std::cout << '\t' << go::name_of(point, size);
      std::cout << '\n';
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  std::ios::sync_with_stdio(false);
  const std::string_view job = argc > 1 ? argv[1] : "";
  if (job == "handicaps") return print_handicaps(), 0;
  io::InputFile input("-");
  for (io::SgfReader reader(input); const std::optional<io::SgfRecord> record = reader.next();) {
    if (job == "games") {
      print_game(*record);
    } else {
      record->game.replay(record->game.plies(),
                          [](const go::Position& position, Index) { print_position(position); });
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
