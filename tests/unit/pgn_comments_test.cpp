#include <cmath>
#include <string>
#include <vector>

#include "maniera/io/pgn.hpp"
#include "support/catch.hpp"

namespace {

using namespace maniera;

/// Each game as "clocks | evaluations".
std::vector<std::string> annotations_of(std::string_view pgn) {
  io::MemoryStream text(pgn, "text");
  io::PgnReader reader(text);
  std::vector<std::string> games;
  while (const auto record = reader.next()) {
    std::string& line = games.emplace_back();
    for (const float clock : record->game.clocks) line += std::isnan(clock) ? "- " : concat(clock, ' ');
    line += '|';
    for (const float pawns : record->game.evaluations) line += std::isnan(pawns) ? " -" : concat(' ', pawns);
  }
  return games;
}

}  // namespace

TEST_CASE("clocks and evaluations come from main-line comments") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"1. e4 {fine} e5 *", "|"},
      {"1. e4 {[%eval 0.3] [%clk 1:02:03]} 1... e5 {[%clk\n0:00:04.5]} 2. Nf3 *", "3723 4.5 - | 0.3 - -"},
      {"{[%eval 9]} 1. e4 e5 $2 {a} {[%eval +1.5,20]} (1... c5 {[%eval 7]}) *", "| - 1.5"},
      {"1. e4 {[%eval -3,18]} e5 {[%eval 2]} *", "| -0.03 2"},
      {"1. f3 {[%eval #3]} e5 {[%eval #-2]} 2. g4 Qh4# {[%eval #0]}", "| 1000 -1000 - -1000"},
      {"1. f3 {[%eval +M1]} e5 {[%eval -M2]} 2. g4 {[%eval M-1]} a6 {[%eval 0.5/20]}",
       "| 1000 -1000 -1000 0.5"},
      {"1. e4 {[%eval nan] [%clk -1] [%clkx 5]} e5 {[%eval] [%clk 1::]} *", "|"},
      {"1. e4 {[%clk 0:09]} -- {[%clk 0:05]} * {[%clk 0:01]}", "9 |"}};
  for (const auto& [pgn, expected] : cases) CHECK(annotations_of(pgn) == std::vector{expected});
  CHECK(annotations_of("1. e4 {[%clk 0:09]}\n[White \"b\"]\n1. d4 *") ==
        std::vector<std::string>{"9 |", "|"});
}
