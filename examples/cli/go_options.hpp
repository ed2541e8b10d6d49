// What the Go commands share: their games and their network.
#pragma once

#include "maniera/alphago/jobs.hpp"
#include "maniera/io/model_folders.hpp"
#include "selection_options.hpp"

namespace cli {

void add_go_games(CLI::App& go);
void add_go_train(CLI::App& go);
void add_go_evaluate(CLI::App& go);
void add_go_predict(CLI::App& go);
void add_go_filters(CLI::App& go);

inline constexpr const char* sgf_inputs =
    "SGF files (plain, gzip, zstd, bzip2 or zip), folders, or - for standard input";

struct GoGames {
  GameInputs inputs;
  alphago::Selection selection;

  /// Gives the option that names a player.
  CLI::Option* declare(CLI::App& app) {
    inputs.declare(app, sgf_inputs);
    add_date(app, "--since", selection.since, false, "Only games from this date on");
    add_date(app, "--until", selection.until, true, "Only games up to this date");
    return app
        .add_option("--player", selection.player, "Only this player's moves; repeat it for other names")
        ->allow_extra_args(false);
  }

  [[nodiscard]] alphago::GameFiles files() const { return {inputs.paths(), selection, inputs.strict}; }
};

struct GoModel {
  std::string path = io::shipped_go_network().string();
  int symmetries = 1;

  void declare_path(CLI::App& app) {
    app.add_option("--model", path, "A Go network (default: the shipped one)");
  }
  void declare(CLI::App& app) {
    declare_path(app);
    add_number(app, "--symmetries", symmetries, 1, square_symmetries,
               "Average over this many turned and mirrored boards");
  }

  [[nodiscard]] GoNetwork<Device> load(Device& device) const { return {device, io::load_safetensors(path)}; }
};

}  // namespace cli
