// The options of the commands that can consult a UCI engine.
#pragma once

#include <memory>
#include <string>

#include "maniera/quality/engine.hpp"
#include "options.hpp"

namespace cli {

struct EngineOptions {
  std::optional<std::string> command;
  io::EngineLimits limits;

  CLI::Option* declare(CLI::App& app, const std::string& purpose) {
    const auto store = [this](const std::string& text) { command = text; };
    CLI::Option* engine = app.add_option_function<std::string>("--engine", store,
                                                               "A UCI engine, such as stockfish, " + purpose);
    add_number(app, "--engine-depth", limits.depth, 1, 100, "Plies that the engine searches")->needs(engine);
    add_number(app, "--engine-timeout", limits.timeout_seconds, 0.01, 86'400.0,
               "Seconds to wait for each of the engine's answers")
        ->needs(engine);
    return engine;
  }

  /// Null without --engine.
  [[nodiscard]] std::unique_ptr<io::EngineClient> start() const {
    return command ? std::make_unique<io::EngineClient>(*command, limits) : nullptr;
  }
};

}  // namespace cli
