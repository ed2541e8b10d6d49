// The part of gpu_check.sh that needs only the library: parity, brief training, and our side of the timings.
#include <chrono>
#include <iostream>
#include <string>

#include "maniera/check/open_gpu.hpp"
#include "maniera/chess/simulate.hpp"
#include "maniera/maia/evaluate.hpp"
#include "maniera/maia/finetune.hpp"
#include "maniera/style/trainer.hpp"

#if defined(MANIERA_MPI)
#include "maniera/backend/mpi.hpp"
#endif

namespace {

using namespace maniera;

/// `tiny` shrinks everything until the emulator can run it, to try this program without a GPU.
struct Sizes {
  bool tiny;
  MaiaConfig maia =
      tiny ? MaiaConfig{.channels = 8, .blocks = 1, .value_channels = 4, .value_hidden = 4} : MaiaConfig{};
  StyleConfig style = tiny ? StyleConfig{.channels = 4,
                                         .blocks = 1,
                                         .move_channels = 4,
                                         .keep_squares = 1,
                                         .width = 8,
                                         .layers = 1,
                                         .heads = 1,
                                         .head_width = 4,
                                         .mlp_width = 8,
                                         .embedding = 8,
                                         .window = 2}
                           : StyleConfig::paper();
  style::Recipe recipe = tiny ? style::Recipe{.players = 2, .games = 2} : style::Recipe::paper();
  Index batch = tiny ? 2 : 256;
};

bool check_parity(check::Depth depth) {
  const check::Comparison compare(depth);
  bool passed = true;
  for (const cuda::Options& options : check::all_gpu_paths()) {
    const std::optional<Error> error = catch_error([&] {
      Device device(1, check::open_unchecked_gpu(options));
      const std::vector<check::Finding> findings = compare(device, options.precision);
      std::cout << check::describe(device.name(), findings);
      passed &= std::ranges::all_of(findings, &check::Finding::passed);
    });
    if (error)
      std::cout << name(options.precision) << ", " << name(options.kernels) << ": " << error->what() << '\n';
    passed &= !error;
  }
  return passed;
}

template <class Run>
double loss_after(Run& run, Index steps) {
  for (Index step = 0; step < steps; ++step) run.step();
  return run.take_loss();
}

/// Each model's mean loss over the first and the second half of a short run.
std::vector<double> train_briefly(Device& device, const Sizes& sizes) {
  const Index steps = sizes.tiny ? 2 : 30;
  Maia model(device, sizes.maia, 1);
  const auto games = chess::simulated_games(300, 40, 7);
  Finetuner maia(model, games, FinetuneRecipe::paper({.batch_size = sizes.batch, .rate = 0.01}), 0);
  const StyleConfig narrow{.channels = 16,
                           .blocks = 1,
                           .move_channels = 8,
                           .keep_squares = 1,
                           .width = 64,
                           .layers = 2,
                           .heads = 2,
                           .head_width = 16,
                           .mlp_width = 128,
                           .embedding = 32,
                           .window = 16};
  const auto players = chess::simulated_players(12, 20, 50);
  style::Trainer style(device, sizes.tiny ? sizes.style : narrow,
                       sizes.tiny ? sizes.recipe : style::Recipe{.players = 8, .games = 4, .rate = 0.002},
                       players, 0);
  return {loss_after(maia, steps), loss_after(maia, steps), loss_after(style, steps),
          loss_after(style, steps)};
}

bool check_training(const Sizes& sizes) {
  const auto report = [&](Device&& device) {
    const std::vector<double> losses = train_briefly(device, sizes);
    std::cout << device.name() << ": Maia " << losses[0] << " then " << losses[1] << ", style " << losses[2]
              << " then " << losses[3] << '\n';
    return losses;
  };
  const std::vector<double> expected = report(Device(system::usable_threads()));
  bool passed = true;
  for (const cuda::Options& options : check::all_gpu_paths()) {
    const std::vector<double> losses = report(Device(1, check::open_unchecked_gpu(options)));
    for (std::size_t i = 0; i < losses.size(); ++i)
      passed &= std::abs(losses[i] - expected[i]) < 0.05 * expected[i] + 0.02;
    passed &= sizes.tiny || (losses[1] < losses[0] && losses[3] < losses[2]);
  }
  return passed;
}

/// NCCL alone, in and out of a graph; then with several ranks, both models against one CPU.
bool check_ranks(Ranks& ranks, const Sizes& sizes) {
  constexpr Index count = 1000;
  Device device(1, check::open_unchecked_gpu({}));
  device.join(ranks);
  bool passed = true;
  {
    Tape tape(device);
    Replay replay;
    float* values = tape.allocate(count);
    for (int step = 1; step <= 4; ++step) {
      const std::vector<float> own(count, static_cast<float>(step * (ranks.rank() + 1)));
      device.repeat(replay, [&] {
        device.upload(values, own.data(), count);
        device.begin_sum(values, count);
        device.finish_sums();
        device.run(op::Combine<float>{.size = count, .a = values, .a_scale = 2, .y = values});
      });
      passed &= tape.download(values, count) ==
                std::vector<float>(count, static_cast<float>(step * ranks.size() * (ranks.size() + 1)));
    }
  }
  if (ranks.size() > 1) {
    Device alone(std::max(1, system::usable_threads() / ranks.size()));
    const std::vector<double> expected = train_briefly(alone, sizes);
    const std::vector<double> losses = train_briefly(device, sizes);
    for (std::size_t i = 0; i < losses.size(); ++i)
      passed &= std::abs(losses[i] - expected[i]) < (sizes.tiny ? 1e-4 : 0.05) * expected[i];
  }
  std::cout << concat("NCCL, rank ", ranks.rank(), " of ", ranks.size(), " on ", device.name(),
                      passed ? ": right\n" : ": WRONG\n");
  return passed;
}

bool check_nccl(const Sizes& sizes) {
#if defined(MANIERA_MPI)
  if (std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("PMI_SIZE") != nullptr) {
    MpiRanks ranks;
    Cuda::choose_gpu(ranks.local_rank());
    const bool passed = check_ranks(ranks, sizes);
    MpiRanks::finish();
    return passed;
  }
#endif
  return check_ranks(Ranks::alone(), sizes);
}

/// What compute-sanitizer watches: the fused path with every shape of check, and a captured step.
bool check_fused_path(const Sizes& sizes) {
  const check::Comparison compare(sizes.tiny ? check::Depth::quick : check::Depth::full);
  bool passed = true;
  for (const cuda::Precision precision : {cuda::Precision::fp32, cuda::Precision::bf16}) {
    Device device(1, check::open_unchecked_gpu({precision}));
    Maia model(device, sizes.maia, 1);
    finetune(model, chess::simulated_games(4, 20, 1), FinetuneRecipe::paper({.steps = 3, .batch_size = 2}),
             0);
    passed &= std::ranges::all_of(compare(device, precision), &check::Finding::passed);
  }
  return passed;
}

/// For each line of standard input, "WORK PRECISION KERNELS PLAYERS SECONDS", prints the seconds that a step
/// takes.
void serve_timings(const Sizes& sizes) {
  const auto games = chess::simulated_games(500, 80, 0);
  const auto players = chess::simulated_players(40, 20, 80);
  std::string work, precision, kernels;
  style::Recipe recipe = sizes.recipe;
  for (double budget = 0; std::cin >> work >> precision >> kernels >> recipe.players >> budget;) {
    const std::vector<cuda::Options> paths = check::all_gpu_paths();
    const auto path = std::ranges::find_if(paths, [&](const cuda::Options& o) {
      return name(o.precision) == precision && name(o.kernels) == kernels;
    });
    require(path != paths.end() && (work == "maia" || work == "default" || work == "style"), "cannot time ",
            work, ' ', precision, ' ', kernels);
    Device device(1, check::open_unchecked_gpu(*path));
    const auto seconds_a_step = [&](auto&& run) {
      const auto time = [&](Index steps) {
        return HostBackend::seconds([&] { loss_after(run, steps); }) / static_cast<double>(steps);
      };
      time(2);
      return time(1 + static_cast<Index>(budget / time(2)));
    };
    Maia model(device, sizes.maia, 0);
    const FinetuneRecipe of_maia =
        work == "maia" ? FinetuneRecipe::paper({.batch_size = sizes.batch})
                       : FinetuneRecipe::blended(games, {.steps = 1'000'000, .batch_size = sizes.batch / 2});
    std::cout << (work == "style" ? seconds_a_step(style::Trainer(device, sizes.style, recipe, players, 0))
                                  : seconds_a_step(Finetuner(model, games, of_maia, 0)))
              << '\n';
  }
}

/// The whole of the paper's recipe, data loading included. A run that is cut short has still shown its pace.
void time_paper_recipe(const Sizes& sizes) {
  Device device(1, check::open_unchecked_gpu({cuda::Precision::bf16}));
  Maia model(device, sizes.maia, 0);
  const auto games = chess::simulated_games(3000, 80, 7);
  const FinetuneRecipe recipe =
      FinetuneRecipe::paper({.steps = sizes.tiny ? 4 : 30'000, .batch_size = sizes.batch});
  const auto start = std::chrono::steady_clock::now();
  Index told = 0;
  const auto tell_pace = [&](const Progress& now) {
    if (now.done < told + 5000 || now.done == now.total) return;
    std::cout << "  " << (told = now.done) << " steps after "
              << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << " s\n";
  };
  const double seconds = HostBackend::seconds([&] { finetune(model, games, recipe, 0, tell_pace); });
  std::cout << device.name() << ": " << recipe.steps << " steps of " << recipe.batch_size << " in " << seconds
            << " s\n";
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string part = argc > 1 ? argv[1] : "";
  const Sizes sizes{argc > 2 && std::string(argv[2]) == "tiny"};
  std::cout << std::unitbuf;  // A crash or a time limit must not take what is known with it.
  if (part == "quick") return check_parity(check::Depth::quick) ? 0 : 1;
  if (part == "parity") return check_parity(sizes.tiny ? check::Depth::quick : check::Depth::full) ? 0 : 1;
  if (part == "fused") return check_fused_path(sizes) ? 0 : 1;
  if (part == "training") return check_training(sizes) ? 0 : 1;
  if (part == "nccl") return check_nccl(sizes) ? 0 : 1;
  require(part == "timings" || part == "recipe",
          "usage: gpu_check quick|parity|fused|training|nccl|timings|recipe [tiny]");
  part == "timings" ? serve_timings(sizes) : time_paper_recipe(sizes);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
