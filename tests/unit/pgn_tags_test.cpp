#include <string>
#include <vector>

#include "maniera/io/pgn.hpp"
#include "maniera/maia/selection.hpp"
#include "support/catch.hpp"

namespace {

using namespace maniera;

chess::Game game_tagged(std::string_view name, std::string_view value, std::string_view rest = "1. e4 e5") {
  const std::string pgn = concat('[', name, " \"", value, "\"]\n", rest);
  io::MemoryStream text(pgn, "text");
  const io::GameRecord record = io::PgnReader(text).next().value_or(io::GameRecord{});
  CHECK((record.problem.empty() && record.game.plies() == 2));
  return record.game;
}

}  // namespace

TEST_CASE("results are read as people write them, in the tag and after the moves") {
  using enum chess::Result;
  const std::vector<std::pair<chess::Result, std::vector<std::string>>> spellings{
      {white_wins, {"1-0", "1 - 0", "1:0", "1–0", "+:-", "1F-0F", "1.0-0.0", "1-0 (time)"}},
      {black_wins, {"0-1", "0 : 1", "-:+", "0F-1F", "0.0-1.0"}},
      {draw, {"1/2-1/2", "1/2 - 1/2", "½-½", "0.5-0.5", "0,5:0,5", "1/2", "=:="}},
      {unknown, {"*", "-:-", "0:0", "1/2-0"}}};
  for (const auto& [result, texts] : spellings) {
    for (const std::string& text : texts) {
      INFO(text);
      CHECK(game_tagged("Result", text).result == result);
      CHECK(game_tagged("Event", "?", "1. e4 e5 " + text).result == result);
    }
  }
  for (const std::string text : {"½-½", "0.5-0.5", "1/2-1/2"})
    CHECK(game_tagged("Event", "?", "1. e4 e5" + text).result == draw);
  for (const std::string text : {"1:0", "1–0", "+:-", " 1f-0f"})
    CHECK(game_tagged("Event", "?", "1. e4 e5" + text).result == white_wins);
  CHECK(game_tagged("Result", "-/+").result == black_wins);
  CHECK(game_tagged("Event", "?", "1. e4 -/+ e5").result == unknown);
  CHECK(game_tagged("FEN", "r3k3/8/8/8/8/8/8/4K2R w Kq -", "1.0-0 0-0-0").result == unknown);
}

TEST_CASE("dates are read as people write them") {
  const std::vector<std::pair<int, std::vector<std::string>>> spellings{
      {2024'03'15,
       {"2024.03.15", "2024-3-15", "15.03.2024", "15/03/2024", "03/15/2024", "20240315",
        "2024-03-15 19:01:53", "2024-03-15T19:01:53Z", "15 Mar 2024", "Friday, March 15th, 2024",
        "2024年3月15日", "15. März 2024", "15 de marzo de 2024", "15.III.2024", "15032024"}},
      {2024'07'04, {"4 juillet 2024", "4 luglio 2024", "2024 Jul 4"}},
      {2024'03'00, {"2024.03.??", "03.2024", "March 2024", "??.03.2024", "2024-03 19:01"}},
      {2024'00'00, {"2024", "2024.??.??", "03/04/2024", "2024.15.03", "4 lipca 2024", "2024 lipca 4"}},
      {0, {"????.??.??", "15.03.24", "yesterday", "99999999999"}}};
  for (const auto& [date, texts] : spellings) {
    for (const std::string& text : texts) {
      INFO(text);
      CHECK(game_tagged("Date", text).date == date);
      CHECK(!game_tagged("Date", text).date_is_guessed);
    }
  }
  const chess::Game guessed = game_tagged("Date", "03.04.2024");
  CHECK((guessed.date == 2024'04'03 && guessed.date_is_guessed));
  CHECK(game_tagged("Date", "2024.??.??", "[UTCDate \"2024.03.15\"] 1. e4 e5").date == 2024'03'15);
}

TEST_CASE("time controls are read as people write them, and a guess is marked") {
  const std::vector<std::pair<std::string, std::vector<std::string>>> spellings{
      {"180+2",
       {"180+2", "180 + 2", "3+2", "3|2", "3 min + 2 sec", "3'+2''", "3m+2s", "180s+2s", "3:00+2", "G/3+2",
        "Blitz 3+2", "Blitz (180+2)", "3 2"}},
      {"5400+30", {"90 min + 30 sec/move", "90+30s", "1:30:00+30", "1h30 + 30", "1.5 h + 30 s"}},
      {"40/5400+30", {"40/90+30", "40/90 min + 30 sec, 30 min"}},
      {"600", {"600", "10 min", "G/10;d5", "600 seconds", "10/0", "10 0"}},
      {"1/259200", {"1/259200", "3 days per move", "1 in 3 days"}},
      {"30+0", {"½+0", "1/2+0"}},
      {"40/7200:3600", {"40/7200:3600"}},
      {"10+0.05", {"10+0.05"}},
      {"0+1", {"0+1"}},
      {"soon", {"soon"}}};
  for (const auto& [standard, texts] : spellings) {
    for (const std::string& text : texts) {
      INFO(text);
      CHECK(game_tagged("TimeControl", text).time_control == standard);
      CHECK(!game_tagged("TimeControl", text).time_control_is_guessed);
    }
  }
  const auto reading = [](std::string_view text, std::string_view rest = "1. e4 e5") {
    const chess::Game game = game_tagged("TimeControl", text, rest);
    return game.time_control + (game.time_control_is_guessed ? "?" : "");
  };
  CHECK(reading("90+30") == "5400+30?");
  CHECK(reading("30+0") == "30+0?");
  CHECK(reading("3/2") == "180+2?");
  CHECK(reading("40/2, SD/1") == "40/7200?");
  CHECK(reading("1:30+30") == "5400+30?");
  CHECK(reading("2:00") == "120?");
  CHECK(speed_of(reading("86400")) == "correspondence");
  CHECK(reading("60+30") == "60+30?");
  CHECK(reading("60+30", "1. e4 {[%clk 0:59:20]} e5") == "3600+30");
  CHECK(reading("90+30", "1. e4 {[%clk 0:01:30]} e5 {[%clk 0:01:58]}") == "90+30");
  CHECK(reading("90+30", "[Site \"https://lichess.org/abcdefgh\"] 1. e4 e5") == "90+30");
}

TEST_CASE("a filter counts the games whose tags leave it in doubt") {
  const auto doubts_of = [](const Selection& selection, std::string_view name,
                            const std::vector<std::string>& values) {
    Selection::Doubts doubts;
    for (const std::string& value : values) selection.takes(game_tagged(name, value), doubts);
    return doubts.speeds + doubts.dates + doubts.places;
  };
  const Selection spring{.since = 2024'04'01, .until = 2024'05'31};
  CHECK(doubts_of(spring, "Date", {"?", "03/04/2024", "03.04.2024", "2024"}) == 4);
  CHECK(doubts_of(spring, "Date", {"2024.04.??", "04.05.2024", "2023", "15.03.2024"}) == 0);
  CHECK(doubts_of({.future = true}, "Date", {"2024.04.??", "04.05.2024", "15.03.2024"}) == 2);
  CHECK(doubts_of({.speed = "blitz"}, "TimeControl", {"?", "soon", "60+30", "180 + 2", "60+0", "Blitz"}) ==
        3);
}

TEST_CASE("the clocks of daily games are not time left") {
  std::vector<chess::PlayedGame> games;
  for (const char* control : {"1/259200", "300"})
    games.push_back({game_tagged("TimeControl", control, "1. e4 {[%clk 0:00:00.6]} e5")});
  const std::uint64_t whole = games[1].fingerprint();
  Selection{.min_clock = 30}.cut_at_low_clock(games);
  CHECK((games[0].plies() == 2 && games[1].plies() == 0 && games[1].identity() == whole));
}
