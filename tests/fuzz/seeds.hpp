// Valid inputs for the fuzzers to start from.
#pragma once

#include <fstream>
#include <string>

#include "maniera/backend/ref.hpp"
#include "maniera/io/games.hpp"
#include "maniera/io/model_file.hpp"
#include "maniera/io/store_writer.hpp"
#include "maniera/models/maia.hpp"
#include "maniera/style/gallery.hpp"

namespace fuzz {

using namespace maniera;

inline constexpr std::string_view pgn =
    R"([Event "a"] [White "Zoë \"Z\""] [Black “b”] [WhiteElo "1500"] [Date "2020.01.02"]
[TimeControl "300+3"] [Variant "Standard"]
1. e4 {[%clk 0:05:00] [%eval #3]} a6 $1 (1... c5 2. ♘f3) 2. e5 d5!? ; note
3. exd6 e.p. a5 4. dxc7 a4 5. cxb8=Q -- ½–½
[FEN "r3k3/1P6/8/8/8/8/8/4K2R b Kq - 3 40"] 40... Kd7 41. 0-0 Sf6 *
1. d4 d7-d5 1-0)";

inline constexpr std::string_view json =
    R"({"id":"a","variant":"standard","createdAt":1700000000000,"winner":"white",
"players":{"white":{"user":{"name":"a"},"rating":1500},"black":{"aiLevel":1}},"moves":"e4 e5","clocks":[100,200],
"clock":{"initial":60,"increment":0},"analysis":[{"eval":20},{"mate":-1}]}
{"games":[{"rules":"chess","white":{"username":"a"},"pgn":"[White \"a\"]\n1. e4 *"}]})";

inline Weights tiny_maia() {
  Ref<float> device;
  return Maia(device, {1, 1, 1, 1, 1}, 0).to_weights();
}

inline void write_store(const io::Path& path) {
  io::StoreWriter writer(path);
  io::ReadReport report;
  for (const std::string_view text :
       {pgn, json, std::string_view(R"([White "a"] [FEN "k7/8/8/8/8/8/7p/K7 b - - 0 1"] h1=N *)")}) {
    io::MemoryStream stream(text, "seed");
    io::read_games(stream, report, [&](const chess::Game& game) { writer.add(game); });
  }
  writer.commit();
}

inline constexpr const char* torch_file = FIXTURES "/maia3/squares.pt";

inline io::TorchMembers torch_members() {
  io::InputFile file(torch_file);
  return io::read_torch_members(file, 1 << 20);
}

inline void write_seeds(std::string_view target, const io::Path& folder) {
  const auto write = [&](const char* name, std::string_view bytes) {
    std::ofstream(folder / name, std::ios::binary) << bytes;
  };
  if (target == "games") {
    write("pgn", pgn);
    write("json", json);
    write("gzip", io::gzip(std::string(pgn)));
    std::string utf16 = "\xff\xfe";
    for (const char letter : pgn) utf16 += {letter, '\0'};
    write("utf16", utf16);
  } else if (target == "sgf") {
    write(
        "sgf",
        "(;GM[1]PB[\x94\\]CA[Shift_JIS]SiZe[9]KM[375]HA[2]DT[2001-02-03,04]RE[B+R]AB[ab][ba][ee:fg]AW[bb][ca]"
        ";W[aa]C[a\\]\\\n](;B[tt];W[];AE[ee]PL[B];B[ba])(;B[cc]))\n(;FF[4];B[pd];W[pe];B[oe];W[aa];B[qe])");
  } else if (target == "fen") {
    write("fen", "r3k2r/p1ppqpb1/bn2pnp1/3PN3/Pp2P3/2N2Q1p/1PPBBPPP/R3K2R b KQkq a3 0 1\nbxa3");
  } else if (target == "uci") {
    write("uci",
          "position startpos moves e2e4\nposition fen k7/8/8/8/8/8/7P/K7 w - - 0 1 moves h2h4\nsetoption "
          "name MultiPV value 3\n"
          "go wtime 5 binc 1 movestogo 2 nodes 9 ponder searchmoves h2h4\ninfo depth 1 score mate -3 cp 7");
  } else if (target == "lc0") {
    io::save_weights(folder / "maia.pb", tiny_maia());
  } else if (target == "safetensors") {
    Weights weights = tiny_maia();
    weights.metadata.insert({{"seed", "1"},
                             {"split", "future"},
                             {"curve", "0::1.5 1:2:"},
                             {"roster", "1:0.5"},
                             {"loss_sum", "0"},
                             {"metrics", "1 2 - -\n"}});
    io::save_safetensors(folder / "maia", weights, io::Precision::half);
    io::save_safetensors(folder / "small", {"", {{"kind", "\"é\n"}}, {{"x", {{1, 2}, {1, 2}}}}});
  } else if (target == "pickle") {
    write("pickle", torch_members().pickle);
  } else if (target == "torch") {
    copy_file(torch_file, folder / "torch", std::filesystem::copy_options::overwrite_existing);
  } else if (target == "gallery") {
    style::Gallery gallery("encoder", 0, style::habit_count + 2);
    for (const char* name : {"a", "b"})
      gallery.add(name, {3, normal_values<float>(gallery.width(), name[0]), {{1, 2}, {9, 3}}});
    gallery.save(folder / "gallery");
  } else {
    write_store(folder / "store");
  }
}

}  // namespace fuzz
