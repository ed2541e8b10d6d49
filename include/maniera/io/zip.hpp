// The files in a zip archive. Links libzip.
#pragma once

#include <zip.h>

#include <memory>
#include <string>
#include <vector>

#include "maniera/io/bytes.hpp"
#include "maniera/io/scratch_file.hpp"

namespace maniera::io {

class ZipArchive {
 public:
  /// A zip's directory is at its end, so a stream that is no plain file is copied to a temporary one first.
  explicit ZipArchive(Stream& stream) : name_(stream.name()) {
    const Path path = stream.plain_file();
    detail::FileHandle file(path.empty() ? copy_of(stream) : std::fopen(path.string().c_str(), "rb"));
    if (!file) fail(ErrorKind::file, "cannot open ", name_, ": ", std::strerror(errno));
    check_end(file.get());
    zip_error_t error;
    zip_error_init(&error);
    const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> clear(&error, zip_error_fini);
    zip_source_t* const source = zip_source_filep_create(file.get(), 0, size_, &error);
    if (source != nullptr) std::ignore = file.release();
    archive_.reset(source != nullptr ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr);
    if (archive_) return;
    zip_source_free(source);
    fail(name_, " is damaged: libzip says ", in_quotes(zip_error_strerror(&error)));
  }

  /// Calls visit(Stream&, the file's name in the archive) for each file, until that returns false.
  template <class Visit>
  bool for_each_file(Visit visit) {
    for (Index number = 0; number < zip_get_num_entries(archive_.get(), 0); ++number) {
      zip_stat_t info{};
      require(zip_stat_index(archive_.get(), number, 0, &info) == 0, name_,
              " is damaged: its zip directory is invalid");
      const Path inner = to_utf8(info.name);
      if (!inner.has_filename() || inner.filename().string().starts_with('.')) continue;
      Member member(archive_.get(), name_ + '/' + printable(inner.string()), info);
      if (!visit(member, inner)) return false;
    }
    return true;
  }

 private:
  class Member final : public Stream {
   public:
    Member(zip_t* archive, std::string path, const zip_stat_t& info)
        : Stream(std::move(path)), left_(info.size) {
      require(info.encryption_method == ZIP_EM_NONE, name(), " is encrypted; unpack the archive");
      require(zip_compression_method_supported(info.comp_method, 0) != 0, name(),
              " is packed by zip's method ", info.comp_method, ", not deflate; unpack the archive");
      file_.reset(zip_fopen_index(archive, info.index, 0));
      check(file_ != nullptr);
    }

   private:
    void check(bool condition) const { require(condition, name(), " is damaged: its zip data is invalid"); }

    /// The read that finds the end compares the checksum.
    std::size_t read_some(std::span<char> buffer) override {
      const Index count = zip_fread(file_.get(), buffer.data(), buffer.size());
      check(count > 0 || (count == 0 && left_ == 0));
      left_ -= count;
      return count;
    }

    std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_{nullptr, zip_fclose};
    std::uint64_t left_;
  };

  std::FILE* copy_of(Stream& stream) {
    constexpr std::int64_t largest = std::int64_t{16} << 30;
    std::error_code error;
    const Path folder = std::filesystem::temp_directory_path(error);
    ScratchFile copy(error ? "." : folder);
    std::vector<char> piece(1 << 16);
    while (const std::size_t count = stream.read(piece)) {
      require(copy.size() < largest, name_,
              " is a zip archive beyond the limit of 16 GB; give it as a plain file");
      copy.append({piece.data(), count});
    }
    return copy.release();
  }

  /// libzip takes any directory that it can find, though that may be of an archive within a cut one, or of
  /// one of several that were joined. Padding after the directory is left out of `size_`.
  void check_end(std::FILE* file) {
    constexpr std::size_t record = 22, locator = 20, long_record = 56;
    const Index whole = system::size_of(file);
    std::string tail(std::clamp<Index>(whole, 0, long_record + locator + record + UINT16_MAX), '\0');
    const Index start = whole - std::ssize(tail);
    require(system::seek(file, start) && std::fread(tail.data(), 1, tail.size(), file) == tail.size() &&
                system::seek(file, 0),
            ErrorKind::file, "cannot read the end of ", name_);
    std::size_t end = tail.rfind("PK\x05\x06");
    const auto field = [&](std::size_t offset, std::size_t width) {
      return get_fixed(tail.substr(end + offset, width));
    };
    require(
        end != std::string::npos && end + record <= tail.size() && end + record + field(20, 2) <= tail.size(),
        name_, " is truncated: its zip directory is missing");
    size_ = start + static_cast<Index>(end + record + field(20, 2));
    const bool is_zip64 = end >= locator + long_record && tail.substr(end - locator, 4) == "PK\x06\x07";
    if (is_zip64) end = tail.rfind("PK\x06\x06", end - locator - long_record);
    require(end != std::string::npos &&
                (is_zip64 ? field(40, 8) + field(48, 8) : field(12, 4) + field(16, 4)) == start + end,
            name_,
            " is truncated, or is several zip archives joined: its directory is not where it should be");
  }

  std::string name_;
  Index size_ = 0;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive_{nullptr, zip_discard};
};

}  // namespace maniera::io
