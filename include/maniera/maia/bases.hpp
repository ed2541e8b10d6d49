// From what a user calls a base to the models that fine-tuning may start from. It downloads, so it links
// libcurl.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "maniera/backend/ranks.hpp"
#include "maniera/chess/game.hpp"
#include "maniera/core/progress.hpp"
#include "maniera/io/download.hpp"
#include "maniera/io/model_file.hpp"
#include "maniera/io/model_folders.hpp"
#include "maniera/maia/official_maia3.hpp"
#include "maniera/maia/provenance.hpp"

namespace maniera {

class Bases {
 public:
  /// `name` is a model, a folder to pick the nearest from, the rating of an official Maia, an official Maia-3
  /// such as maia3-5m, "shipped", or empty for the official Maia nearest the player's rating. In a folder, a
  /// model that is personal or has seen the games would win for that, so it counts only if all are such.
  explicit Bases(const std::string& name, const OnNote& note = {}) {
    std::error_code ignored;
    const bool is_path = std::filesystem::exists(name, ignored);
    if (!is_path) rating_ = parse_number<int>(name);
    if (name.empty() || rating_) return;
    const std::vector<io::Path> files = !is_path && name == "shipped"
                                            ? std::vector{io::shipped_base()}
                                            : io::model_files(fetch_if_official(name, note));
    for (const io::Path& file : files) {
      const Weights model = files.size() == 1 ? Weights() : io::load_weights(file);
      if (!is_personal(model)) named_.push_back(file);
      trained_[file] = GameSet(model);
    }
    are_personal_ = named_.empty();
    if (are_personal_) named_ = files;
  }

  /// Empty if the base is to be downloaded.
  [[nodiscard]] const std::vector<io::Path>& named() const { return named_; }

  /// The first rank downloads, once for each level. If that fails, the shipped base stands in.
  std::vector<io::Path> for_player(std::span<const chess::PlayedGame> games, Ranks& ranks,
                                   const OnNote& note) {
    if (!named_.empty()) {
      std::vector<io::Path> unseeing = named_;
      std::erase_if(unseeing, [&](const io::Path& file) {
        return 10 * trained_[file].count(games) > std::ssize(games);
      });
      return unseeing.empty() ? named_ : unseeing;
    }
    const int lowest = official_maias.front().rating, highest = official_maias.back().rating;
    const int level =
        (std::clamp(rating_ ? *rating_ : median_rating(games, note), lowest, highest) + 50 - lowest) / 100;
    if (!fetched_.contains(level))
      fetched_[level] = ranks.exchange(ranks.is_first() ? fetch(official_maias[level], note) : "")[0];
    return {fetched_[level].empty() ? io::shipped_base() : io::Path(fetched_[level])};
  }

  /// The models that a teacher may be made of, given those that for_player() gave: the same from a folder,
  /// and else all the official Maias that can be had.
  std::vector<io::Path> teachers_beside(const std::vector<io::Path>& bases, Ranks& ranks,
                                        const OnNote& note) {
    if (are_personal_) return {};
    if (!named_.empty() || bases[0] == io::shipped_base()) return bases;
    if (!official_) {
      const std::string list = ranks.exchange(ranks.is_first() ? fetch_all(note) : "")[0];
      const std::vector<std::string_view> paths = split(list, "\n");
      official_.emplace(paths.begin(), paths.end());
    }
    return *official_;
  }

  [[nodiscard]] bool has_seen_any(const io::Path& file, std::span<const chess::PlayedGame> games) const {
    return trained_.contains(file) && trained_.at(file).count(games) > 0;
  }

  /// Of the files' bytes, each of which it reads only once.
  std::uint64_t digest(std::span<const io::Path> files) {
    std::uint64_t value = 0;
    std::string piece(1 << 16, '\0');
    for (const io::Path& path : files) {
      if (!checksums_.contains(path)) {
        std::uint32_t crc = 0;
        io::InputFile file(path);
        while (const std::size_t count = file.read(piece)) crc = extend_crc32(crc, {piece.data(), count});
        checksums_[path] = crc;
      }
      value = hash(value, checksums_[path]);
    }
    return value;
  }

 private:
  static int median_rating(std::span<const chess::PlayedGame> games, const OnNote& note) {
    std::vector<int> ratings;
    for (const chess::PlayedGame& game : games) {
      if (game.ratings[game.side] > 0) ratings.push_back(game.ratings[game.side]);
    }
    if (ratings.empty())
      tell(note, "the games give no rating, so 1500 is assumed; ", Setting{"base", "the option base"},
           " takes another");
    std::ranges::sort(ratings);
    return ratings.empty() ? 1500 : ratings[ratings.size() / 2];
  }

  static io::Path download(const OfficialMaia& maia, const OnNote& note) {
    const io::Path folder = io::cache_folder();
    io::Path path = folder / maia.file_name();
    require(!folder.empty(), ErrorKind::file, "there is no cache folder to download into; set MANIERA_CACHE");
    if (io::sha256_of(path) == maia.sha256) return path;
    io::make_folder(folder);
    const std::string mirror = io::detail::environment("MANIERA_MAIA_URL");
    tell(note, "downloading ", maia.file_name(), " to ", io::display(folder));
    io::download((mirror.empty() ? OfficialMaia::origin : mirror) + '/' + maia.file_name(), maia.sha256,
                 path);
    return path;
  }

  /// The file's path, or nothing if it cannot be had.
  static std::string fetch(const OfficialMaia& maia, const OnNote& note) {
    io::Path path;
    const std::optional<Error> error = catch_error([&] { path = download(maia, note); });
    if (!error) return path.string();
    tell(note, error->what());
    tell(note, "offline or without ", maia.file_name(), ", so the base is maniera's own, which is weaker");
    return "";
  }

  /// A line for each path. After one failure it takes only what is in the cache, so it waits at most once.
  static std::string fetch_all(const OnNote& note) {
    std::string paths;
    std::optional<Error> error;
    for (const OfficialMaia& maia : official_maias) {
      if (!error) error = catch_error([&] { download(maia, note); });
      const io::Path path = io::cache_folder() / maia.file_name();
      if (io::sha256_of(path) == maia.sha256) paths += path.string() + '\n';
    }
    if (error) tell(note, error->what());
    if (error)
      tell(note, "the teacher can choose among only ", split(paths, "\n").size(), " of the official Maias");
    return paths;
  }

  std::vector<io::Path> named_;
  bool are_personal_ = false;
  std::optional<std::vector<io::Path>> official_;
  std::map<io::Path, GameSet> trained_;
  std::optional<int> rating_;
  std::map<int, std::string> fetched_;
  std::map<io::Path, std::uint32_t> checksums_;
};

}  // namespace maniera
