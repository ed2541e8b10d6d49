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

  [[nodiscard]] OpenedModel open(const io::Path& file) const {
    std::vector<std::string> prefixes = left_out;
    for (std::string& part : prefixes) part = concat(persona::all, part, '.');
    return open_model(file, base, prefixes);
  }
  [[nodiscard]] Weights load(const io::Path& file) const { return open(file).weights; }
};

}  // namespace cli
