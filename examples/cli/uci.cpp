// maniera uci: a model as a chess engine, on standard input and output.
#include "maniera/uci/engine.hpp"

#include <cstdlib>

#include "model_options.hpp"

namespace cli {
namespace {

struct UciCommand {
  std::string model_path;
  play::UciOptions options;
  RatingOptions ratings;
  ModelOptions model_options;
  ComputeOptions compute;
  const CLI::Option* seed_flag = nullptr;

  void declare(CLI::App& app) {
    add_model_argument(app, model_path)
        ->required(false)
        ->description(
            "A .safetensors model, an lc0 .pb.gz or a Maia-3; else $MANIERA_MODEL, or one beside the "
            "program");
    add_number(app, "--temperature", options.temperature, 0.0, play::UciOptions::highest_temperature,
               "0 plays the likeliest move, 1 each as often as the player would");
    app.add_flag("--human-pause", options.human_pause, "Wait before moving, as far as the clock allows");
    app.add_flag("--search", options.searches, "Search with the model as the prior, within the limits of go");
    ratings.declare(app, "the model's player's, or 1500");
    model_options.declare(app);
    compute.declare(app);
    app.remove_option(app.get_option("--json"));
    seed_flag =
        app.get_option("--seed")->description("Seed of sampling (default: a new one)")->default_str("");
  }

  [[nodiscard]] io::Path default_model() const {
    if (!model_path.empty()) return model_path;
    if (const char* named = std::getenv("MANIERA_MODEL"); named != nullptr && *named != '\0') return named;
    if (const std::optional<io::Path> found = io::model_beside(system::executable_path())) return *found;
    fail("no model: set the option WeightsFile or the variable MANIERA_MODEL, or put one beside the program");
  }

  void run() const {
    Device device = compute.open_device(Work::light);
    play::UciOptions start = options;
    start.weights_file = model_path;
    if (seed_flag->count() > 0) start.seed = static_cast<int>(compute.seed & play::UciOptions::largest_seed);
    start.rating = ratings.own.value_or(0);
    start.opponent_rating = ratings.opponent.value_or(0);
    play::UciEngine<Device, AnyMaia<Device>> engine(
        device, std::cout, "maniera " MANIERA_VERSION, start, [this](const std::string& file) {
          Weights weights = model_options.load(file.empty() ? default_model() : io::Path(file));
          if (file == model_path) ratings.check(weights);
          return weights;
        });
    // Without a MODEL it must stay up, since the GUI has yet to send WeightsFile.
    require(model_path.empty() || engine.model_problem().empty(), engine.model_problem());
    std::cin.tie(nullptr);  // Reading must not flush a stream that the engine's timer writes to.
    engine.serve(std::cin);
  }
};

}  // namespace

void add_uci(CLI::App& app) { add_command<UciCommand>(app, "uci", "Play as a UCI engine"); }

}  // namespace cli
