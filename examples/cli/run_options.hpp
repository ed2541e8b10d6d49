// What the training commands share: checkpoints, metrics, and checking the outputs before the work.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "maniera/maia/finetune_recipe.hpp"
#include "maniera/train/run_files.hpp"
#include "maniera/train/training.hpp"
#include "options.hpp"

namespace cli {

class RunOptions {
 public:
  void declare(CLI::App& app) {
    app_ = &app;
    add_count(app, "--checkpoint-every", every_, 1,
              "Steps between checkpoints in OUT.checkpoint (default: every 15 s)");
    app.add_flag("--resume", resume_, "Go on from OUT.checkpoint, if there is one");
    app.add_option("--metrics", metrics_path_, "Write the loss and validation scores here, as JSON lines");
  }

  [[nodiscard]] bool has_metrics() const { return !metrics_path_.empty(); }

  [[nodiscard]] RunSettings settings(const std::string& out) const {
    // Release 0.1 stored the precision with the run. It is part of the machine.
    RunSettings run{every_.value_or(0), resume_, {}, identity({}), {"--precision"}};
    if (!has_metrics()) return run;
    for (const io::Path& other : {io::Path(out), checkpoint_of(out), checkpoint_of(out) += ".old"})
      require(weakly_canonical(absolute(io::Path(metrics_path_))) != weakly_canonical(absolute(other)),
              "--metrics and --out name the same file");
    run.other_outputs.emplace_back(metrics_path_);
    return run;
  }

  /// A signal saves a checkpoint before it ends the program.
  static Supervision supervision(ProgressBar& bar, std::function<void(const Metrics&)> measured,
                                 Checkpoints* checkpoints = nullptr) {
    return {bar.listener(), std::move(measured), checkpoints, bar.note(), true};
  }

  /// Every option that can change the result, so that a new one cannot be forgotten. Paths and names are left
  /// to the digests of what they lead to, which `inputs` holds.
  [[nodiscard]] Metadata identity(Metadata inputs) const {
    constexpr std::array<std::string_view, 20> neutral{
        "GAMES",        "FOLDER",         "--player",    "--base",   "--out",      "--strict",
        "--json",       "--threads",      "--device",    "--resume", "--metrics",  "--checkpoint-every",
        "--store",      "--side-by-side", "--precision", "POLICY",   "--finisher", "--keep-games",
        "--test-games", "--crowd"};
    std::vector<const CLI::App*> groups = app_->get_subcommands([](const CLI::App*) { return true; });
    groups.push_back(app_);
    for (const CLI::App* group : groups) {
      for (const CLI::Option* option : group->get_options()) {
        if (option->count() == 0 || std::ranges::count(neutral, option->get_name()) > 0) continue;
        const std::string& text = option->results().back();
        const std::optional<double> number =
            parse_number<std::uint64_t>(text) ? std::nullopt : parse_number<double>(text);
        if (text != option->get_default_str())
          inputs[option->get_name()] = number ? format_number(*number) : text;
      }
    }
    inputs["the command"] = app_->get_name();
    return inputs;
  }

  [[nodiscard]] Checkpoints open(const std::string& out, const std::string& data, Device& device) const {
    return open_checkpoints(device, out, identity({{"the data", data}}), settings(out), print_note);
  }

  /// The file is replaced whole for each new line, so it can be watched and is never seen cut short.
  void log(const Metrics& metrics) {
    if (!has_metrics() || !job::ranks().is_first()) return;
    Json line{{"step", metrics.step}};
    if (metrics.loss) line["loss"] = *metrics.loss;
    if (metrics.validation_nll) line["validation_nll"] = *metrics.validation_nll;
    if (metrics.validation_accuracy) line["validation_accuracy"] = *metrics.validation_accuracy;
    io::OutputFile file(metrics_path_);
    file.write(lines_ += line.dump() + '\n');
    file.commit();
  }

 private:
  const CLI::App* app_ = nullptr;
  std::optional<Index> every_;
  bool resume_ = false;
  std::string metrics_path_, lines_;
};

inline Json validation_json(const Metrics& last) {
  return last.validation_nll ? Json{{"accuracy", *last.validation_accuracy}, {"nll", *last.validation_nll}}
                             : Json();
}

inline void add_overrides(CLI::App& app, RecipeOverrides& overrides) {
  add_count(app, "--steps", overrides.steps, 1, "Steps, in place of the recipe's");
  add_count(app, "--batch-size", overrides.batch_size, 1, "Positions in a step, in place of the recipe's");
  add_number(app, "--rate", overrides.rate, 1e-12, 10.0, "Peak learning rate, in place of the recipe's");
}

}  // namespace cli
