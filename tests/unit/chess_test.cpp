#include <set>

#include "maniera/chess/fen.hpp"
#include "maniera/chess/planes.hpp"
#include "maniera/chess/policy.hpp"
#include "support/helpers.hpp"

namespace {

std::string reading_of(std::string_view fen, std::string_view text) {
  const chess::ParsedMove parsed = chess::parse_move(chess::from_fen(fen), text);
  return parsed.problem != nullptr ? parsed.problem : chess::to_uci(parsed.move);
}

chess::Planes planes_after(std::string_view moves) {
  const chess::Game game = game_of(moves);
  chess::History history;
  history.replay(game, game.plies());
  chess::Planes planes;
  chess::append_maia_planes(planes, history);
  return planes;
}

constexpr std::string_view busy_fen = "r3k2r/1P6/8/3pP3/8/1N3N2/8/R3K2R w KQkq d6 0 1";

}  // namespace

TEST_CASE("in random games, notations round-trip and legal moves have distinct policy indices") {
  for (const chess::Game& game : simulated_games(12, 250, 0)) {
    chess::Board board;
    int faults = 0;
    for (const chess::Move played : game.moves) {
      std::set<int> indices;
      for (const chess::Move move : legal_moves(board)) {
        faults += parse_move(board, to_san(board, move)).move != move;
        faults += parse_move(board, to_uci(move)).move != move;
        faults += !indices.insert(policy_index(board, move)).second;
      }
      const chess::Board reread = chess::from_fen(to_fen(board));
      faults += !reread.same_position(board) || reread.rule50 != board.rule50;
      board.play(played);
    }
    CHECK(faults == 0);
  }
}

TEST_CASE("moves are read as people write them") {
  CHECK(reading_of(busy_fen, "0-0-0") == "e1c1");
  CHECK((reading_of(busy_fen, "e1a1") == "e1c1" && reading_of(busy_fen, "Kxh1") == "e1g1"));
  CHECK(reading_of(busy_fen, "exd6") == "e5d6");
  CHECK(reading_of(busy_fen, "bxa8=N+!?") == "b7a8n");
  CHECK(reading_of(busy_fen, "b8Q") == "b7b8q");
  CHECK(reading_of(busy_fen, "Nf3-d4") == "f3d4");
  CHECK(reading_of(busy_fen, "Nd4") == "ambiguous move");
  CHECK(reading_of(busy_fen, "b8") == "illegal move");
  CHECK(reading_of(busy_fen, "d6") == "illegal move");
  CHECK(reading_of(busy_fen, "Sf3") == "unreadable move");
  CHECK(reading_of(busy_fen, "+") == "unreadable move");
}

TEST_CASE("rights that a position cannot have are dropped") {
  CHECK(to_fen(chess::from_fen("r4rk1/8/8/8/8/8/8/1R2K2R w KQkq e6")) ==
        "r4rk1/8/8/8/8/8/8/1R2K2R w K - 0 1");
  CHECK(to_fen(chess::from_fen("r3k3/8/8/8/8/8/8/4K2R w Ha -")) == "r3k3/8/8/8/8/8/8/4K2R w Kq - 0 1");
}

TEST_CASE("an impossible FEN is refused with the reason") {
  CHECK_FAILS_WITH(chess::from_fen("8/8/8 w - -"), "eight ranks");
  CHECK_FAILS_WITH(chess::from_fen("k8/8/8/8/8/8/8/K7 w - -"), "eight squares");
  CHECK_FAILS_WITH(chess::from_fen("8/8/8/8/8/8/8/K7 w - -"), "one king");
  CHECK_FAILS_WITH(chess::from_fen("k7/8/8/8/8/8/8/K7 w B -"), "castling rights");
  CHECK_FAILS_WITH(chess::from_fen("k7/8/8/8/8/8/8/K7 w - e9"), "en-passant");
  CHECK_FAILS_WITH(chess::from_fen("k7/8/8/8/8/8/R7/K7 w - -"), "in check");
  CHECK_FAILS_WITH(chess::from_fen("k6P/8/8/8/8/8/8/K7 w - -"), "back rank");
  CHECK_FAILS_WITH(chess::from_fen("k7/8/8/8/8/8/8/K7 w - - x 1"), "counter");
}

TEST_CASE("moves have lc0's indices and places") {
  const auto check = [](std::string_view fen, std::string_view text, int index, int plane, int square) {
    const chess::Board board = chess::from_fen(fen);
    CHECK(policy_index(board, parse_move(board, text).move) == index);
    CHECK(chess::policy_locations[index] == square * 80 + plane);
  };
  check("rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR b KQkq -", "e5", 322, 1, 12);
  check(to_fen(chess::Board{}), "Nf3", 159, 63, 6);
  check(busy_fen, "O-O", 103, 16, 4);
  check(busy_fen, "O-O-O", 97, 45, 4);
  const std::string_view promotions = "3n4/P3P2P/8/8/8/8/8/K5k1 w - -";
  check(promotions, "a8=N", 1401, 0, 48);
  check(promotions, "a8=Q", 1792, 69, 48);
  check(promotions, "exd8=R", 1826, 64, 52);
  check(promotions, "h8=B", 1857, 68, 55);
  CHECK(std::set(chess::policy_locations.begin(), chess::policy_locations.end()).size() == 1858);
}

TEST_CASE("Maia's planes show the history from the mover's side") {
  const chess::Planes opening = planes_after("e4");
  REQUIRE(std::ssize(opening.squares) == chess::maia_planes);
  CHECK(opening.squares[0] == 0xff00);
  CHECK(opening.squares[6] == 0x00ef001000000000);
  CHECK(opening.squares[13 + 6] == 0x00ff000000000000);
  CHECK(opening.squares[26] == 0);
  CHECK(opening.squares[108] == ~0ULL);

  const chess::Planes shuffled = planes_after("Nf3 Nf6 Ng1 Ng8 Nf3 Nf6 Rg1");
  CHECK(shuffled.squares[12] == 0);
  CHECK(shuffled.squares[13 + 12] == ~0ULL);
  CHECK(shuffled.squares[4 * 13 + 12] == 0);
  CHECK((shuffled.squares[106] != 0 && shuffled.squares[107] == 0));
  CHECK(shuffled.values[109] == 7.F / 99);
}
