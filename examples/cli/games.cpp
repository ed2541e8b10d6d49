// maniera games and go games: what a set of files holds.
#include "go_options.hpp"

namespace cli {
namespace {

template <bool IsGo>
struct GamesCommand {
  GameInputs inputs;
  bool json = false;

  void declare(CLI::App& app) {
    IsGo ? inputs.declare(app, sgf_inputs) : inputs.declare(app);
    add_json_flag(app, json);
  }

  void run() const {
    io::ReadReport report = inputs.new_report();
    io::NameCounts names;
    const auto count_players = [&](const auto& game) {
      for (const std::string& name : game.players) names.add(name, io::name_key(name));
    };
    if constexpr (IsGo) {
      io::read_go_games(inputs.paths(), report, count_players);
    } else {
      io::read_games(inputs.paths(), report, count_players);
    }
    const char* const plies = IsGo ? "moves" : "plies";
    for (const char* problem : {io::detail::web_page, io::detail::error_message})
      require(report.games > 0 || report.reasons.size() > 1 || !report.reasons.contains(problem),
              report.examples.empty() ? "" : report.examples[0]);
    report.tell_warnings(print_note);
    if (report.games + report.skipped == 0) std::cerr << "found no games\n";
    const std::vector<io::NameCounts::Entry> players = names.most_frequent_first();
    if (json) {
      // Inserting one by one would search the list each time.
      const Json::object_t by_name(players.begin(), players.end());
      return print_json({{"games", report.games},
                         {plies, report.plies},
                         {"skipped", report.skipped},
                         {"reasons", report.reasons},
                         {"players", by_name}});
    }
    std::cout << count_of(report.games, "game") << ", " << report.plies << ' ' << plies << ", "
              << report.skipped << " skipped\n";
    for (const auto& [reason, count] : report.reasons)
      std::cout << std::setw(8) << count << "  " << reason << '\n';
    constexpr std::size_t most_shown = 10;
    std::cout << count_of(std::ssize(players), "player")
              << (players.size() > most_shown ? "; most games:\n" : "\n");
    for (const auto& [name, count] : std::span(players).first(std::min(players.size(), most_shown))) {
      std::cout << std::setw(8) << count << "  " << printable(name) << '\n';
    }
  }
};

}  // namespace

void add_games(CLI::App& app) {
  add_command<GamesCommand<false>>(app, "games", "Count the games and players in files");
}

void add_go_games(CLI::App& go) {
  add_command<GamesCommand<true>>(go, "games", "Count the games and players in SGF files");
}

}  // namespace cli
