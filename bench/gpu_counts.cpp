// For gpu_budget.py: what the real back end asks of a device that takes no time, as lines of "name value".
#include <algorithm>
#include <iostream>

#include "counting_runtime.hpp"
#include "maniera/backend/cuda.hpp"
#include "maniera/chess/simulate.hpp"
#include "maniera/maia/finetune.hpp"
#include "maniera/style/trainer.hpp"

namespace {

using namespace maniera;

/// Counts the second step, which a graph captures, and times later ones: the median of nine runs.
template <class Run>
void count_and_time(const std::string& name, Run& run, Index steps) {
  run.step();
  const RuntimeCounts before = runtime_counts();
  run.step();
  std::cout << name << "_launches " << runtime_counts().launches - before.launches << '\n'
            << name << "_cublas_calls " << runtime_counts().products - before.products << '\n'
            << name << "_copies " << runtime_counts().device_copies - before.device_copies << '\n';
  std::vector<double> seconds(9);
  for (double& taken : seconds) {
    taken = HostBackend::seconds([&] {
      for (Index step = 0; step < steps; ++step) run.step();
    });
  }
  std::ranges::sort(seconds);
  std::cout << name << "_host_ms " << 1e3 * seconds[4] / static_cast<double>(steps) << '\n';
}

}  // namespace

int main() try {
  const auto games = chess::simulated_games(3000, 80, 7);
  for (const bool is_paper : {true, false}) {
    Cuda device({cuda::Precision::bf16});
    Maia model(device, MaiaConfig{}, 0);
    Finetuner run(model, games, is_paper ? FinetuneRecipe::paper() : FinetuneRecipe::blended(games), 0);
    count_and_time(is_paper ? "maia" : "maia_default", run, 500);
  }
  runtime_counts().device_bytes = 0;
  Cuda device({cuda::Precision::bf16});
  const auto players = chess::simulated_players(40, 20, 80);
  style::Trainer run(device, StyleConfig::paper(), {.recompute = false}, players, 0);
  count_and_time("style", run, 3);
  std::cout << "style_device_gb " << static_cast<double>(runtime_counts().device_bytes) / 1e9 << '\n'
            << "most_shared_kb " << static_cast<double>(runtime_counts().most_shared_bytes) / 1024 << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
