// The options of the commands that can consult a UCI engine.
#pragma once

#include <memory>
#include <string>

#include "maniera/quality/engine.hpp"
#include "maniera/quality/judge.hpp"
#include "options.hpp"

namespace cli {

struct EngineOptions {
  std::optional<std::string> command;
  io::EngineLimits limits;

  /// With `is_found`, --engine may be left out, or be "none".
  CLI::Option* declare(CLI::App& app, const std::string& purpose, bool is_found = false) {
    const auto store = [this](const std::string& text) { command = text; };
    CLI::Option* engine = app.add_option_function<std::string>("--engine", store,
                                                               "A UCI engine, such as stockfish, " + purpose);
    if (const std::string found = is_found ? quality::default_engine() : ""; !found.empty()) command = found;
    for (CLI::Option* limit :
         {add_number(app, "--engine-depth", limits.depth, 1, 100, "Plies that the engine searches"),
          add_number(app, "--engine-timeout", limits.timeout_seconds, 0.01, 86'400.0,
                     "Seconds to wait for each of the engine's answers")}) {
      if (!is_found) limit->needs(engine);
    }
    return engine;
  }

  /// Null without --engine.
  [[nodiscard]] std::unique_ptr<io::EngineClient> start() const {
    return command ? std::make_unique<io::EngineClient>(*command, limits) : nullptr;
  }

  /// The same, with a copy for each thread and its answers kept.
  [[nodiscard]] std::unique_ptr<quality::Judge> start_judge(const ComputeOptions& compute) const {
    if (!command || *command == "none") return nullptr;
    const io::Path cache = io::cache_folder();
    const int processes = compute.threads > 0 ? compute.threads : std::min(16, system::usable_threads());
    return std::make_unique<quality::Judge>(
        *command, quality::JudgeOptions{limits, processes, cache.empty() ? cache : cache / "engines"});
  }
};

}  // namespace cli
