// Finds the texts of games: in folders, and under any layers of compression, zip and UTF-16.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "maniera/io/compressed.hpp"
#include "maniera/io/pgn_lexer.hpp"
#include "maniera/io/store.hpp"
#include "maniera/io/utf16.hpp"
#if !defined(MANIERA_NO_ARCHIVES)
#include "maniera/io/zip.hpp"
#endif

namespace maniera::io {

/// How the files of one game are known.
struct GameFiles {
  const char* formats;
  bool (*is_named_so)(const Path&);
  bool (*looks_so)(std::string_view sample);
  bool has_stores;
};

inline constexpr GameFiles chess_files{
    "PGN or JSON", [](const Path& file) { return stem_if(file, {".pgn", ".ndjson"}).has_value(); },
    detail::looks_like_games, true};
inline constexpr GameFiles go_files{"SGF",
                                    [](const Path& file) { return stem_if(file, {".sgf"}).has_value(); },
                                    detail::looks_like_sgf, false};

namespace detail {

/// Gets one plain text, and says whether to go on to the next.
using TextVisitor = std::function<bool(Stream&)>;

/// Says what a file is that we cannot read, if it is of a kind that people keep games in.
inline void refuse_other_containers(Stream& stream) {
  constexpr std::array<std::pair<std::string_view, const char*>, 3> kinds{
      {{"\xfd\x37zXZ", "an xz file"}, {"7z\xbc\xaf", "a 7z archive"}, {"Rar!\x1a", "a RAR archive"}}};
  for (const auto& [signature, kind] : kinds)
    require(!stream.peek(8).starts_with(signature), stream.name(), " is ", kind, "; unpack it");
  require(stream.peek(262).size() < 262 || !stream.peek(262).ends_with("ustar"), stream.name(),
          " is a tar archive; unpack it");
  require(!stream.peek(store_signature.size()).starts_with(store_signature), stream.name(),
          " is a game store, which must be given as a plain file");
}

/// With `sift`, a text that does not look like games is passed over.
inline bool for_each_text(Stream& stream, const GameFiles& kind, const TextVisitor& visit, bool sift = false,
                          int depth = 0) {
  constexpr int deepest = 4;
  require(depth <= deepest, stream.name(), " has archives within archives beyond the limit of ", deepest);
  if (const std::unique_ptr<Stream> unpacked = decompressor_for(stream))
    return for_each_text(*unpacked, kind, visit, sift, depth + 1);
  if (has_signature(stream, "PK\x03\x04") || stream.peek(4) == "PK\x05\x06") {
#if defined(MANIERA_NO_ARCHIVES)
    fail(stream.name(), " is a zip archive, which this build does not read; unpack it");
#else
    Index found = 0;
    const auto count_and_visit = [&](Stream& text) { return ++found, visit(text); };
    const bool go_on = ZipArchive(stream).for_each_file([&](Stream& file, const Path& name) {
      return for_each_text(file, kind, count_and_visit, !kind.is_named_so(name), depth + 1);
    });
    require(found > 0 || sift, stream.name(), " is a zip archive without ", kind.formats, " games");
    return go_on;
#endif
  }
  refuse_other_containers(stream);
  const std::optional<std::endian> order = utf16_order(stream);
  if (!order) return (sift && !kind.looks_so(stream.peek(sample_bytes))) || visit(stream);
  // Other binary files can start as UTF-16 does, so only one with a bracket near its start is decoded.
  if (sift && stream.peek(256).find_first_of("[{") == std::string_view::npos) return true;
  Utf16Decoder decoded(stream, *order);
  return (sift && !kind.looks_so(decoded.peek(sample_bytes))) || visit(decoded);
}

/// One that is damaged may.
inline bool has_games_inside(const Path& file, const GameFiles& kind) {
  if (is_store(file)) return kind.has_stores;
  bool found = true;
  std::ignore = catch_error([&] {
    InputFile stream(file);
    found = !for_each_text(stream, kind, [](Stream&) { return false; }, true);
  });
  return found;
}

}  // namespace detail

/// Whether a file that was found in a folder should be read. One that is damaged should, so as to be
/// reported.
inline bool holds_games(const Path& file, const GameFiles& kind = chess_files) {
  std::error_code ignored;
  if (kind.is_named_so(file)) return true;
  return is_regular_file(file, ignored) && file.extension() != ".tmp" && detail::has_games_inside(file, kind);
}

/// check_output(), which also fails if `output` holds games.
inline void check_output_spares_games(const Path& output, std::span<const Path> inputs) {
  check_output(output, inputs);
  std::error_code error;
  const Path file = absolute(output, error);
  if (file_size(file, error) == 0 || error) return;
  require(!stem_if(file, {".pgn", ".sgf"}) && !detail::has_games_inside(file, chess_files) &&
              !detail::has_games_inside(file, go_files),
          "the output ", display(output),
          " would replace a file of games; choose another name, or delete that file");
}

/// For a job that writes games. It may replace a file that has its `own_mark` near the start.
inline void check_output_of_games(const Path& output, std::span<const Path> inputs,
                                  std::string_view own_mark) {
  std::error_code ignored;
  const bool is_own = is_regular_file(output, ignored) &&
                      detail::contains(InputFile(absolute(output)).peek(detail::sample_bytes), own_mark);
  is_own ? check_output(output, inputs) : check_output_spares_games(output, inputs);
}

/// Files stand for themselves, and folders for the files of games below them.
inline std::vector<Path> game_files(std::span<const Path> paths, const GameFiles& kind = chess_files) {
  std::vector<Path> files;
  for (const Path& path : paths) {
    // Links may lead back up.
    std::set<Path> visited;
    const auto descend = [&](const auto& self, const Path& folder) -> void {
      std::error_code ignored;
      if (!visited.insert(canonical(folder, ignored)).second) return;
      for (const Path& entry : list_folder(folder)) {
        if (is_folder(entry)) {
          self(self, entry);
        } else if (holds_games(entry, kind)) {
          files.push_back(entry);
        }
      }
    };
    const std::size_t before = files.size();
    is_folder(path) ? descend(descend, path) : files.push_back(path);
    require(files.size() > before, "no files of games in ", display(path));
  }
  return files;
}

}  // namespace maniera::io
