// maniera style train: from a folder of players to a calibrated style encoder.
#include <map>

#include "maniera/tasks/style/train.hpp"
#include "metrics_log.hpp"
#include "style_options.hpp"

namespace cli {
namespace {

struct StyleTrainCommand {
  std::string folder, out, preset = "small", loss, optimizer, storage;
  std::map<std::string, std::optional<Index>> sizes;
  std::optional<Index> steps, players, games, norm_players, recompute;
  std::optional<double> rate, weight_decay, opening_weight;
  style::RosterOptions roster;
  MetricsLog metrics;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    add_players_folder(app, folder);
    app.add_option("--out", out, "Where to save the encoder (.safetensors)")->required();
    app.add_option("--preset", preset, "The network and recipe that the other options change")
        ->check(CLI::IsMember({"small", "paper"}))
        ->capture_default_str();
    add_number(app, "--hold-out", roster.held_out, 0.0, 0.9,
               "Share of the players kept out altogether, to test on");
    add_number(app, "--validation", roster.validation, 0.0, 0.9,
               "Share of the players, at least 2, kept for validation");
    add_count(app, "--reserve", roster.reserved_games, 0,
              "Games of each training player kept out, up to half");
    app.add_option("--store", storage, "Precision of the saved matrices (small: half)")
        ->check(CLI::IsMember({"single", "half"}));
    metrics.declare(app);
    compute.declare(app);
    declare_recipe(*app.add_option_group("Recipe"));
    CLI::App& network = *app.add_option_group("Network");
    StyleConfig().for_each_size(
        [&](const std::string& name, Index, Index least, Index most, const char* meaning) {
          std::string flag = "--" + name;
          std::ranges::replace(flag, '_', '-');
          add_number(network, flag, sizes[name], least, most, meaning);
        });
  }

  void declare_recipe(CLI::App& app) {
    add_count(app, "--steps", steps, 1, "Steps");
    add_number<Index>(app, "--players", players, 2, 4096, "Players in a batch");
    add_number<Index>(app, "--games", games, 2, 4096, "Games of each");
    add_number<Index>(app, "--norm-players", norm_players, 1, 4096,
                      "Games that share batch-norm statistics, in multiples of --games");
    add_number<Index>(app, "--recompute", recompute, 0, 1, "1 keeps one such group's activations at a time");
    app.add_option("--loss", loss, "The loss")->check(CLI::IsMember({"ge2e", "player-vectors"}));
    add_number(app, "--opening-weight", opening_weight, 0.0, 1e3,
               "Weight of the loss for telling a game's opening");
    app.add_option("--optimizer", optimizer, "The optimiser, with its schedule")
        ->check(CLI::IsMember({"sgd", "adamw"}));
    add_number(app, "--rate", rate, 1e-12, 10.0, "Peak learning rate");
    add_number(app, "--weight-decay", weight_decay, 0.0, 10.0, "Weight decay");
  }

  [[nodiscard]] StyleConfig network() const {
    StyleConfig config = preset == "paper" ? StyleConfig::paper() : StyleConfig::small();
    config.for_each_size(
        [&](const char* name, Index& size, auto...) { size = sizes.at(name).value_or(size); });
    return config;
  }

  [[nodiscard]] style::Recipe recipe() const {
    style::Recipe r = preset == "paper" ? style::Recipe::paper() : style::Recipe::small();
    r.steps = steps.value_or(r.steps);
    r.players = players.value_or(r.players);
    r.games = games.value_or(r.games);
    r.norm_players = norm_players.value_or(r.norm_players);
    r.recompute = recompute.value_or(r.recompute) != 0;
    r.opening_weight = opening_weight.value_or(r.opening_weight);
    r.rate = rate.value_or(r.rate);
    r.weight_decay = weight_decay.value_or(r.weight_decay);
    if (!loss.empty()) r.loss = loss == "ge2e" ? style::Recipe::ge2e : style::Recipe::player_vectors;
    if (!optimizer.empty()) r.adamw = optimizer == "adamw";
    return r;
  }

  void run() {
    Device device = compute.open_device();
    io::check_output(out, io::player_files(folder));
    metrics.check(out, io::player_files(folder));
    ProgressBar bar;
    std::vector<chess::Player> everyone;
    for_each_player(folder, "reading", bar,
                    [&](chess::Player&& player) { everyone.push_back(std::move(player)); });
    const style::Roster split(everyone, roster, compute.seed);
    Json names{{"unseen", Json::array()}, {"validation", Json::array()}, {"seen", Json::array()}};
    for (const chess::Player& player : everyone)
      names[style::name_of(split.exposure(player.name))].push_back(player.name);
    style::Recipe chosen = recipe();
    if (!players) chosen.players = std::min<Index>(chosen.players, static_cast<Index>(names["seen"].size()));

    style::Validation last;
    const auto validated = [&](const style::Validation& validation) {
      bar.end_line();
      metrics.add({{"step", validation.step},
                   {"loss", validation.loss},
                   {"validation_accuracy", validation.accuracy}});
      std::cerr << "step " << validation.step << ": " << describe(last = validation) << '\n';
    };
    const Weights weights = style::train(device, device.host(), everyone, split, network(), chosen,
                                         compute.seed, {bar.listener(), validated});
    const bool half = storage.empty() ? preset == "small" : storage == "half";
    io::save_safetensors(out, weights, half ? io::Precision::half : io::Precision::single);
    if (compute.json) {
      return print_json(
          {{"steps", last.step},
           {"loss", last.loss},
           {"validation",
            {{"k", last.k}, {"query_games", style::Validation::query_games}, {"accuracy", last.accuracy}}},
           {"players", names}});
    }
    std::cout << "saved " << io::display(out) << ": " << counted(last.step, "step") << " on "
              << names["seen"].size() << " players, " << names["unseen"].size() << " more held out\n"
              << describe(last) << '\n';
  }

  static std::string describe(const style::Validation& v) {
    return concat("loss ", fixed(v.loss, 3), ", top-1 ", fixed(v.accuracy, 3), " among ", v.players,
                  " validation players from up to ", style::Validation::query_games, " games at k = ", v.k);
  }
};

}  // namespace

void add_style_train(CLI::App& style) {
  add_command<StyleTrainCommand>(style, "train", "Train a style encoder");
}

}  // namespace cli
