// The sizes of a Maia-3.
#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "maniera/core/weights.hpp"

namespace maniera {

/// The defaults are those of the official 5M model.
struct Maia3Config {
  static constexpr const char* kind = "maia3";
  /// What its authors' code is under, and so, to be safe, their weights.
  static constexpr const char* license = "AGPL-3.0";
  static constexpr std::array official_sizes{"3m", "5m", "23m", "79m"};

  Index channels = 256;
  Index blocks = 8;
  Index heads = 8;
  Index mlp_width = 512;
  /// Of the attention's bias.
  Index templates = 64;
  Index summary_width = 64;
  /// What a board's summary keeps of each square. With 0, it is their mean.
  Index square_summary = 0;
  Index rating_width = 128;

  bool operator==(const Maia3Config&) const = default;

  /// One of `official_sizes`, or "small", which a CPU trains in minutes.
  static Maia3Config named(std::string_view size) {
    if (size == "small") return {64, 4, 4, 128, 16, 32, 0, 16};
    if (size == "3m") return {192, 8, 6, 384};
    if (size == "23m") return {512, 8, 16, 1024, 128, 128, 32};
    if (size == "79m") return {1024, 8, 32, 2048, 128, 128, 32};
    require(size == "5m", "Maia-3 has no size ", in_quotes(size));
    return {};
  }

  template <class Visit>
  void for_each_size(Visit visit) {
    visit("channels", channels);
    visit("blocks", blocks);
    visit("heads", heads);
    visit("mlp_width", mlp_width);
    visit("templates", templates);
    visit("summary_width", summary_width);
    visit("square_summary", square_summary);
    visit("rating_width", rating_width);
  }

  static Maia3Config of(const Weights& weights) {
    weights.expect_kind(kind);
    Maia3Config config;
    config.for_each_size([&](const char* name, Index& size) {
      size = weights.number<Index>(name, &size == &config.square_summary ? 0 : 1, 8192);
    });
    return config;
  }

  /// Weights of an official size are taken to be the authors'.
  void write_license(Metadata& metadata) const {
    for (const char* size : official_sizes) {
      if (*this == named(size)) metadata["license"] = license;
    }
  }

  void write_to(Metadata& metadata) const {
    metadata["kind"] = kind;
    Maia3Config(*this).for_each_size(
        [&](const char* name, Index size) { metadata[name] = format_number(size); });
  }
};

inline bool is_maia3(const Weights& weights) {
  return weights.metadata.contains("kind") && weights.text("kind") == Maia3Config::kind;
}

}  // namespace maniera
