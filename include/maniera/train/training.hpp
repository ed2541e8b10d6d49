// The loop around every trainer's step: progress, metrics, checkpoints and interruptions.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "maniera/core/interrupt.hpp"
#include "maniera/core/progress.hpp"
#include "maniera/train/checkpoint.hpp"
#include "maniera/train/running_loss.hpp"

namespace maniera {

struct Metrics {
  Index step = 0;
  /// The mean training loss since the last metrics.
  std::optional<double> loss{};
  std::optional<double> validation_nll{}, validation_accuracy{};
};

/// What a caller may attach to a run.
struct Supervision {
  OnProgress progress{};
  /// After a resume it hears the earlier metrics again.
  std::function<void(const Metrics&)> measured{};
  Checkpoints* checkpoints = nullptr;
  OnNote note{};
  /// Whether, while it trains with checkpoints, Ctrl-C and SIGTERM cancel the run. Otherwise the library
  /// leaves the process's signal handlers alone.
  bool handles_signals = false;
};

/// Adds to a model's setting `curve`: step:loss:validation_nll triples.
inline void append_to_curve(std::string& curve, const Metrics& now) {
  curve += concat(curve.empty() ? "" : " ", now.step, ':', now.loss ? with_decimals(*now.loss, 4) : "", ':',
                  now.validation_nll ? with_decimals(*now.validation_nll, 4) : "");
}

struct TrainingPlan {
  Index steps = 0;
  Index measure_every = 1000, validate_every = 1000;
  /// Fills in the validation scores.
  std::function<void(Metrics&)> validate{};
  bool validates_at_start = false;
};

namespace detail {

/// All that the loop remembers beyond its trainer. Numbers are kept as text that reads back exactly.
struct Journal {
  std::vector<Metrics> metrics;
  double loss_sum = 0;

  [[nodiscard]] Index measured_step() const { return metrics.empty() ? 0 : metrics.back().step; }

  void write_to(Metadata& metadata) const {
    metadata["loss_sum"] = format_number(loss_sum);
    std::string& text = metadata["metrics"];
    for (const Metrics& entry : metrics) {
      text += format_number(entry.step);
      for (const std::optional<double>& value : {entry.loss, entry.validation_nll, entry.validation_accuracy})
        (text += ' ') += value ? format_number(*value) : "-";
      text += '\n';
    }
  }

  static Journal of(const Weights& state) {
    Journal journal{{}, state.number("loss_sum", -1e300, 1e300)};
    for (const std::string_view line : split(state.text("metrics"), "\n")) {
      const std::vector<std::string_view> words = split(line);
      require(words.size() == 4 && parse_number<Index>(words[0]), state.source, " has malformed metrics");
      journal.metrics.push_back({*parse_number<Index>(words[0]), parse_number<double>(words[1]),
                                 parse_number<double>(words[2]), parse_number<double>(words[3])});
    }
    return journal;
  }
};

}  // namespace detail

/// A trainer has step(), take_loss(), parameters() and optimizer(), and its batch is a function of the step.
/// So parameters, optimiser and journal are all that a checkpoint needs to end on the same bits.
template <class Trainer>
void run_training(Trainer& trainer, const TrainingPlan& plan, const Supervision& supervision = {}) {
  auto& device = trainer.parameters().device();
  Checkpoints* const checkpoints = supervision.checkpoints;
  detail::Journal journal;
  if (const std::optional<Weights> state = checkpoints ? checkpoints->begin_stage() : std::nullopt) {
    trainer.parameters().load(*state);
    trainer.optimizer().load(*state, plan.steps);
    journal = detail::Journal::of(*state);
    for (const Metrics& earlier : supervision.measured ? journal.metrics : std::vector<Metrics>())
      supervision.measured(earlier);
  }
  const auto measure = [&](Metrics metrics, bool validates) {
    if (!supervision.measured) return;
    if (validates && plan.validate) plan.validate(metrics);
    supervision.measured(journal.metrics.emplace_back(metrics));
  };
  const auto state = [&] {
    Weights weights = trainer.parameters().to_weights();
    trainer.optimizer().write_to(weights);
    journal.write_to(weights.metadata);
    return weights;
  };
  Index looked = trainer.optimizer().steps_taken();
  if (looked == 0 && plan.validates_at_start) measure({}, true);

  std::optional<Interrupts> interrupts;
  if (checkpoints && supervision.handles_signals) interrupts.emplace();
  for (Index step = looked + 1; step <= plan.steps; ++step) {
    trainer.step();
    const bool last = step == plan.steps;
    if (step % steps_between_reports(device) != 0 && !last) continue;
    const double loss = trainer.take_loss();
    journal.loss_sum += loss * static_cast<double>(step - looked);
    const bool cancelled = cancels(supervision.progress, {"training", step, plan.steps, loss});
    const auto has_passed = [&](Index every) { return last || step / every > looked / every; };
    if (has_passed(plan.measure_every) || has_passed(plan.validate_every)) {
      const auto steps = static_cast<double>(step - journal.measured_step());
      measure({step, std::exchange(journal.loss_sum, 0) / steps}, has_passed(plan.validate_every));
    }
    std::array requests{cancelled || (interrupts && Interrupts::requested()) ? 1.0 : 0.0};
    ranks_of(device).sum(requests);
    const bool stops = requests[0] > 0;
    if (checkpoints && (stops || last || checkpoints->is_due(looked, step))) checkpoints->save(state, last);
    if (stops) {
      ranks_of(device).meet();  // None may end the job while the first still writes.
      fail(ErrorKind::cancelled, "interrupted at step ", step, " of ", plan.steps,
           checkpoints ? concat(" and saved in ", io::display(checkpoints->path()), "; add ",
                                Setting{"resume", "the option resume"}, " to go on")
                       : "");
    }
    looked = step;
  }
  // One that came after the last look must not be lost.
  if (!interrupts) return;
  interrupts.reset();
  if (Interrupts::requested()) std::raise(Interrupts::signal());
}

}  // namespace maniera
