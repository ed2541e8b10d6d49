// Plain files: reading with clear errors, and writing so that a reader sees the old file or the new one.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "maniera/core/error.hpp"
#include "maniera/core/system.hpp"
#include "maniera/core/text.hpp"

namespace maniera::io {

using Path = std::filesystem::path;

/// A path as it stands in a message.
inline std::string display(const Path& path) {
  return path == "-" ? "standard input" : printable(path.string());
}

/// A source of bytes.
class Stream {
 public:
  explicit Stream(std::string name) : name_(std::move(name)) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  /// What messages call it.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Fills all of `buffer` unless the stream ends, and returns how much.
  std::size_t read(std::span<char> buffer) {
    const std::size_t replayed = peeked_.copy(buffer.data(), buffer.size());
    peeked_.erase(0, replayed);
    return replayed + fill(buffer.subspan(replayed));
  }

  /// The next bytes, which read() will still deliver.
  std::string_view peek(std::size_t count) {
    if (const std::size_t held = peeked_.size(); held < count) {
      peeked_.resize(count);
      peeked_.resize(held + fill(std::span(peeked_).subspan(held)));
    }
    return std::string_view(peeked_).substr(0, count);
  }

  /// The file that holds just these bytes, for a library that needs to seek; or an empty path.
  [[nodiscard]] virtual Path plain_file() const { return {}; }

 private:
  /// Fills the front of `buffer` and returns how much; 0 only at the end.
  virtual std::size_t read_some(std::span<char> buffer) = 0;

  std::size_t fill(std::span<char> buffer) {
    std::size_t filled = 0;
    while (!ended_ && filled < buffer.size()) {
      const std::size_t count = read_some(buffer.subspan(filled));
      filled += count;
      ended_ = count == 0;
    }
    return filled;
  }

  std::string name_, peeked_;
  bool ended_ = false;
};

/// Bytes that outlive it.
class MemoryStream final : public Stream {
 public:
  MemoryStream(std::string_view bytes, std::string name) : Stream(std::move(name)), rest_(bytes) {}

 private:
  std::size_t read_some(std::span<char> buffer) override {
    const std::size_t count = rest_.copy(buffer.data(), buffer.size());
    rest_.remove_prefix(count);
    return count;
  }

  std::string_view rest_;
};

namespace detail {

struct CloseFile {
  void operator()(std::FILE* file) const {
    if (file != stdin) std::fclose(file);
  }
};
using FileHandle = std::unique_ptr<std::FILE, CloseFile>;

}  // namespace detail

/// A file, or standard input for "-".
class InputFile final : public Stream {
 public:
  explicit InputFile(const Path& path)
      : Stream(display(path)),
        path_(path),
        file_(path == "-" ? stdin : std::fopen(path.string().c_str(), "rb")) {
    if (!file_) fail(ErrorKind::file, "cannot open ", name(), ": ", std::strerror(errno));
  }

  [[nodiscard]] Path plain_file() const override {
    std::error_code ignored;
    return path_ != "-" && is_regular_file(path_, ignored) ? path_ : Path();
  }

 private:
  std::size_t read_some(std::span<char> buffer) override {
    const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file_.get());
    if (std::ferror(file_.get()) != 0)
      fail(ErrorKind::file, "cannot read ", name(), ": ", std::strerror(errno));
    return count;
  }

  Path path_;
  detail::FileHandle file_;
};

inline std::string read_all(Stream& stream, std::size_t limit) {
  std::string bytes;
  std::vector<char> chunk(1 << 16);
  while (const std::size_t count = stream.read(chunk)) {
    require(bytes.size() + count <= limit, stream.name(), " holds more than the limit of ", limit >> 20,
            " MB");
    bytes.append(chunk.data(), count);
  }
  return bytes;
}

/// Writes beside `path` and renames on commit(). Without a commit, nothing is left behind.
class OutputFile {
 public:
  explicit OutputFile(const Path& path)
      : path_(path), temporary_(concat(path.string(), '.', system::process_id(), ".tmp")) {
    std::error_code ignored;
    // Renaming would replace a device or a pipe rather than write to it.
    require(!path.empty() && (!exists(path, ignored) || is_regular_file(path, ignored)), ErrorKind::file,
            "cannot write ", display(path), ": it is not a regular file");
    file_.reset(std::fopen(temporary_.string().c_str(), "wb"));
    check(file_ != nullptr);
  }
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() {
    file_.reset();
    std::error_code ignored;
    remove(temporary_, ignored);
  }

  void write(std::string_view bytes) {
    check(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
  }

  void commit() {
    check(system::sync_to_disk(file_.get()));
    file_.reset();
    std::error_code error;
    rename(temporary_, path_, error);
    if (error) fail(ErrorKind::file, "cannot write ", display(path_), ": ", error.message());
  }

 private:
  void check(bool succeeded) const {
    if (succeeded) return;
    const int cause = errno;
    fail(ErrorKind::file, "cannot write ", display(path_), ": ", std::strerror(cause));
  }

  Path path_;
  Path temporary_;
  detail::FileHandle file_;
};

/// Fails now, rather than after the work, if `output` cannot be written or is one of `inputs`.
inline void check_output(const Path& output, std::span<const Path> inputs) {
  for (const Path& input : inputs) {
    std::error_code ignored;
    require(!equivalent(output, input == "-" ? "/dev/stdin" : input, ignored), "the output ", display(output),
            " is also an input");
  }
  const OutputFile probe(output);
}

/// Removes what OutputFile left beside `path` in processes that were killed.
inline void remove_leftovers(const Path& path) {
  const std::string prefix = path.filename().string() + '.';
  std::error_code error;
  for (std::filesystem::directory_iterator entry(absolute(path, error).parent_path(), error), end;
       !error && entry != end; entry.increment(error)) {
    const std::string stem = entry->path().stem().string();
    if (entry->path().extension() != ".tmp" || !stem.starts_with(prefix)) continue;
    const std::optional<long> writer = parse_number<long>(std::string_view(stem).substr(prefix.size()));
    std::error_code ignored;
    if (writer && system::has_ended(*writer)) remove(entry->path(), ignored);
  }
}

inline bool is_folder(const Path& path) {
  std::error_code ignored;
  return is_directory(path, ignored);
}

inline void make_folder(const Path& path) {
  std::error_code error;
  create_directories(path, error);
  require(is_folder(path), ErrorKind::file, "cannot make the folder ", display(path), ": ", error.message());
}

/// The file's name without a compression suffix and then without one of `extensions`, if it has one.
inline std::optional<std::string> stem_if(const Path& file,
                                          std::initializer_list<std::string_view> extensions) {
  const auto extension_of = [](const Path& path) { return to_lower(path.extension().string()); };
  const std::string last = extension_of(file);
  const bool packed = last == ".gz" || last == ".zst" || last == ".bz2" || last == ".zip";
  const Path plain = packed ? file.stem() : file.filename();
  if (std::find(extensions.begin(), extensions.end(), extension_of(plain)) == extensions.end())
    return std::nullopt;
  return to_utf8(plain.stem().string());
}

/// What a folder holds, sorted by name, without hidden entries.
inline std::vector<Path> list_folder(const Path& folder) {
  std::vector<Path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (!entry->path().filename().string().starts_with('.')) entries.push_back(entry->path());
  }
  if (error) fail(ErrorKind::file, "cannot open the folder ", display(folder), ": ", error.message());
  std::sort(entries.begin(), entries.end());
  return entries;
}

}  // namespace maniera::io
