// What the training commands share: checkpoints, metrics, and checking the outputs before the work.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "maniera/tasks/finetune_recipe.hpp"
#include "maniera/tasks/training.hpp"
#include "options.hpp"

namespace cli {

inline std::string digest_text(std::uint64_t digest) { return concat('#', std::hex, digest >> 16); }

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

  void check_outputs(const std::string& out, std::span<const io::Path> inputs, Ranks& ranks) const {
    require(!out.ends_with(".gz") && !out.ends_with(".pb"),
            "end --out in .safetensors; `maniera export` converts that for lc0");
    std::vector<io::Path> outputs{out, checkpoint_of(out), checkpoint_of(out) += ".old"};
    if (has_metrics()) {
      for (const io::Path& other : outputs)
        require(weakly_canonical(absolute(io::Path(metrics_path_))) != weakly_canonical(absolute(other)),
                "--metrics and --out name the same file");
      outputs.emplace_back(metrics_path_);
    }
    for (const io::Path& output : outputs) {
      // Every rank looks, so that all fail alike.
      io::check_output(output, inputs);
      if (ranks.is_first()) io::remove_leftovers(output);
    }
  }

  /// Every option that can change the result, so that a new one cannot be forgotten. Paths and names are left
  /// to the digests of what they lead to, which `inputs` holds.
  [[nodiscard]] Metadata identity(Metadata inputs) const {
    constexpr std::array<std::string_view, 13> neutral{
        "GAMES",  "FOLDER",    "--player", "--base",   "--out",     "--strict",
        "--json", "--threads", "--device", "--resume", "--metrics", "--checkpoint-every",
        "--store"};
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

  /// Without --resume, an unfinished run's checkpoint is put aside rather than overwritten.
  [[nodiscard]] Checkpoints open(const std::string& out, const Metadata& identity, Device& device) const {
    const io::Path path = checkpoint_of(out);
    const int ranks = device.ranks().size();
    const std::string machine = device.name() + (ranks > 1 ? concat(" on each of ", ranks, " ranks") : "");
    if (!resume_ && device.ranks().is_first() && exists(path)) {
      rename(path, path.string() + ".old");
      std::cerr << "starting over; the unfinished run's checkpoint is now " << io::display(path) << ".old\n";
    }
    Checkpoints checkpoints(path, identity,
                            {every_.value_or(0), resume_, device.ranks().is_first(), machine});
    const std::vector<std::string> steps =
        device.ranks().exchange(format_number(checkpoints.resumed_steps()));
    require(std::ranges::count(steps, steps[0]) == ranks, "the ranks do not all see ", io::display(path),
            "; --out must be on a shared file system");
    if (checkpoints.resumed_steps() > 0) {
      std::cerr << "resuming after " << counted(checkpoints.resumed_steps(), "step") << '\n';
      if (checkpoints.earlier_machine() != machine)
        std::cerr << "it ran on " << printable(checkpoints.earlier_machine())
                  << " before, so the result will differ by rounding\n";
    } else if (resume_) {
      std::cerr << "there is no " << io::display(path) << ", so the run starts from its beginning\n";
    }
    return checkpoints;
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
  static io::Path checkpoint_of(const std::string& out) { return out + ".checkpoint"; }

  const CLI::App* app_ = nullptr;
  std::optional<Index> every_;
  bool resume_ = false;
  std::string metrics_path_, lines_;
};

inline void add_overrides(CLI::App& app, RecipeOverrides& overrides) {
  add_count(app, "--steps", overrides.steps, 1, "Steps, in place of the recipe's");
  add_count(app, "--batch-size", overrides.batch_size, 1, "Positions in a step, in place of the recipe's");
  add_number(app, "--rate", overrides.rate, 1e-12, 10.0, "Peak learning rate, in place of the recipe's");
}

/// Adds to the setting `curve`: step:loss:validation_nll triples.
inline void extend_curve(std::string& curve, const Metrics& now) {
  curve += concat(curve.empty() ? "" : " ", now.step, ':', now.loss ? fixed(*now.loss, 4) : "", ':',
                  now.validation_nll ? fixed(*now.validation_nll, 4) : "");
}

}  // namespace cli
