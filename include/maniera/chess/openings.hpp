// The names of openings, by position, so that any order of moves finds them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "maniera/chess/line.hpp"

namespace maniera::chess {

namespace detail {

inline constexpr std::string_view common_openings = R"(
e4: King's Pawn Game
d4: Queen's Pawn Game
c4: English Opening
Nf3: Zukertort Opening
f4: Bird Opening
b3: Nimzo-Larsen Attack
b4: Polish Opening
g3: Hungarian Opening
g4: Grob Opening
e3: Van't Kruijs Opening
d3: Mieses Opening
Nc3: Van Geet Opening
Nf3 d5 c4: Réti Opening
Nf3 d5 g3: King's Indian Attack
e4 c5: Sicilian Defense
e4 c5 c3: Alapin Variation
e4 c5 Nc3: Closed Sicilian
e4 c5 Bc4: Bowdler Attack
e4 c5 f4: McDonnell Attack
e4 c5 d4 cxd4 c3: Smith-Morra Gambit
e4 c5 Nf3 Nc6 Bb5: Rossolimo Attack
e4 c5 Nf3 Nc6 d4 cxd4 Nxd4: Open Sicilian
e4 c5 Nf3 Nc6 d4 cxd4 Nxd4 g6: Accelerated Dragon
e4 c5 Nf3 d6 Bb5: Moscow Variation
e4 c5 Nf3 d6 d4 cxd4 Nxd4 Nf6 Nc3 a6: Najdorf Variation
e4 c5 Nf3 d6 d4 cxd4 Nxd4 Nf6 Nc3 g6: Dragon Variation
e4 c5 Nf3 e6 d4 cxd4 Nxd4 a6: Kan Variation
e4 c5 Nf3 e6 d4 cxd4 Nxd4 Nc6: Taimanov Variation
e4 e6: French Defense
e4 e6 d4 d5 e5: Advance Variation
e4 e6 d4 d5 exd5: Exchange Variation
e4 e6 d4 d5 Nd2: Tarrasch Variation
e4 e6 d4 d5 Nc3 Bb4: Winawer Variation
e4 c6: Caro-Kann Defense
e4 c6 d4 d5 e5: Advance Variation
e4 c6 d4 d5 exd5: Exchange Variation
e4 c6 d4 d5 Nc3 dxe4 Nxe4 Bf5: Classical Variation
e4 d5: Scandinavian Defense
e4 d5 exd5 Nf6: Modern Variation
e4 d6: Pirc Defense
e4 g6: Modern Defense
e4 Nf6: Alekhine Defense
e4 Nc6: Nimzowitsch Defense
e4 b6: Owen Defense
e4 e5 Bc4: Bishop's Opening
e4 e5 Nc3: Vienna Game
e4 e5 Nc3 Nf6 f4: Vienna Gambit
e4 e5 d3: Leonardis Variation
e4 e5 Qh5: Wayward Queen Attack
e4 e5 d4 exd4: Center Game
e4 e5 d4 exd4 c3: Danish Gambit
e4 e5 f4: King's Gambit
e4 e5 f4 exf4: King's Gambit Accepted
e4 e5 f4 d5: Falkbeer Countergambit
e4 e5 Nf3 d6: Philidor Defense
e4 e5 Nf3 Nf6: Petrov's Defense
e4 e5 Nf3 Nf6 Nxe5 Nc6: Stafford Gambit
e4 e5 Nf3 f5: Latvian Gambit
e4 e5 Nf3 d5: Elephant Gambit
e4 e5 Nf3 Nc6 c3: Ponziani Opening
e4 e5 Nf3 Nc6 d4: Scotch Game
e4 e5 Nf3 Nc6 d4 exd4 Bc4: Scotch Gambit
e4 e5 Nf3 Nc6 Nc3: Three Knights Opening
e4 e5 Nf3 Nc6 Nc3 Nf6: Four Knights Game
e4 e5 Nf3 Nc6 Bc4: Italian Game
e4 e5 Nf3 Nc6 Bc4 Bc5: Giuoco Piano
e4 e5 Nf3 Nc6 Bc4 Bc5 b4: Evans Gambit
e4 e5 Nf3 Nc6 Bc4 Nf6: Two Knights Defense
e4 e5 Nf3 Nc6 Bc4 Nf6 Ng5 d5 exd5 Nxd5 Nxf7: Fried Liver Attack
e4 e5 Nf3 Nc6 Bb5: Ruy Lopez
e4 e5 Nf3 Nc6 Bb5 Nf6: Berlin Defense
e4 e5 Nf3 Nc6 Bb5 d6: Steinitz Defense
e4 e5 Nf3 Nc6 Bb5 a6: Morphy Defense
e4 e5 Nf3 Nc6 Bb5 a6 Bxc6: Exchange Variation
d4 e5: Englund Gambit
d4 f5: Dutch Defense
d4 c5: Old Benoni
d4 e6: Horwitz Defense
d4 d5 Bf4: Accelerated London System
d4 d5 Nf3 Nf6 Bf4: London System
d4 d5 Nf3 Nf6 e3: Colle System
d4 d5 e4: Blackmar-Diemer Gambit
d4 d5 c4: Queen's Gambit
d4 d5 c4 dxc4: Queen's Gambit Accepted
d4 d5 c4 e6: Queen's Gambit Declined
d4 d5 c4 c6: Slav Defense
d4 d5 c4 e5: Albin Countergambit
d4 d5 c4 Nf6: Marshall Defense
d4 d5 c4 Nc6: Chigorin Defense
d4 d5 c4 Bf5: Baltic Defense
d4 d5 c4 e6 Nc3 c5: Tarrasch Defense
d4 d5 c4 c6 Nf3 Nf6 Nc3 e6: Semi-Slav Defense
d4 Nf6: Indian Defense
d4 Nf6 Bg5: Trompowsky Attack
d4 Nf6 c4 e5: Budapest Gambit
d4 Nf6 c4 c5: Benoni Defense
d4 Nf6 c4 c5 d5 b5: Benko Gambit
d4 Nf6 c4 e6 g3: Catalan Opening
d4 Nf6 c4 e6 Nc3 Bb4: Nimzo-Indian Defense
d4 Nf6 c4 e6 Nf3 b6: Queen's Indian Defense
d4 Nf6 c4 e6 Nf3 Bb4: Bogo-Indian Defense
d4 Nf6 c4 g6 Nc3 Bg7: King's Indian Defense
d4 Nf6 c4 g6 Nc3 d5: Grünfeld Defense
)";

}  // namespace detail

class OpeningNames {
 public:
  /// With the best known hundred.
  OpeningNames() {
    for (const std::string_view entry : split(detail::common_openings, "\n"))
      add(entry.substr(entry.find(':') + 2), entry.substr(0, entry.find(':')));
  }

  /// Adds the lines "eco, name, pgn" between tabs, as Lichess's list has them.
  void add_table(std::string_view text, const std::string& source) {
    for (const std::string_view line : split(text, "\r\n")) {
      const std::vector<std::string_view> cells = split(line, "\t");
      require(cells.size() >= 3, source, " has the line ", in_quotes(line),
              "; expected a code, a name and moves, with tabs between");
      if (cells[2] == "pgn") continue;
      if (const auto error = catch_error([&] { add(cells[1], cells[2]); }))
        fail(source, ": ", in_quotes(cells[1]), ": ", error->what());
    }
  }

  /// Empty if this very position has none.
  [[nodiscard]] std::string of(const Board& board) const {
    const auto found = names_.find(board.key());
    return found == names_.end() ? "" : found->second;
  }

 private:
  void add(std::string_view name, std::string_view line) {
    names_[history_of_line("", line).board().key()] = printable(name);
  }

  std::unordered_map<std::uint64_t, std::string> names_;
};

}  // namespace maniera::chess
