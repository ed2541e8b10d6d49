#include "maniera/io/player_games.hpp"
#include "support/helpers.hpp"

namespace {

struct Reading {
  std::vector<chess::Game> games;
  io::ReadReport report;
};

Reading read_bytes(std::string_view bytes) {
  const TemporaryFolder folder;
  Reading reading;
  io::read_games(std::vector{folder.write("games", bytes)}, reading.report,
                 [&](chess::Game&& game) { reading.games.push_back(std::move(game)); });
  return reading;
}

std::string pgn(std::string_view white, std::string_view black, std::string_view moves) {
  return concat("[Event \"?\"]\n[White \"", white, "\"]\n[Black \"", black, "\"]\n\n", moves, "\n\n");
}

std::string zstd_frame(std::string_view text) {
  std::string frame(ZSTD_compressBound(text.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), text.data(), text.size(), 1));
  return frame;
}

std::string gzip_member(std::string_view text) {
  const TemporaryFolder folder;
  gzFile file = gzopen((folder.path / "gz").c_str(), "wb");
  gzwrite(file, text.data(), text.size());
  gzclose(file);
  return contents(folder.path / "gz");
}

}  // namespace

TEST_CASE("tags are read") {
  const Reading reading = read_bytes(R"([Event "Cup \"]
[White "A \"B\" C"] [Black "O"Neil"]
[WhiteElo "1500"]
[BlackElo "?"]
[Date "1952.07.??"]
[Result "0-1"]
[TimeControl "300+3"]
[FEN "k7/8/8/8/8/8/7P/K7 b - - 3 40"]

40... Kb8 41. h4)");
  REQUIRE(reading.games.size() == 1);
  const chess::Game& game = reading.games[0];
  CHECK(game.players == std::array<std::string, 2>{"A \"B\" C", "O\"Neil"});
  CHECK(game.ratings == std::array{1500, 0});
  CHECK(game.date == 19520700);
  CHECK(game.result == chess::Result::black_wins);
  CHECK(game.time_control == "300+3");
  CHECK((game.plies() == 2 && game.first_ply(chess::white) == 1));
}

TEST_CASE("only the main line is read, however it is dressed") {
  for (const std::string_view text :
       {"1.e4 e5 2.Nf3 *", "1. e4 {a (comment\n[%clk 0:01:00]} 1... e5 $1 2. Nf3!? +- 1-0",
        "1. e4 (1. d4 {)} (1. c4 0-1) d5) e5 ; Nc3\n%escape\n2. Nf3$4 1/2-1/2", "e2e4 e7e5 g1f3",
        "1. e4\r\ne5\r2. Nf3 -- 3. Nxe5 *"}) {
    INFO(text);
    const Reading reading =
        read_bytes("\xef\xbb\xbfMy games\n" + pgn("a", "b", text) + "\xef\xbb\xbf" + pgn("c", "d", text));
    REQUIRE((reading.games.size() == 2 && reading.report.skipped == 0));
    CHECK(reading.games[1].moves == game_of("e4 e5 Nf3").moves);
    CHECK(reading.games[1].players[0] == "c");
  }
}

TEST_CASE("a bad game is counted with its line, and the next is still read") {
  const Reading reading =
      read_bytes(pgn("a", "b", "1. e4 e4 *") + pgn("a", "b", "*") + pgn("a", "b", "") +
                 pgn("a", "b", "1. e4 { open") + pgn("a", "b", "1. e4 ( 1. d4") +
                 "[Variant \"Atomic\"]\n1. e4 *\n[FEN \"8 w - -\"]\n1. e4 *\n" + pgn("a", "b", "1. d4 *"));
  CHECK(reading.games.size() == 1);
  CHECK(reading.report.reasons == std::map<std::string, Index>{{"illegal move", 1},
                                                               {"no moves", 2},
                                                               {"variant", 1},
                                                               {"bad FEN", 1},
                                                               {"unclosed comment or variation", 2}});
  CHECK(reading.report.examples[0].ends_with("games:5: illegal move 'e4'"));
}

TEST_CASE("compressed files are read to the last frame, and a cut one is an error") {
  std::string text;
  for (int i = 0; i < 3000; ++i) text += pgn(concat(i), "b", "1. e4 e5 *");
  for (const auto compress : {zstd_frame, gzip_member}) {
    const std::string frame = compress(text);
    CHECK(read_bytes(frame + frame).report.plies == 12'000);
    for (const std::size_t cut : {frame.size() / 2, frame.size() - 1, frame.size() + 5}) {
      CHECK_FAILS_WITH(read_bytes((frame + frame).substr(0, cut)), "is truncated");
    }
    CHECK_FAILS_WITH(read_bytes(frame + "not a frame"), "is damaged");
  }
}

TEST_CASE("a player's games have a side and no duplicates") {
  const TemporaryFolder folder;
  const std::vector paths{
      folder.write("a.pgn", pgn("Ann Lee", "Bo", "1. e4 *") + pgn("Bo", "annlee", "1. e4 e5 *") +
                                pgn("Ann Lee", "Cy", "1. e4 *") + pgn("Bo", "Cy", "1. e5 *"))};
  io::ReadReport report;
  const std::vector<chess::PlayedGame> games = io::read_player(paths, "ANN LEE", report);
  REQUIRE(games.size() == 2);
  CHECK((games[0].side == chess::white && games[1].side == chess::black));
  CHECK((report.duplicates == 1 && report.skipped == 0));
  CHECK_FAILS_WITH(io::read_player(paths, "Di", report), "a.pgn; most frequent: Ann Lee (3), Bo (3), Cy (2)");
}

TEST_CASE("mangled PGN never yields an illegal move") {
  const std::string clean = pgn("a", "b", "1. e4 {x} e5 (1... c5) 2. Nf3 Nc6 3. Bc4 Bc5 4. O-O 1-0");
  Index illegal = 0;
  Index read = 0;
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    std::string text = clean + clean;
    for (int i = 0; i < 4; ++i)
      text[2 + random.below(std::ssize(text) - 2)] = "[]{}()\"\\.;$%\n\r e4N=\xef"[random.below(20)];
    for (const chess::Game& game : read_bytes(text).games) {
      chess::Board board = game.start();
      for (const chess::Move move : game.moves) {
        illegal += std::ranges::count(legal_moves(board), move) != 1;
        board.play(move);
      }
      ++read;
    }
  }
  CHECK((illegal == 0 && read > 100));
}
