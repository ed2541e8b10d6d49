// maniera prepare: from any number of game files to one store.
#include "maniera/io/store_writer.hpp"
#include "selection_options.hpp"

namespace cli {
namespace {

struct PrepareCommand {
  GameInputs inputs;
  std::string out;
  Selection selection;
  Index min_games = 1;
  bool by_file = false, json = false;

  void declare(CLI::App& app) {
    inputs.declare(app);
    app.add_option("--out", out, "Where to write the store")->required();
    add_count(app, "--min-games", min_games, 1, "Count as players only those with this many games");
    app.add_flag("--by-file", by_file,
                 "GAMES are folders of players: name each as their file is, and leave opponents out");
    add_game_filters(app, selection);
    add_json_flag(app, json);
  }

  void run() const {
    io::check_output_of_store(out, inputs.paths());
    io::remove_leftovers(out);
    io::StoreWriter writer(out, min_games);
    io::ReadReport report = inputs.new_report();
    Selection::Doubts doubts;
    if (by_file) {
      for (const io::Path& folder : inputs.paths()) add_players(folder, writer, report, doubts);
    } else {
      io::read_games(
          inputs.paths(), report,
          [&](const chess::Game& game) {
            if (selection.takes(game, doubts)) writer.add(game);
          },
          [&](const chess::Game& tags) { return selection.may_take(tags, doubts); });
    }
    report.tell_warnings(print_note);
    require(writer.games() > 0, "there are no games to store", doubts.as_cause());
    doubts.tell_to(print_note);
    writer.commit();

    const io::Store store(out);
    const auto bytes = std::filesystem::file_size(out);
    if (json) {
      return print_json({{"games", store.games()},
                         {"plies", store.plies()},
                         {"skipped", report.skipped},
                         {"reasons", report.reasons},
                         {"players", store.players()},
                         {"bytes", bytes}});
    }
    std::cout << "wrote " << io::display(out) << ": " << count_of(store.games(), "game") << " of "
              << count_of(store.players(), "player") << ", "
              << fixed(static_cast<double>(bytes) / static_cast<double>(store.plies()), 2)
              << " bytes a ply\n";
  }

  void add_players(const io::Path& folder, io::StoreWriter& writer, io::ReadReport& report,
                   Selection::Doubts& doubts) const {
    for (const io::PlayerSource& source : io::list_players(folder)) {
      for (chess::PlayedGame& game : io::read_player(source, report).games) {
        game.players[game.side] = source.name;
        if (selection.takes(game, doubts)) writer.add(game, game.side);
      }
    }
  }
};

}  // namespace

void add_prepare(CLI::App& app) {
  add_command<PrepareCommand>(app, "prepare", "Turn game files into a store, indexed by player");
}

}  // namespace cli
