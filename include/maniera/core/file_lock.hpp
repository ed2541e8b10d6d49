// A lock between processes that the system frees when its holder ends, however that happens.
#pragma once

#include <cerrno>
#include <filesystem>
#include <utility>

#if !defined(_WIN32)
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

namespace maniera::system {

/// Its file exists while it is held. On Windows, and on file systems without locks, it keeps nobody out.
class FileLock {
 public:
  explicit FileLock(std::filesystem::path path) : path_(std::move(path)) {}
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

#if defined(_WIN32)
  bool acquire(bool /*waits*/) { return true; }
#else
  ~FileLock() {
    if (file_ < 0) return;
    unlink(path_.c_str());
    close(file_);
  }

  /// False if another holds it and this does not wait.
  bool acquire(bool waits) {
    while (true) {
      // NFS locks only a file that is open for writing; another user's can at least be read.
      file_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
      if (file_ < 0) file_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
      if (file_ < 0) return true;
      const int cause = flock(file_, LOCK_EX | (waits ? 0 : LOCK_NB)) == 0 ? 0 : errno;
      if (cause == 0 ? is_at_path() : cause != EWOULDBLOCK && cause != EINTR) return true;
      close(std::exchange(file_, -1));
      if (cause == EWOULDBLOCK) return false;
    }
  }
#endif

 private:
#if !defined(_WIN32)
  /// The last holder may have removed it while we waited.
  [[nodiscard]] bool is_at_path() const {
    struct stat held {
    }, named{};
    return fstat(file_, &held) == 0 && stat(path_.c_str(), &named) == 0 && held.st_ino == named.st_ino;
  }

  int file_ = -1;
#endif
  std::filesystem::path path_;
};

}  // namespace maniera::system
