// Apart from chess_test.cpp, since millions of moves need an optimised build.
#include "maniera/chess/fen.hpp"
#include "support/helpers.hpp"

TEST_CASE("perft matches the known counts of the six usual positions") {
  CHECK(perft(chess::Board{}, 5) == 4'865'609);
  CHECK(perft(chess::from_fen("r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -"), 4) ==
        4'085'603);
  CHECK(perft(chess::from_fen("8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -"), 5) == 674'624);
  CHECK(perft(chess::from_fen("r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq - 0 1"), 4) ==
        422'333);
  CHECK(perft(chess::from_fen("rnbq1k1r/pp1Pbppp/2p5/8/2B5/8/PPP1NnPP/RNBQK2R w KQ - 1 8"), 4) == 2'103'487);
  CHECK(perft(chess::from_fen("r4rk1/1pp1qppp/p1np1n2/2b1p1B1/2B1P1b1/P1NP1N2/1PP1QPPP/R4RK1 w - - 0 10"),
              4) == 3'894'594);
}
