// The PGN file that a download fills. Its first line says whose games these are, and where to go on.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "maniera/io/output_lock.hpp"
#include "maniera/io/pgn.hpp"

namespace maniera::io::detail {

/// Of a tag at the start of a line, as sites write them; empty if there is none.
inline std::string_view tag_value(std::string_view pgn, std::string_view name) {
  const std::size_t start = pgn.find(concat("\n[", name, " \""));
  if (start == std::string_view::npos) return {};
  pgn.remove_prefix(start + name.size() + 4);
  return pgn.substr(0, pgn.find('"'));
}

/// Calls visit(string_view) for each game in `text` that another follows, and leaves the rest there.
template <class Visit>
void take_whole_games(std::string& text, Visit visit) {
  std::size_t start = 0;
  for (std::size_t end = 0; (end = text.find("\n[Event ", start)) != std::string::npos; start = end + 1)
    visit(std::string_view(text).substr(start, end - start));
  text.erase(0, start);
}

/// The file is replaced whole, so it never holds half a game, and whatever else is in it stays.
class FetchedGames {
 public:
  FetchedGames(const Path& path, const std::string& account)
      : path_(path), heading_("% maniera fetch " + account + " from "), lock_(path) {
    std::error_code ignored;
    check_output(path, {});
    remove_leftovers(path);
    if (!exists(path, ignored) || file_size(path, ignored) == 0) return;
    std::string text;
    saved_cursor_ = cursor = read([&](std::string_view piece) {
      take_whole_games(text += piece, [&](std::string_view game) { is_new(game); });
    });
    is_new(text);
  }

  /// The site's own mark of where to go on; 0 for the beginning.
  Index cursor = 0;

  [[nodiscard]] Index games() const { return std::ssize(known_); }
  [[nodiscard]] Index added() const { return added_; }

  void add(std::string_view game) {
    if (!is_new(game)) return;
    unsaved_ += concat(trimmed(game, " \r\n"), "\n\n");
    ++added_;
  }

  /// Often enough that little is lost to a kill, and seldom enough that a large file is not copied all the
  /// time.
  void save_if_due() {
    if (Clock::now() >= due_) save();
  }

  void save() {
    if (games() == 0 || (unsaved_.empty() && cursor == saved_cursor_)) return;
    const Clock::time_point start = Clock::now();
    OutputFile out(path_);
    out.write(concat(heading_, cursor, '\n'));
    if (saved_cursor_ >= 0) read([&](std::string_view piece) { out.write(piece); });
    out.write(unsaved_);
    out.commit();
    unsaved_.clear();
    saved_cursor_ = cursor;
    due_ = Clock::now() + 20 * (Clock::now() - start);
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// Gives what follows the first line in pieces, and returns that line's cursor.
  template <class Visit>
  Index read(Visit visit) const {
    InputFile file(path_);
    const std::string_view start = file.peek(heading_.size() + 32),
                           line = start.substr(0, start.find('\n') + 1);
    const std::string_view text = trimmed(without_lead(line), "\r\n");
    const Index found =
        text.starts_with(heading_) ? parse_number<Index>(text.substr(heading_.size())).value_or(-1) : -1;
    require(found >= 0, display(path_),
            " exists, and is not an earlier download of these games; choose another name");
    std::vector<char> piece(1 << 16);
    file.read(std::span(piece).first(line.size()));
    while (const std::size_t count = file.read(piece)) visit(std::string_view(piece.data(), count));
    return found;
  }

  /// By what cannot change later, as comments and names can.
  bool is_new(std::string_view game) {
    MemoryStream text(game, display(path_));
    const std::optional<GameRecord> record = PgnReader(text, {}, 1 << 12).next();
    if (!record) return false;
    std::uint64_t key = record->game.fingerprint();
    for (const char* name : {"Site", "Link", "Date", "UTCTime"})
      key = hash(key, hash_text(tag_value(game, name)));
    return known_.insert(key).second;
  }

  Path path_;
  std::string heading_;
  OutputLock lock_;
  std::unordered_set<std::uint64_t> known_;
  std::string unsaved_;
  /// Negative while there is no file.
  Index saved_cursor_ = -1;
  Index added_ = 0;
  Clock::time_point due_{};
};

}  // namespace maniera::io::detail
