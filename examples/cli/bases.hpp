// From --base to the models that fine-tuning may start from.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "maniera/io/download.hpp"
#include "maniera/io/model_file.hpp"
#include "model_folders.hpp"
#include "output.hpp"

namespace cli {

class Bases {
 public:
  static constexpr const char* help =
      "A model, a folder to pick the nearest from, the rating of an official Maia to download, or 'shipped' "
      "(default: the official Maia nearest the player's rating)";

  /// A personal model in a folder of bases would win for having seen the games, so it counts only if all are.
  explicit Bases(const std::string& argument) {
    const bool is_path = std::filesystem::exists(argument);
    if (!is_path && parse_number<int>(argument)) rating_ = parse_number<int>(argument);
    if (argument.empty() || rating_) return;
    const std::vector<io::Path> files =
        !is_path && argument == "shipped" ? std::vector{shipped_base()} : io::model_files(argument);
    for (const io::Path& file : files) {
      if (files.size() == 1 || file.extension() != ".safetensors" ||
          !io::load_weights(file).metadata.contains("trained_on"))
        named_.push_back(file);
    }
    if (named_.empty()) named_ = files;
    if (named_.size() == 1) std::ignore = MaiaConfig::of(io::load_weights(named_[0]));
  }

  /// Those that the user named, with the one that may stand in for a download.
  [[nodiscard]] std::vector<io::Path> inputs() const {
    return named_.empty() ? std::vector{shipped_base()} : named_;
  }

  /// The first rank downloads.
  std::vector<io::Path> for_player(std::span<const chess::PlayedGame> games, Ranks& ranks) {
    if (!named_.empty()) return named_;
    const int rating = std::clamp(rating_ ? *rating_ : median_rating(games), lowest, highest);
    const int level = (rating + 50) / 100 * 100;
    if (!fetched_.contains(level)) fetched_[level] = ranks.exchange(ranks.is_first() ? fetch(level) : "")[0];
    return {fetched_[level].empty() ? shipped_base() : io::Path(fetched_[level])};
  }

  static bool is_official(const io::Path& file) {
    return std::ranges::any_of(sha256s,
                               [found = io::sha256_of(file)](const char* pinned) { return found == pinned; });
  }

  static std::uint64_t digest(std::span<const io::Path> files) {
    std::uint64_t value = 0;
    std::string piece(1 << 16, '\0');
    for (const io::Path& path : files) {
      std::uint32_t crc = 0;
      io::InputFile file(path);
      while (const std::size_t count = file.read(piece)) crc = extend_crc32(crc, {piece.data(), count});
      value = hash(value, crc);
    }
    return value;
  }

 private:
  static constexpr int lowest = 1100, highest = 1900;
  static constexpr const char* origin =
      "https://raw.githubusercontent.com/CSSLab/maia-chess/e464f161c295f4246c2082f7b36d646d9bd14e7c/"
      "maia_weights";
  static constexpr std::array<const char*, 9> sha256s{
      "e1cf1cd0c96b8a4fa6a275f4b9fd54ed1ffebf9fe44641b9fceded310e9619c4",
      "ead4ba953f233ae732999ebc1e2b675378148527ebcfad2f0acbc5e4c224d98e",
      "36195f87bf4761834baa0bf87472b18509a7261a9d7d6f1a8443261369a733f2",
      "d5353ea6766356dad2d28920c6692f37a5f30963767f1a3105d33b4d0af011e8",
      "35ab6f20421d59e1df3b17c5a5016947af4c6761368ef84044a9a9c7619a9a00",
      "d2c9e5948581acf4b9fc0b1e720c5dc0fe64ce80cfc4a239d3f8a42e1176c876",
      "d277eacd792d340a30abb464dc65127254e65cac57abca17facc469889b96478",
      "0031ad7c4256b1fd09fbebd28418d644d68b26cd2a45df4967ccf5c7ec9c4965",
      "e2f565f42d7cd9f122557e6dc4eb84e5bbaedceda1d404dc485d3611c7c97a12"};

  static int median_rating(std::span<const chess::PlayedGame> games) {
    std::vector<int> ratings;
    for (const chess::PlayedGame& game : games) {
      if (game.ratings[game.side] > 0) ratings.push_back(game.ratings[game.side]);
    }
    if (ratings.empty()) std::cerr << "the games give no rating, so 1500 is assumed; --base takes another\n";
    std::ranges::sort(ratings);
    return ratings.empty() ? 1500 : ratings[ratings.size() / 2];
  }

  /// The file's path, or nothing if it cannot be had.
  static std::string fetch(int level) {
    const std::string name = concat("maia-", level, ".pb.gz");
    const char* sha256 = sha256s[(level - lowest) / 100];
    const io::Path path = cache_folder() / name;
    try {
      require(!cache_folder().empty(), "there is no cache folder to download into; set MANIERA_CACHE");
      if (io::sha256_of(path) != sha256) {
        io::make_folder(cache_folder());
        const std::string mirror = environment("MANIERA_MAIA_URL");
        std::cerr << "downloading " << name << " to " << io::display(cache_folder()) << '\n';
        io::download((mirror.empty() ? origin : mirror) + '/' + name, sha256, path);
      }
    } catch (const Error& error) {
      std::cerr << error.what() << "\noffline or without " << name
                << ", so the base is maniera's own, which is weaker\n";
      return "";
    }
    return path.string();
  }

  std::vector<io::Path> named_;
  std::optional<int> rating_;
  std::map<int, std::string> fetched_;
};

}  // namespace cli
