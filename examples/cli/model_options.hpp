// The arguments that say which Maia to open, and how much of it.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "maniera/maia/model_files.hpp"
#include "maniera/maia/official_maia3.hpp"
#include "maniera/maia/ratings.hpp"
#include "options.hpp"

namespace cli {

inline CLI::Option* add_adapter_base(CLI::App& app, std::string& base) {
  return app.add_option(
      "--base", base,
      "For an adapter: its base, or a folder with that (default: the adapter's folder, and downloads)");
}

struct RatingOptions : Ratings {
  void declare(CLI::App& app, const std::string& otherwise) {
    add_number(app, "--rating", own, 1, RatingScale::highest,
               "For Maia-3: the mover's rating (default: " + otherwise + ")");
    add_number(app, "--opponent-rating", opponent, 1, RatingScale::highest,
               "For Maia-3: the other side's (default: that of the games, or the mover's)");
  }

  void check(const Weights& model) const {
    require(!any() || is_maia3(model), model.source,
            " takes no ratings; --rating and --opponent-rating are for Maia-3");
  }
};

/// With what the user should hear about its file.
inline OpenedModel open_with_notes(const io::Path& name, const io::Path& base,
                                   std::span<const std::string> left_out = {}) {
  const io::Path file = fetch_if_official(name, print_note);
  OpenedModel model = open_model(file, fetch_if_official(base, print_note), left_out);
  note_if_edited(model.weights, print_note);
  Device device;
  check_on_first_use(device, file, model.weights, print_note);
  return model;
}

/// For a model that is to run elsewhere: one that cannot play should fail here, for its sender.
inline void require_playable(const Weights& model) {
  Device device;
  predict(AnyMaia(device, model), chess::History());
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
    return open_with_notes(file, base, prefixes);
  }
  [[nodiscard]] Weights load(const io::Path& file) const { return open(file).weights; }
};

}  // namespace cli
