// The files in a zip archive. Links minizip.
#pragma once

#include <minizip/unzip.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "maniera/io/bytes.hpp"
#include "maniera/io/scratch_file.hpp"

namespace maniera::io {

class ZipArchive {
 public:
  /// A zip's directory is at its end, so the stream is copied to a temporary file first.
  explicit ZipArchive(Stream& stream) : name_(stream.name()) {
    constexpr Index largest = Index{16} << 30;
    std::error_code error;
    const Path folder = std::filesystem::temp_directory_path(error);
    ScratchFile copy(error ? "." : folder);
    std::vector<char> piece(1 << 16);
    while (const std::size_t count = stream.read(piece)) {
      require(copy.size() < largest, name_, " is a zip archive beyond the limit of 16 GB; unpack it");
      copy.append({piece.data(), count});
    }
    check_end(copy);
    zlib_filefunc64_def calls{};
    fill_fopen64_filefunc(&calls);
    calls.zopen64_file = [](void*, const void* file, int) { return const_cast<void*>(file); };
    archive_.reset(unzOpen2_64(copy.release(), &calls));
    require(archive_ != nullptr, name_, " is damaged or empty: its zip directory lists nothing");
  }

  /// Calls visit(Stream&, the file's name in the archive) for each file, until that returns false.
  template <class Visit>
  bool for_each_file(Visit visit) {
    for (int status = unzGoToFirstFile(archive_.get()); status != UNZ_END_OF_LIST_OF_FILE;
         status = unzGoToNextFile(archive_.get())) {
      unz_file_info64 info{};
      std::array<char, 1024> path{};
      require(status == UNZ_OK && unzGetCurrentFileInfo64(archive_.get(), &info, path.data(), path.size() - 1,
                                                          nullptr, 0, nullptr, 0) == UNZ_OK,
              name_, " is damaged: its zip directory is invalid");
      const Path inner = to_utf8(path.data());
      if (!inner.has_filename() || inner.filename().string().starts_with('.')) continue;
      Member member(archive_.get(), name_ + '/' + printable(inner.string()), info);
      if (!visit(member, inner)) return false;
    }
    return true;
  }

 private:
  class Member final : public Stream {
   public:
    Member(unzFile archive, std::string path, const unz_file_info64& info)
        : Stream(std::move(path)), archive_(archive), left_(info.uncompressed_size) {
      require((info.flag & 1) == 0, name(), " is encrypted; unpack the archive");
      require(info.compression_method == 0 || info.compression_method == Z_DEFLATED, name(),
              " is packed by zip's method ", info.compression_method, ", not deflate; unpack the archive");
      check(unzOpenCurrentFile(archive_) == UNZ_OK);
    }

   private:
    void check(bool condition) const { require(condition, name(), " is damaged: its zip data is invalid"); }

    std::size_t read_some(std::span<char> buffer) override {
      const int count = unzReadCurrentFile(archive_, buffer.data(), static_cast<unsigned>(buffer.size()));
      // Closing is what compares the checksum.
      check(count > 0 || (count == 0 && left_ == 0 && unzCloseCurrentFile(archive_) == UNZ_OK));
      left_ -= count;
      return count;
    }

    unzFile archive_;
    std::uint64_t left_;
  };

  /// minizip takes the last directory that it can find, though that may be of an archive within a cut one, or
  /// of the last of several that were joined.
  void check_end(ScratchFile& file) const {
    constexpr std::size_t record = 22;
    std::string tail(std::min<Index>(file.size(), record + UINT16_MAX), '\0');
    const Index start = file.size() - std::ssize(tail);
    file.read(start, tail);
    const std::size_t end = tail.rfind("PK\x05\x06");
    const auto field = [&](std::size_t offset, std::size_t width) {
      return get_fixed(tail.substr(end + offset, width));
    };
    require(
        end != std::string::npos && end + record <= tail.size() && end + record + field(20, 2) <= tail.size(),
        name_, " is truncated: its zip directory is missing");
    const bool is_zip64 = end >= 20 && tail.substr(end - 20, 4) == "PK\x06\x07";
    require(is_zip64 || field(12, 4) + field(16, 4) == start + end, name_,
            " is truncated, or is several zip archives joined: its directory is not where it should be");
  }

  std::string name_;
  std::unique_ptr<void, decltype(&unzClose)> archive_{nullptr, unzClose};
};

}  // namespace maniera::io
