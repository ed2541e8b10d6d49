// maniera style compare: are the games of two files by the same person?
#include "maniera/style/compare.hpp"
#include "style_options.hpp"

namespace cli {
namespace {

struct StyleCompareCommand {
  std::string first, second;
  std::vector<std::string> first_names, second_names;
  bool strict = false;
  EncoderOptions encoder;
  Index max_games = style::default_max_games;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    app.add_option("FIRST", first, "A file or folder of one player's games")->required();
    app.add_option("SECOND", second, "Another")->required();
    app.add_option("--player", first_names,
                   "The player's name in FIRST (default: the name in nearly every game)")
        ->allow_extra_args(false);
    app.add_option("--second-player", second_names, "The same for SECOND")->allow_extra_args(false);
    add_strict_flag(app, strict);
    add_max_games(app, max_games);
    encoder.declare(app);
    compute.declare(app);
  }

  void run() const {
    chess::Player one = PlayerGames{{{first}, strict}, first_names}.read();
    chess::Player other = read_second();
    Device device = compute.open_device(Work::light);
    Identifier identifier(device, encoder.load(), encoder.k.value_or(0));
    const style::Comparison result = style::compare_players(identifier, std::move(one), std::move(other),
                                                            {max_games, compute.seed}, print_note);
    if (const Index fewer = std::min(result.first_games, result.second_games); fewer < 10)
      std::cerr << "only " << fewer << " usable games; expect a weak answer\n";
    if (result.caveat) print_note(*result.caveat);
    if (compute.json) {
      return print_json({{"same", result.is_same()},
                         {"score", result.score},
                         {"threshold", result.threshold},
                         {"probability", result.probability},
                         {"caveat", result.caveat ? Json(*result.caveat) : Json()},
                         {"games", {result.first_games, result.second_games}},
                         {"k", identifier.k()}});
    }
    std::cout << result.first_games << " and " << result.second_games << " games at k = " << identifier.k()
              << ": score " << fixed(result.score, 2) << ", threshold " << fixed(result.threshold, 2)
              << ", probability " << fixed(result.probability, 3) << "\nanswer: "
              << (result.is_same()   ? "probably the same player"
                  : result.score < 0 ? "probably different players"
                                     : "too close to say")
              << '\n';
  }

  /// A message about this file's player must name this file's flag.
  [[nodiscard]] chess::Player read_second() const {
    const auto usual = std::exchange(name_of_setting, [](std::string_view key) {
      return flag_of(key == "player" ? "second_player" : std::string(key));
    });
    chess::Player player = PlayerGames{{{second}, strict}, second_names}.read();
    name_of_setting = usual;
    return player;
  }
};

}  // namespace

void add_style_compare(CLI::App& style) {
  add_command<StyleCompareCommand>(style, "compare", "Say whether two files' games are by the same person");
}

}  // namespace cli
