// The arguments that say which Maia to open, and how much of it.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "maniera/maia/model_files.hpp"
#include "options.hpp"

namespace cli {

inline CLI::Option* add_adapter_base(CLI::App& app, std::string& base) {
  return app.add_option(
      "--base", base,
      "For an adapter: its base, or a folder with that (default: the adapter's folder, and downloads)");
}

struct ModelOptions {
  static constexpr std::array parts{"book", "teacher", "search", "pace"};

  std::string base;
  std::vector<std::string> left_out;

  void declare(CLI::App& app) {
    add_adapter_base(app, base);
    app.add_option("--without", left_out, "Leave these parts of a personal model out, with commas between")
        ->check(CLI::IsMember(std::vector<std::string>(parts.begin(), parts.end())))
        ->delimiter(',')
        ->allow_extra_args(false);
  }

  [[nodiscard]] Weights load(const io::Path& file) const {
    Weights model = load_model(file, base);
    for (const std::string& part : left_out) model = model.without(persona::all + part + '.');
    return model;
  }
};

}  // namespace cli
