// Plain files: reading with clear errors, and writing so that a reader sees the old file or the new one.
#pragma once

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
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
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;
  /// Fills the front of `buffer` and returns how much; 0 only at the end.
  virtual std::size_t read(std::span<char> buffer) = 0;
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
      : name_(display(path)), file_(path == "-" ? stdin : std::fopen(path.string().c_str(), "rb")) {
    if (!file_) fail("cannot open ", name_, ": ", std::strerror(errno));
  }

  [[nodiscard]] const std::string& name() const { return name_; }

  /// The first bytes, which read() will still deliver. Call it once, before read().
  std::string_view peek(std::size_t count) {
    peeked_.resize(count);
    peeked_.resize(read_from_file(peeked_));
    return peeked_;
  }

  /// Fills all of `buffer` unless the file ends.
  std::size_t read(std::span<char> buffer) override {
    const std::size_t replayed = peeked_.copy(buffer.data(), buffer.size());
    peeked_.erase(0, replayed);
    return replayed + read_from_file(buffer.subspan(replayed));
  }

 private:
  std::size_t read_from_file(std::span<char> buffer) {
    const std::size_t count = buffer.empty() ? 0 : std::fread(buffer.data(), 1, buffer.size(), file_.get());
    if (std::ferror(file_.get()) != 0) fail("cannot read ", name_, ": ", std::strerror(errno));
    return count;
  }

  std::string name_;
  detail::FileHandle file_;
  std::string peeked_;
};

inline std::string read_all(Stream& stream, const std::string& name, std::size_t limit) {
  std::string bytes;
  std::vector<char> chunk(1 << 16);
  while (const std::size_t count = stream.read(chunk)) {
    require(bytes.size() + count <= limit, name, " holds more than the limit of ", limit >> 20, " MB");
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
    require(!path.empty() && (!exists(path, ignored) || is_regular_file(path, ignored)), "cannot write ",
            display(path), ": it is not a regular file");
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
    if (error) fail("cannot write ", display(path_), ": ", error.message());
  }

 private:
  void check(bool succeeded) const {
    if (succeeded) return;
    const int cause = errno;
    fail("cannot write ", display(path_), ": ", std::strerror(cause));
  }

  Path path_;
  Path temporary_;
  detail::FileHandle file_;
};

/// Fails now, rather than after the work, if `output` cannot be written or is one of `inputs`.
inline void check_output(const Path& output, std::span<const Path> inputs) {
  for (const Path& input : inputs) {
    std::error_code ignored;
    require(!equivalent(output, input, ignored), "the output ", display(output), " is also an input");
  }
  const OutputFile probe(output);
}

inline bool is_folder(const Path& path) {
  std::error_code ignored;
  return is_directory(path, ignored);
}

/// The file's name without a compression suffix and then without one of `extensions`, if it has one.
inline std::optional<std::string> stem_if(const Path& file,
                                          std::initializer_list<std::string_view> extensions) {
  const auto extension_of = [](const Path& path) { return to_lower(path.extension().string()); };
  const Path plain =
      extension_of(file) == ".gz" || extension_of(file) == ".zst" ? file.stem() : file.filename();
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
  if (error) fail("cannot open the folder ", display(folder), ": ", error.message());
  std::sort(entries.begin(), entries.end());
  return entries;
}

}  // namespace maniera::io
