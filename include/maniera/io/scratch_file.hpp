// Room on disk for what does not fit in memory.
#pragma once

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <random>
#include <span>
#include <string>

#include "maniera/core/tensor.hpp"
#include "maniera/io/file.hpp"

namespace maniera::io {

/// Written first and read afterwards. Where the system allows, it has no name, so not even a killed process
/// leaves it behind.
class ScratchFile {
 public:
  explicit ScratchFile(const Path& folder)
      : path_(folder / concat(".maniera-", system::process_id(), '-', std::random_device()())),
        file_(std::fopen(path_.string().c_str(), "w+bx")) {
    check(file_ != nullptr);
    remove_name();
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() {
    file_.reset();
    remove_name();
  }

  [[nodiscard]] Index size() const { return size_; }

  void append(std::string_view bytes) {
    check(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
    size_ += std::ssize(bytes);
  }

  void read(Index offset, std::span<char> buffer) {
    check(system::seek(file_.get(), offset) &&
          std::fread(buffer.data(), 1, buffer.size(), file_.get()) == buffer.size());
  }

  /// Calls visit(string_view) with all that was appended, a piece at a time.
  template <class Visit>
  void for_each_piece(Visit visit) {
    constexpr Index longest = 1 << 16;
    std::string piece;
    for (Index offset = 0; offset < size_; offset += longest) {
      piece.resize(std::min(longest, size_ - offset));
      read(offset, piece);
      visit(std::string_view(piece));
    }
  }

  /// Hands the open file, at its start, to a library that will close it.
  std::FILE* release() {
    check(system::seek(file_.get(), 0));
    return file_.release();
  }

 private:
  void check(bool succeeded) const {
    if (succeeded) return;
    const int cause = errno;
    fail(ErrorKind::file, "cannot use a temporary file in ", display(path_.parent_path()), ": ",
         std::strerror(cause));
  }

  void remove_name() {
    std::error_code ignored;
    remove(path_, ignored);
  }

  Path path_;
  detail::FileHandle file_;
  Index size_ = 0;
};

}  // namespace maniera::io
