// What the commands share on the way in: options, the device, and a player's games.
#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ladder/select.hpp"
#include "maniera/io/games.hpp"
#include "maniera/tasks/check/open_gpu.hpp"
#include "output.hpp"

namespace cli {

void add_games(CLI::App& app);
void add_predict(CLI::App& app);
void add_evaluate(CLI::App& app);
void add_finetune(CLI::App& app);
void add_identify(CLI::App& app);
void add_export(CLI::App& app);
void add_uci(CLI::App& app);
void add_report(CLI::App& app);
void add_doctor(CLI::App& app);
void add_profile(CLI::App& app);

/// Adds a command whose options are the members of a `Command`, which has declare(App&) and run().
template <class Command>
void add_command(CLI::App& parent, const std::string& name, const std::string& summary) {
  auto command = std::make_shared<Command>();
  CLI::App& app = *parent.add_subcommand(name, summary);
  command->declare(app);
  app.callback([command] { command->run(); });
}

/// A decimal number in [least, most], for a Number or an optional one. CLI11 alone would read 010 as 8.
template <class Number, class Target>
CLI::Option* add_number(CLI::App& app, const std::string& name, Target& target, Number least, Number most,
                        const std::string& help) {
  const auto store = [=, &target](const std::string& text) {
    const std::optional<Number> value = parse_number<Number>(text);
    if (!value || !(*value >= least && *value <= most)) {
      throw CLI::ValidationError(
          name, concat(in_quotes(text), " is not a ", std::is_integral_v<Number> ? "whole " : "",
                       "number from ", least, " to ", most));
    }
    const Number number = *value;
    target = number;
  };
  CLI::Option* option = app.add_option_function<std::string>(name, store, help)->type_name("NUMBER");
  if constexpr (std::is_arithmetic_v<Target>) option->default_str(concat(target));
  return option;
}

template <class Target>
CLI::Option* add_count(CLI::App& app, const std::string& name, Target& target, Index least,
                       const std::string& help) {
  return add_number<Index>(app, name, target, least, 1'000'000'000, help);
}

inline void add_json_flag(CLI::App& app, bool& json) {
  app.add_flag("--json", json, "Print one JSON document");
}

inline CLI::Option* add_model_argument(CLI::App& app, std::string& model) {
  return app.add_option("MODEL", model, "A .safetensors model or an lc0 .pb.gz")->required();
}

/// One of `choices`, given by its name().
template <class Choice>
CLI::Option* add_choice(CLI::App& app, const std::string& flag, std::optional<Choice>& target,
                        const std::vector<Choice>& choices, const std::string& help) {
  std::vector<std::string> names(choices.size());
  std::ranges::transform(choices, names.begin(), [](Choice choice) { return name(choice); });
  const auto store = [=, &target](const std::string& text) {
    target = choices[std::ranges::find(names, text) - names.begin()];
  };
  return app.add_option_function<std::string>(flag, store, help)->check(CLI::IsMember(names));
}

/// Light work is over before a GPU would have started, so `--device auto` leaves it on the CPU.
enum class Work : bool { light, heavy };

struct ComputeOptions {
  int threads = 0;
  std::uint64_t seed = 0;
  std::string device = "auto", conv = "fused";
  std::optional<cuda::Precision> precision;
  std::optional<cuda::Kernels> kernels;
  bool json = false;

  void declare(CLI::App& app) {
    add_number(app, "--threads", threads, 0, 1024, "Threads; 0 is all that the process may use");
    add_number<std::uint64_t>(app, "--seed", seed, 0, std::numeric_limits<std::uint64_t>::max(),
                              "Seed of splits and sampling");
    app.add_option("--device", device, "Where to compute")
        ->check(CLI::IsMember({"auto", "cpu", "cuda"}))
        ->capture_default_str();
    add_choice(app, "--precision", precision,
               {cuda::Precision::fp32, cuda::Precision::tf32, cuda::Precision::bf16},
               "On a GPU: of matrix products (default fp32)");
    add_choice(app, "--kernels", kernels,
               {cuda::Kernels::fused, cuda::Kernels::unfused, cuda::Kernels::cudnn},
               "On a GPU: whose kernels (default fused)");
    app.add_option("--conv", conv, "A rung of the convolution ladder, for the forward pass")
        ->capture_default_str();
    add_json_flag(app, json);
  }

  [[nodiscard]] Device open_device(Work work = Work::heavy) const {
    const std::shared_ptr<Cuda> gpu = open_gpu(work);
    return Device(threads, gpu, ladder::select(conv, gpu != nullptr));
  }

 private:
  [[nodiscard]] std::shared_ptr<Cuda> open_gpu(Work work) const {
    const auto warn = [](const std::string& text) { std::cerr << text << '\n'; };
    const cuda::Options options{precision.value_or(cuda::Precision::fp32),
                                kernels.value_or(cuda::Kernels::fused)};
    if (device == "cuda") return check::open_gpu(options, warn);
    if (device == "auto" && work == Work::heavy && !check::gpu_obstacle()) {
      try {
        return check::open_gpu(options, warn);
      } catch (const Error& error) {
        warn(concat(error.what(), "; using the CPU"));
      }
    }
    if (precision || kernels) warn("--precision and --kernels have no effect on the CPU");
    return nullptr;
  }
};

struct GameInputs {
  std::vector<std::string> arguments;

  void declare(CLI::App& app) {
    app.add_option("GAMES", arguments, "PGN files (plain, gzip or zstd), folders, or - for standard input")
        ->required();
  }
  [[nodiscard]] std::vector<io::Path> paths() const { return {arguments.begin(), arguments.end()}; }
};

struct PlayerGames {
  GameInputs inputs;
  std::string player;

  CLI::Option* declare(CLI::App& app) {
    inputs.declare(app);
    return app.add_option("--player", player, "The player's name in the games' White and Black tags")
        ->required();
  }
  CLI::Option* declare_or_folders(CLI::App& app) {
    return declare(app)->required(false)->description(
        "Whose games these are; without it, GAMES are folders of players");
  }

  /// The folders of players that were given in place of one player's games.
  [[nodiscard]] std::vector<io::Path> folders() const {
    if (!player.empty()) return {};
    for (const io::Path& path : inputs.paths()) {
      if (path == "-" || std::filesystem::is_regular_file(path)) {
        throw CLI::ValidationError(io::display(path) +
                                   " is not a folder of players, so --player is required");
      }
    }
    return inputs.paths();
  }

  [[nodiscard]] std::vector<chess::PlayedGame> read() const {
    io::ReadReport report;
    std::vector<chess::PlayedGame> games = io::read_player(inputs.paths(), player, report);
    warn_about(report);
    return games;
  }
};

}  // namespace cli
