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
  /// Whether --engine may be left out, for the default one.
  bool has_default = false;

  CLI::Option* declare(CLI::App& app, const std::string& purpose) {
    const auto store = [this](const std::string& text) { command = text; };
    CLI::Option* engine = app.add_option_function<std::string>("--engine", store,
                                                               "A UCI engine, such as stockfish, " + purpose);
    for (CLI::Option* limit :
         {add_number(app, "--engine-depth", limits.depth, 1, 100, "Plies that the engine searches"),
          add_number(app, "--engine-timeout", limits.timeout_seconds, 0.01, 86'400.0,
                     "Seconds to wait for each of the engine's answers")}) {
      if (!has_default) limit->needs(engine);
    }
    return engine;
  }

  [[nodiscard]] std::optional<std::string> chosen() const {
    if (command || !has_default) return command;
    const std::string found = quality::default_engine();
    return found.empty() ? std::nullopt : std::optional(found);
  }

  /// Null without --engine.
  [[nodiscard]] std::unique_ptr<io::EngineClient> start() const {
    return command ? std::make_unique<io::EngineClient>(*command, limits) : nullptr;
  }

  /// The same, with a copy for each thread and its answers kept.
  [[nodiscard]] std::unique_ptr<quality::Judge> start_judge(const ComputeOptions& compute) const {
    const std::optional<std::string> engine = chosen();
    if (!engine || *engine == "none") return nullptr;
    const io::Path cache = io::cache_folder();
    const int processes = compute.threads > 0 ? compute.threads : std::min(16, system::usable_threads());
    return std::make_unique<quality::Judge>(
        *engine, quality::JudgeOptions{limits, processes, cache.empty() ? cache : cache / "engines"});
  }
};

}  // namespace cli
