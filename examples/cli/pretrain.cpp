// maniera pretrain: a population Maia from scratch.
#include "maniera/maia/pretrain.hpp"

#include "maniera/io/store_writer.hpp"
#include "maniera/models/maia3.hpp"
#include "progress_bar.hpp"
#include "run_options.hpp"
#include "selection_options.hpp"

namespace cli {
namespace {

/// Games to sample from: a store as it is, and anything else by way of a temporary one beside the output.
class SampledGames {
 public:
  SampledGames(const GameInputs& inputs, const Population& population, const io::Path& out) {
    const std::vector<io::Path> paths = inputs.paths();
    if (paths.size() == 1 && io::is_store(paths[0])) {
      store_.emplace(paths[0]);
      note_doubts(population.selection);
      return;
    }
    const io::Path path = out.parent_path() / concat('.', out.filename().string(), ".store");
    Ranks& ranks = job::ranks();
    if (ranks.is_first()) write(inputs, population, temporary_ = path);
    ranks.meet();
    store_.emplace(path);
    // A mapping outlives its file's name, except on a file system that other machines share.
    if (ranks.size() == 1) remove_temporary();
  }
  SampledGames(const SampledGames&) = delete;
  SampledGames& operator=(const SampledGames&) = delete;
  ~SampledGames() { remove_temporary(); }

  [[nodiscard]] const io::Store& store() const { return *store_; }

 private:
  static void write(const GameInputs& inputs, const Population& population, const io::Path& path) {
    io::remove_leftovers(path);
    io::StoreWriter writer(path, INT32_MAX);
    io::ReadReport report = inputs.new_report();
    Selection::Doubts doubts;
    io::read_games(
        inputs.paths(), report,
        [&](const chess::Game& game) {
          if (population.selection.takes(game, doubts) && population.takes(game)) writer.add(game);
        },
        [&](const chess::Game& tags) {
          return population.selection.may_take(tags, doubts) &&
                 (tags.time_control_is_guessed || population.takes(tags));
        });
    report.tell_warnings(print_note);
    doubts.tell_to(print_note);
    writer.commit();
  }

  void note_doubts(const Selection& selection) const {
    Selection::Doubts doubts;
    const bool filters = !selection.speed.empty() || selection.since + selection.until > 0;
    for (Index game = 0; filters && game < store().games(); ++game)
      selection.takes(store().tags(game), doubts);
    doubts.tell_to(print_note);
  }

  void remove_temporary() const {
    std::error_code ignored;
    remove(temporary_, ignored);
  }

  io::Path temporary_;
  std::optional<io::Store> store_;
};

struct PretrainCommand {
  GameInputs inputs;
  std::string out, recipe_name = "default", storage = "single", model = "maia", size = "small";
  const CLI::App* flags = nullptr;
  MaiaConfig config;
  Population population;
  std::optional<int> rating;
  RecipeOverrides overrides;
  RunOptions run_options;
  ComputeOptions compute;

  void declare(CLI::App& app) {
    inputs.declare(app);
    app.add_option("--out", out, "Where to save the model (.safetensors)")->required();
    add_word(app, "--model", model, {"maia", "maia3"},
             "The residual tower, or the transformer that takes ratings");
    add_word(app, "--size", size, {"small", "3m", "5m", "23m", "79m"},
             "Of a Maia-3; --channels and --blocks change it");
    add_word(app, "--recipe", recipe_name, {"default", "paper"}, "How to train");
    add_word(app, "--store", storage, {"single", "half"}, "Precision of the saved matrices");
    CLI::Option* band = add_number(app, "--rating", rating, 0, 10'000,
                                   "The paper's band: both players from this rating to 99 above");
    add_number(app, "--min-rating", population.min_rating, 0, 10'000, "Both players at least this")
        ->excludes(band);
    add_number(app, "--max-rating", population.max_rating, 0, 10'000, "Both players at most this")
        ->excludes(band)
        ->default_str("");
    add_filters(app, population.selection);
    add_overrides(app, overrides);
    run_options.declare(app);
    compute.declare(app);
    CLI::App& network = *app.add_option_group("Network");
    flags = &app;
    config.for_each_size([&](const std::string& name, Index& extent) {
      add_number<Index>(network, flag_of(name), extent, 1, 4096, "The official networks' by default");
    });
  }

  /// Nothing for a Maia.
  [[nodiscard]] std::optional<Maia3Config> transformer() const {
    if (model == "maia") {
      if (flags->count("--size") > 0) throw CLI::ValidationError("--size requires --model maia3");
      return std::nullopt;
    }
    for (const char* flag : {"--se-channels", "--value-channels", "--value-hidden"}) {
      if (flags->count(flag) > 0) throw CLI::ValidationError(concat(flag, " excludes --model maia3"));
    }
    if (recipe_name == "paper")
      throw CLI::ValidationError("Maia-3's recipe is not published; leave --recipe out");
    Maia3Config sizes = Maia3Config::named(size);
    if (flags->count("--blocks") > 0) sizes.blocks = config.blocks;
    if (flags->count("--channels") == 0) return sizes;
    const Index head_width = sizes.channels / sizes.heads;
    if (config.channels % head_width != 0)
      throw CLI::ValidationError(concat("--channels must be a multiple of ", head_width));
    sizes.channels = config.channels;
    sizes.heads = config.channels / head_width;
    sizes.mlp_width = 2 * config.channels;
    return sizes;
  }

  void run() {
    job::start();
    const std::optional<Maia3Config> sizes = transformer();
    if (rating) population.max_rating = (population.min_rating = *rating) + 99;
    if (population.min_rating > population.max_rating)
      throw CLI::ValidationError("--min-rating is above --max-rating");
    Device device = compute.open_device(Work::training);
    check_run_files(out, run_options.settings(out), io::game_files(inputs.paths()), job::ranks(),
                    io::check_output_spares_games);
    const io::OutputLock lock(out, job::ranks());
    const SampledGames games(inputs, population, out);
    join_ranks(device);
    const PopulationSampler sampler(games.store(), population, compute.seed);
    const Index positions = sampler.positions();
    const FinetuneRecipe recipe =
        sizes ? FinetuneRecipe::transformer_from_scratch(positions, sizes->channels, overrides)
        : recipe_name == "paper" ? FinetuneRecipe::population_paper(overrides)
                                 : FinetuneRecipe::from_scratch(positions, overrides);
    const std::string digest =
        concat(count_of(games.store().games(), "game"), ' ', short_digest(hash(games.store().checksum())));
    Checkpoints checkpoints = run_options.open(out, digest, device);
    std::cerr << "pretraining on about " << count_of(positions, "position") << ": "
              << count_of(recipe.steps, "step") << " of " << recipe.batch_size << '\n';

    ProgressBar bar;
    Metrics last;
    std::string curve;
    const auto note = [&](const Metrics& now) {
      run_options.log(last = now);
      append_to_curve(curve, now);
    };
    const auto train = [&](auto&& network) {
      return pretrain_model(network, sampler, recipe, RunOptions::supervision(bar, note, &checkpoints));
    };
    Weights weights =
        sizes ? train(Maia3(device, *sizes, compute.seed)) : train(Maia(device, config, compute.seed));
    weights.metadata.insert(
        {{"recipe", recipe_name}, {"steps", format_number(recipe.steps)}, {"curve", curve}});
    if (job::ranks().is_first())
      io::save_safetensors(out, weights, storage == "half" ? io::Precision::half : io::Precision::single);
    checkpoints.remove();
    print(last, games.store().games(), positions, checkpoints.resumed_steps());
  }

  void print(const Metrics& last, Index games, Index positions, Index resumed) const {
    if (compute.json) {
      return print_json({{"games", games},
                         {"positions", positions},
                         {"steps", last.step},
                         {"loss", *last.loss},
                         {"validation", validation_json(last)},
                         {"resumed_from_step", resumed}});
    }
    std::cout << "saved " << io::display(out) << ": " << count_of(last.step, "step") << ", loss "
              << fixed(*last.loss, 3) << '\n';
    if (last.validation_nll)
      std::cout << "held-out games from ply " << default_min_ply << ": accuracy "
                << fixed(*last.validation_accuracy, 4) << ", NLL " << fixed(*last.validation_nll, 4) << '\n';
  }
};

}  // namespace

void add_pretrain(CLI::App& app) {
  add_command<PretrainCommand>(app, "pretrain", "Train a population Maia from scratch");
}

}  // namespace cli
