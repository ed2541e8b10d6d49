// maniera go train and go finetune: a Go network from scratch, or one player's from a trained one.
#include "go_options.hpp"
#include "run_options.hpp"

namespace cli {
namespace {

struct GoTraining {
  GoGames games;
  alphago::TrainOptions options;
  std::string out, storage = "single";
  RunOptions run_options;
  ComputeOptions compute;

  void declare_run(CLI::App& app) {
    app.add_option("--out", out, "Where to save the network (.safetensors)")->required();
    add_number<Index>(app, "--size", options.size, go::smallest_size, go::largest_size,
                      "Learn from boards of this size (default: the commonest)");
    add_word(app, "--store", storage, {"single", "half"}, "Precision of the saved matrices");
    add_overrides(app, options.overrides);
    run_options.declare(app);
    compute.declare(app);
  }

  void train() {
    job::start();
    Device device = compute.open_device(Work::training);
    join_ranks(device);
    options.seed = compute.seed;
    options.storage = storage == "half" ? io::Precision::half : io::Precision::single;
    options.run = run_options.settings(out);
    ProgressBar bar;
    const alphago::TrainReport report = alphago::train_on_files(
        device, games.files(), out, options,
        RunOptions::supervision(bar, [&](const Metrics& now) { run_options.log(now); }));
    compute.json ? print_json(document(report)) : print_lines(report);
  }

  [[nodiscard]] Json document(const alphago::TrainReport& report) const {
    Json result{{"games", report.games},
                {"positions", report.positions},
                {"steps", report.steps},
                {"loss", *report.last.loss},
                {"validation", validation_json(report.last)},
                {"resumed_from_step", report.resumed_steps}};
    if (!options.base.empty()) result.update(report.gain ? to_json(*report.gain) : Json{{"gain", nullptr}});
    return result;
  }

  void print_lines(const alphago::TrainReport& report) const {
    const Metrics& last = report.last;
    std::cout << "saved " << io::display(out) << ": " << count_of(report.steps, "step") << ", loss "
              << fixed(*last.loss, 3) << '\n';
    if (report.gain) {
      std::cout << count_of(report.gain->before.positions, "held-out move") << ": accuracy "
                << fixed(100 * report.gain->before.accuracy(), 2) << "% (base), "
                << fixed(100 * report.gain->after.accuracy(), 2) << "% (personal)\ngain "
                << in_points(report.gain->accuracy) << '\n';
    } else if (!options.base.empty()) {
      std::cout << "none of these games is held out for testing, so the gain is not known\n";
    } else if (last.validation_nll) {
      std::cout << "validation games: accuracy " << fixed(*last.validation_accuracy, 4) << ", NLL "
                << fixed(*last.validation_nll, 4) << '\n';
    }
  }
};

struct GoTrainCommand : GoTraining {
  std::optional<GoPreset> preset;
  std::optional<Index> channels, depth;
  bool untied = false;

  void declare(CLI::App& app) {
    games.declare(app);
    declare_run(app);
    CLI::App& network = *app.add_option_group("Network");
    add_choice(network, "--preset", preset, {go_presets.begin(), go_presets.end()},
               "Which network (default residual)");
    add_number<Index>(network, "--channels", channels, 1, 4096,
                      "Of each layer (default: 48, or AlphaGo's 192)");
    add_number<Index>(network, "--depth", depth, 1, 4096,
                      "Residual blocks (default 6), or AlphaGo's hidden layers (12)");
    network.add_flag("--untied", untied,
                     "Do not tie Clark and Storkey's weights over the board's symmetries");
  }

  void run() {
    GoConfig& config = options.config = GoConfig::of(preset.value_or(GoPreset::residual));
    if (config.is_clark() && (channels || depth))
      throw CLI::ValidationError(
          "Clark and Storkey's networks have fixed sizes; leave out --channels and --depth");
    if (untied && !config.is_clark())
      throw CLI::ValidationError("--untied is for --preset clark or clark-medium");
    config.channels = channels.value_or(config.channels);
    config.depth = depth.value_or(config.depth);
    config.tied = untied ? Tied::no : Tied::yes;
    train();
  }
};

struct GoFinetuneCommand : GoTraining {
  std::string base = io::shipped_go_network().string();

  void declare(CLI::App& app) {
    games.declare(app)->required();
    app.add_option("--base", base, "The network to start from (default: the shipped one)")
        ->check(CLI::ExistingFile);
    declare_run(app);
  }

  void run() {
    options.base = base;
    train();
  }
};

}  // namespace

void add_go_train(CLI::App& go) {
  add_command<GoTrainCommand>(go, "train", "Train a network to predict moves");
  add_command<GoFinetuneCommand>(go, "finetune", "Fine-tune a network on one player's moves");
}

}  // namespace cli
