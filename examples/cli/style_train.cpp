// maniera style train: from a folder of players to a calibrated style encoder.
#include <map>

#include "maniera/io/model_file.hpp"
#include "maniera/maia/provenance.hpp"
#include "maniera/style/train.hpp"
#include "run_options.hpp"
#include "style_options.hpp"

namespace cli {
namespace {

struct StyleTrainCommand {
  PlayerFolders folders;
  std::string out, preset = "small", loss, optimizer, storage, base, crowd;
  std::map<std::string, std::optional<Index>> sizes;
  std::optional<Index> steps, players, games, norm_players, recompute, base_steps, unreserved;
  std::optional<double> rate, weight_decay, opening_weight, square_weight, crowd_share;
  style::RosterOptions roster;
  RunOptions run_options;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    folders.declare(app);
    app.add_option("--out", out, "Where to save the encoder (.safetensors)")->required();
    app.add_option("--preset", preset, "The network and recipe that the other options change")
        ->check(CLI::IsMember({"small", "compact", "paper"}))
        ->capture_default_str();
    app.add_option("--base", base,
                   "A Maia, or 'shipped' as for compact: it starts the tower and makes the scores open-set");
    app.add_option("--crowd", crowd,
                   "A folder or store of more players to train on, none of whom is held out");
    add_number(app, "--hold-out", roster.held_out, 0.0, 0.9,
               "Share of the players kept out altogether, to test on");
    add_number(app, "--validation", roster.validation, 0.0, 0.9,
               "Share of the players, at least 2, kept for validation");
    add_count(app, "--reserve", roster.reserved_games, 0,
              "Games of each training player kept out, up to half");
    add_count(app, "--unreserved", unreserved, 0,
              "Games of each that are trained on before any is kept out (compact: 300)");
    app.add_option("--store", storage, "Precision of the saved matrices (half; paper: single)")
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
    add_number(app, "--square-weight", square_weight, 0.0, 1e3, "Weight of the loss for telling its squares");
    add_number(app, "--crowd-share", crowd_share, 0.0, 1.0,
               "Share of a batch's players that is from the crowd (a third)");
    add_count(app, "--base-steps", base_steps, 0, "Steps that adapt the base to the training games");
    app.add_option("--optimizer", optimizer, "The optimiser, with its schedule")
        ->check(CLI::IsMember({"sgd", "adamw", "muon"}));
    add_number(app, "--rate", rate, 1e-12, 10.0, "Peak learning rate");
    add_number(app, "--weight-decay", weight_decay, 0.0, 10.0, "Weight decay");
  }

  [[nodiscard]] StyleConfig network() const {
    StyleConfig config = preset == "paper"   ? StyleConfig::paper()
                         : preset == "small" ? StyleConfig::small()
                                             : StyleConfig::compact();
    config.for_each_size(
        [&](const char* name, Index& size, auto...) { size = sizes.at(name).value_or(size); });
    return config;
  }

  [[nodiscard]] style::Recipe recipe() const {
    style::Recipe r = preset == "paper"   ? style::Recipe::paper()
                      : preset == "small" ? style::Recipe::small()
                                          : style::Recipe::compact();
    r.steps = steps.value_or(r.steps);
    r.players = players.value_or(r.players);
    r.games = games.value_or(r.games);
    r.norm_players = norm_players.value_or(r.norm_players);
    r.recompute = recompute.value_or(r.recompute) != 0;
    r.opening_weight = opening_weight.value_or(r.opening_weight);
    r.rate = rate.value_or(r.rate);
    r.weight_decay = weight_decay.value_or(r.weight_decay);
    if (!loss.empty()) r.loss = loss == "ge2e" ? style::Recipe::ge2e : style::Recipe::player_vectors;
    r.square_weight = square_weight.value_or(r.square_weight);
    r.crowd_share = crowd_share.value_or(r.crowd_share);
    r.base_steps = base_steps.value_or(r.base_steps);
    if (!optimizer.empty()) std::tie(r.adamw, r.muon) = std::pair(optimizer != "sgd", optimizer == "muon");
    return r;
  }

  /// Empty if there is none.
  [[nodiscard]] io::Path base_file() const {
    return base == "shipped" || (base.empty() && preset == "compact") ? io::shipped_base() : io::Path(base);
  }

  void run() {
    job::start();
    if (base_steps && base_file().empty()) throw CLI::ValidationError("--base-steps requires --base");
    if (crowd_share && crowd.empty()) throw CLI::ValidationError("--crowd-share requires --crowd");
    Device device = compute.open_device(Work::training);
    std::vector<io::Path> inputs = folders.paths();
    if (!crowd.empty()) inputs.emplace_back(crowd);
    inputs = io::game_files(inputs);
    std::optional<Weights> base_weights;
    if (!base_file().empty()) base_weights = io::load_weights(inputs.emplace_back(base_file()));
    check_run_files(out, run_options.settings(out), inputs, job::ranks(), io::check_output_spares_games);
    const io::OutputLock lock(out, job::ranks());
    ProgressBar bar;
    style::Recipe chosen = recipe();
    roster.unreserved_games = unreserved.value_or(preset == "compact" ? 300 : 0);
    std::optional<io::Store> store;
    if (folders.arguments.size() == 1 && io::is_store(folders.arguments[0]))
      store.emplace(folders.arguments[0]);
    style::Corpus corpus = store ? style::Corpus(*store, roster, chosen.games, compute.seed)
                                 : style::Corpus(folders.read(bar), roster, chosen.games, compute.seed);
    if (!crowd.empty()) corpus.add_crowd(PlayerFolders{{crowd}, folders.strict}.read(bar), chosen.games);
    if (corpus.left_out() > 0)
      std::cerr << "left out " << count_of(corpus.left_out(), "player") << " with too few games"
                << (crowd.empty() ? "" : ", or who are in the crowd and have a name or a game of the others'")
                << '\n';
    const auto validating = std::ranges::count_if(corpus.sample(), [&](const chess::Player& player) {
      return corpus.roster().exposure(player.name) == style::Exposure::validation;
    });
    if (base_weights && validating < 10)
      std::cerr << "only " << count_of(validating, "validation player")
                << ": the encoder's probabilities will be too sure; add players or raise --validation\n";
    const Index seen = corpus.training_players().count;
    if (!players) chosen.players = std::min(chosen.players, seen);
    join_ranks(device);
    const std::string digest =
        concat(count_of(std::ssize(corpus.names()), "player"), ' ', short_digest(hash(corpus.digest())),
               base_weights ? " and the base " + checksum_of_values(*base_weights) : "");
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
                     RunOptions::supervision(bar, note, &checkpoints), base_weights);
    const bool half = storage.empty() ? preset != "paper" : storage == "half";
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
                         {"trained_players", corpus.training_players().count},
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
