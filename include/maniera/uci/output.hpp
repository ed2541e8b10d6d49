// What the engine writes: lines at once, and one answer that is held back while commands are still read.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

namespace maniera::play {

class UciOutput {
 public:
  using Clock = std::chrono::steady_clock;

  explicit UciOutput(std::ostream& stream) : stream_(stream) {}
  UciOutput(const UciOutput&) = delete;
  UciOutput& operator=(const UciOutput&) = delete;
  ~UciOutput() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    changed_.notify_one();
    timer_.join();
  }

  void send(std::string_view line) {
    const std::lock_guard lock(mutex_);
    write(line);
  }

  /// Keeps `line` until it is released. A line that is still held goes out first.
  void hold(std::string line) {
    const std::lock_guard lock(mutex_);
    write_held();
    held_ = std::move(line);
  }

  void release() {
    const std::lock_guard lock(mutex_);
    write_held();
  }

  void release_at(Clock::time_point time) {
    const std::lock_guard lock(mutex_);
    if (time <= Clock::now()) return write_held();
    due_ = time;
    changed_.notify_one();
  }

 private:
  void write(std::string_view line) { stream_ << line << '\n' << std::flush; }

  void write_held() {
    if (!held_.empty()) write(std::exchange(held_, {}));
    due_.reset();
  }

  void keep_time() {
    std::unique_lock lock(mutex_);
    while (!closing_) {
      if (!due_) {
        changed_.wait(lock);
      } else if (const Clock::time_point due = *due_; Clock::now() < due) {
        changed_.wait_until(lock, due);
      } else {
        write_held();
      }
    }
  }

  std::ostream& stream_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string held_;
  std::optional<Clock::time_point> due_;
  bool closing_ = false;
  /// Last, so that it starts when all else exists.
  std::thread timer_{[this] { keep_time(); }};
};

}  // namespace maniera::play
