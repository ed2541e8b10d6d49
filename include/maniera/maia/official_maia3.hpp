// The official Maia-3s: where they are, and what has been published of one. It downloads, so it links
// libcurl.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>

#include "maniera/backend/in_fp32.hpp"
#include "maniera/chess/line.hpp"
#include "maniera/core/progress.hpp"
#include "maniera/io/download.hpp"
#include "maniera/io/model_folders.hpp"
#include "maniera/maia/any_maia.hpp"

namespace maniera {

/// What others have found with both ratings at 1500.
struct PublishedProbability {
  const char *fen, *moves;
  /// In UCI, or "win", "draw" or "loss".
  std::string_view outcome;
  double percent;
};

namespace detail {

inline constexpr const char* after_e4 = "rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b KQkq - 0 1";
inline constexpr std::array<PublishedProbability, 13> published_of_5m{{
    {"", "", "win", 50.4},
    {"", "", "draw", 2.6},
    {"", "", "loss", 47.0},
    {"", "e4", "e7e5", 48.4},
    {"", "e4", "c7c5", 15.1},
    {"", "e4", "d7d5", 9.4},
    {"", "e4", "e7e6", 8.8},
    {"", "e4", "c7c6", 7.1},
    {after_e4, "", "e7e5", 42.5},
    {after_e4, "", "e7e6", 12.2},
    {after_e4, "", "d7d5", 11.0},
    {after_e4, "", "c7c5", 9.8},
    {after_e4, "", "c7c6", 5.8},
}};

/// Without it, the work that it stands for is only done again.
inline void leave_mark(const io::Path& mark) {
  std::ignore = catch_error([&] {
    io::make_folder(mark.parent_path());
    if (std::error_code ignored; !exists(mark, ignored)) io::OutputFile(mark).commit();
  });
}

}  // namespace detail

struct OfficialMaia3 {
  static constexpr const char* origin = "https://huggingface.co/UofTCSSLab";

  std::string_view name, repository, revision;
  std::uintmax_t bytes;
  /// Empty if none has been published.
  std::string_view sha256;
  std::span<const PublishedProbability> published{};

  [[nodiscard]] bool fits(const io::Path& file) const {
    std::error_code ignored;
    return file_size(file, ignored) == bytes;
  }

  [[nodiscard]] bool has_its_sum(const io::Path& path) const {
    io::InputFile file(path);
    return sha256.empty() || io::sha256(io::read_all(file, bytes)) == sha256;
  }

  /// Its file in the cache, which is downloaded the first time.
  [[nodiscard]] io::Path fetch(const OnNote& note) const {
    const io::Path folder = io::cache_folder();
    io::Path path = folder / concat(name, ".pt");
    require(!folder.empty(), ErrorKind::file, "there is no cache folder to download into; set MANIERA_CACHE");
    // Damage since the download shows in the archive's own checksums.
    std::error_code ignored;
    const io::Path mark = folder / concat(name, ".verified");
    if (fits(path) && (exists(mark, ignored) || has_its_sum(path))) {
      detail::leave_mark(mark);
      return path;
    }
    io::make_folder(folder);
    tell(note, "downloading ", name, " (", (bytes + 500'000) / 1'000'000, " MB) to ", io::display(folder),
         "; it is by CSSLab, whose code is under ", Maia3Config::license,
         ", so treat it and models tuned from it as under that too");
    if (sha256.empty()) tell(note, "no SHA-256 of ", name, " is known, so only its size can be checked");
    const std::string mirror = io::detail::environment("MANIERA_MAIA3_URL");
    io::download(
        concat(mirror.empty() ? origin : mirror, '/', repository, "/resolve/", revision, '/', name, ".pt"),
        sha256, path, bytes);
    return path;
  }
};

inline constexpr std::array<OfficialMaia3, 4> official_maia3s{{
    {"maia3-3m", "Maia3-ablate-3M", "990dfd78e6403805dbbbb5fcfccd4b3d3e778cc1", 12'659'441, ""},
    {"maia3-5m", "Maia3-5M", "b6559de2398d7140b985f28fd2c19fb5e47ddabe", 20'968'049,
     "ba14208b2992d85502f5fb501934abf6aaaeb355e9f3fdf90e326911f562524f", detail::published_of_5m},
    {"maia3-23m", "Maia3-23M", "51a0145a8178046f7de23119160b136672deeb2b", 91'799'307,
     "bce6cd1af5f0399ac7eed33fabb7a6a2ef6193662c2740f262bf93af7bfb3569"},
    {"maia3-79m", "Maia3-79M", "a107d6ceb7b298cb04ae1da4edffe2939858b894", 315'651'851,
     "3fc6181d5db789b45a15305732148757ae74efa3e0028e81ba335b462dac45c2"},
}};

/// The file for a name such as maia3-5m. Any other name, and one that a file has, stands for itself.
inline io::Path fetch_if_official(const io::Path& name, const OnNote& note = {}) {
  const auto found = std::ranges::find(official_maia3s, to_lower(name.string()), &OfficialMaia3::name);
  std::error_code ignored;
  return found == official_maia3s.end() || exists(name, ignored) ? name : found->fetch(note);
}

/// If `file` is that official one, compares its model with what is published, and tells the result. Once they
/// have agreed, a mark in the cache spares the work.
template <Backend B>
void check_on_first_use(B& device, const io::Path& file, const Weights& weights, const OnNote& note,
                        const OfficialMaia3& official = official_maia3s[1]) {
  const io::Path mark = io::cache_folder() / concat(official.name, ".checked");
  std::error_code ignored;
  if (!official.fits(file) || exists(mark, ignored) || io::sha256_of(file) != official.sha256) return;
  const InFp32 exact(device);
  const Maia3<B> model(device, weights);
  Predictor predictor(model);
  bool agrees = true;
  for (const auto& [fen, moves, outcome, percent] : official.published) {
    const Prediction& prediction = predictor(chess::history_of_line(fen, moves));
    double found = outcome == "win" ? prediction.wdl[0] : prediction.wdl[outcome == "draw" ? 1 : 2];
    for (const MoveProbability& entry : prediction.policy) {
      if (chess::to_uci(entry.move) == outcome) found = entry.probability();
    }
    if (std::abs(100 * found - percent) <= 0.1) continue;
    agrees = false;
    tell(note, "warning: ", official.name, " differs from what is published: ", outcome, " has ",
         with_decimals(100 * found, 1), "%, not ", with_decimals(percent, 1), "%, in ",
         *fen != 0 ? fen : "the start", *moves != 0 ? " after " : "", moves);
  }
  if (!agrees) return;
  tell(note, official.name, " gives all ", official.published.size(), " published probabilities");
  if (!io::cache_folder().empty()) detail::leave_mark(mark);
}

}  // namespace maniera
