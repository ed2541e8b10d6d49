// maniera go predict: the likely moves in one position of a game.
#include "go_options.hpp"

namespace cli {
namespace {

struct GoPredictCommand {
  std::string file;
  std::optional<Index> move, number;
  Index top = 10;
  GoModel model;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    app.add_option("GAME", file, "An SGF file, or - for standard input")->required();
    add_count(app, "--move", move, 1, "The position before this move (default: after the last)");
    add_count(app, "--game", number, 1, "Which game, if the file has several");
    add_count(app, "--top", top, 1, "Moves to print; JSON has all");
    model.declare(app);
    compute.declare(app);
  }

  void run() const {
    const go::Game game = io::read_go_game(file, number);
    const Index ply = move.value_or(game.plies() + 1) - 1;
    require(ply <= game.plies(), "the game has ", count_of(game.plies(), "move"),
            ", so --move can be at most ", game.plies() + 1);
    const go::Position position = game.before(ply);
    Device device = compute.open_device(Work::light);
    const alphago::Prediction prediction = alphago::predict(model.load(device), position, model.symmetries);
    const char* const mover = position.board().turn() == go::Stone::black ? "black" : "white";
    const std::string played = ply < game.plies() ? go::name_of(game.moves[ply].point, game.size) : "";
    if (compute.json) {
      Json policy = Json::object(), value;
      for (const auto& each : prediction.policy)
        policy[go::name_of(each.move, game.size)] = each.probability();
      if (const auto& chances = prediction.value)
        value = {{"win", (*chances)[0]}, {"draw", (*chances)[1]}, {"loss", (*chances)[2]}};
      return print_json({{"move", ply + 1},
                         {"to_move", mover},
                         {"played", played.empty() ? Json() : Json(played)},
                         {"policy", policy},
                         {"value", value}});
    }
    std::cout << "move " << ply + 1 << ", " << mover << " to play";
    if (prediction.value) std::cout << " and " << fixed(100 * (*prediction.value)[0], 0) << "% to win";
    std::cout << '\n';
    for (Index rank = 1; const auto& each : prediction.policy) {
      const std::string name = go::name_of(each.move, game.size);
      if (rank <= top || name == played)
        std::cout << std::setw(4) << rank << std::setw(5) << name << fixed(100 * each.probability(), 3, 9)
                  << (name == played ? "%  played\n" : "%\n");
      ++rank;
    }
  }
};

}  // namespace

void add_go_predict(CLI::App& go) {
  add_command<GoPredictCommand>(go, "predict", "Give the likely moves in a position");
}

}  // namespace cli
