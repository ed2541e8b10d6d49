// maniera simulate: games of made-up players, to try the other commands on.
#include "maniera/habits/imitation.hpp"
#include "maniera/io/model_folders.hpp"
#include "maniera/io/pgn_writer.hpp"
#include "options.hpp"

namespace cli {
namespace {

struct SimulateCommand {
  std::string out;
  Index players = 8, games = 200, unknown_games = 30;
  std::uint64_t seed = 0;
  bool json = false;

  void declare(CLI::App& app) {
    app.add_option("--out", out, "A folder, which gets players/simulated-N.pgn and unknown.pgn")->required();
    add_number<Index>(app, "--players", players, 1, 100'000, "Players, each with habits of their own");
    add_count(app, "--games", games, 1, "Games of each");
    add_count(app, "--unknown-games", unknown_games, 1,
              "Further games by one of them, under the name 'simulated-unknown'");
    add_number<std::uint64_t>(app, "--seed", seed, 0, UINT64_MAX, "Seed of the habits and the games");
    add_json_flag(app, json);
  }

  void run() const {
    const io::Path folder = io::Path(out) / "players";
    io::make_folder(folder);
    Device device(system::usable_threads());
    const Maia base(device, io::load_safetensors(io::shipped_base()));
    ProgressBar bar;
    Json weaknesses;
    for (Index player = 1; player <= players; ++player) {
      write(base, folder / (name_of(player) + ".pgn"), player, name_of(player), 0, games);
      weaknesses[name_of(player)] = imitation(player).weakness();
      bar.listener()({"playing", player, players});
    }
    const Index unknown = 1 + Random(seed).below(players);
    write(base, io::Path(out) / "unknown.pgn", unknown, "simulated-unknown", games, unknown_games);
    if (json)
      return print_json({{"players", players},
                         {"games", games},
                         {"unknown", name_of(unknown)},
                         {"weaknesses", weaknesses}});
    std::cout << "wrote " << count_of(games, "simulated game") << " for each of "
              << count_of(players, "player") << " to " << io::display(folder) << "; unknown.pgn is by "
              << name_of(unknown) << '\n';
  }

  static std::string name_of(Index player) { return concat("simulated-", player); }

  [[nodiscard]] habits::Imitation imitation(Index player) const {
    return habits::Imitation(hash(seed, player));
  }

  void write(const Maia<Device>& base, const io::Path& path, Index number, const std::string& name,
             Index first, Index count) const {
    constexpr std::string_view label = "Simulated by maniera: no person played this game.";
    require(!exists(path) || io::InputFile(path).peek(4096).find(label) != std::string_view::npos,
            io::display(path), " exists, and is not simulated; choose another --out");
    io::OutputFile file(path);
    constexpr Index at_once = 2000;
    for (Index done = 0; done < count; done += at_once) {
      for (chess::PlayedGame& game :
           imitation(number).play(base, first + done, std::min(at_once, count - done))) {
        game.players[game.side] = name;
        file.write(io::to_pgn(game, {}, label));
      }
    }
    file.commit();
  }
};

}  // namespace

void add_simulate(CLI::App& app) {
  add_command<SimulateCommand>(app, "simulate", "Write games of made-up players");
}

}  // namespace cli
