// maniera style train: from a folder of players to a calibrated style encoder.
#include <map>

#include "maniera/style/train.hpp"
#include "run_options.hpp"
#include "style_options.hpp"

namespace cli {
namespace {

struct StyleTrainCommand {
  std::string folder, out, preset = "small", loss, optimizer, storage;
  std::map<std::string, std::optional<Index>> sizes;
  std::optional<Index> steps, players, games, norm_players, recompute;
  std::optional<double> rate, weight_decay, opening_weight;
  style::RosterOptions roster;
  bool strict = false;
  RunOptions run_options;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    add_players_folder(app, folder, strict);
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
    run_options.declare(app);
    compute.declare(app);
    declare_recipe(*app.add_option_group("Recipe"));
    CLI::App& network = *app.add_option_group("Network");
    StyleConfig().for_each_size(
        [&](const std::string& name, Index, Index least, Index most, const char* meaning) {
          add_number(network, flag_of(name), sizes[name], least, most, meaning);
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
    job::start();
    Device device = compute.open_device(Work::training);
    check_run_files(out, run_options.settings(out), io::game_files(std::vector<io::Path>{folder}),
                    job::ranks(), io::check_output_spares_games);
    const io::OutputLock lock(out, job::ranks());
    ProgressBar bar;
    style::Recipe chosen = recipe();
    std::optional<io::Store> store;
    if (io::is_store(folder)) store.emplace(folder);
    const style::Corpus corpus =
        store ? style::Corpus(*store, roster, chosen.games, compute.seed)
              : style::Corpus(read_everyone(folder, strict, bar), roster, chosen.games, compute.seed);
    if (corpus.left_out() > 0)
      std::cerr << "left out " << count_of(corpus.left_out(), "player") << " with too few games\n";
    const Index seen = corpus.training_players().count;
    if (!players) chosen.players = std::min(chosen.players, seen);
    join_ranks(device);
    const std::string digest =
        concat(count_of(std::ssize(corpus.names()), "player"), ' ', short_digest(hash(corpus.digest())));
    Checkpoints checkpoints = run_options.open(out, digest, device);
    std::cerr << "training on " << count_of(seen, "player") << ": " << count_of(chosen.steps, "step") << '\n';

    Metrics last;
    const auto note = [&](const Metrics& now) {
      bar.end_line();
      run_options.log(last = now);
      std::cerr << "step " << now.step << ": " << describe(now) << '\n';
    };
    const style::Trained trained =
        style::train(device, device.host(), corpus, network(), chosen, compute.seed,
                     RunOptions::supervision(bar, note, &checkpoints));
    const bool half = storage.empty() ? preset == "small" : storage == "half";
    if (job::ranks().is_first())
      io::save_safetensors(out, trained.weights, half ? io::Precision::half : io::Precision::single);
    checkpoints.remove();
    print(corpus, last, trained.validation, checkpoints.resumed_steps());
  }

  void print(const style::Corpus& corpus, const Metrics& last, const style::Validation& validation,
             Index resumed) const {
    Json names{{"unseen", Json::array()}, {"validation", Json::array()}, {"seen", Json::array()}};
    for (const std::string& name : corpus.names())
      names[style::name_of(corpus.roster().exposure(name))].push_back(name);
    if (compute.json) {
      return print_json({{"steps", last.step},
                         {"loss", *last.loss},
                         {"validation",
                          {{"k", validation.k},
                           {"query_games", style::Validation::query_games},
                           {"accuracy", validation.accuracy}}},
                         {"players", names},
                         {"resumed_from_step", resumed}});
    }
    std::cout << "saved " << io::display(out) << ": " << count_of(last.step, "step") << " on "
              << corpus.training_players().count << " players, " << names["unseen"].size()
              << " more held out\n"
              << describe(last) << " among " << validation.players << " players, from up to "
              << style::Validation::query_games << " games at k = " << validation.k << '\n';
  }

  static std::string describe(const Metrics& metrics) {
    return concat("loss ", fixed(metrics.loss.value_or(NAN), 3), ", validation top-1 ",
                  fixed(metrics.validation_accuracy.value_or(NAN), 3));
  }
};

}  // namespace

void add_style_train(CLI::App& style) {
  add_command<StyleTrainCommand>(style, "train", "Train a style encoder");
}

}  // namespace cli
