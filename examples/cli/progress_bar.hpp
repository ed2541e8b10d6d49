// A progress bar with the time left, on standard error. In a log it is a line every so often.
#pragma once

#include <chrono>
#include <cstdio>
#include <iostream>
#include <string>

#include "job.hpp"
#include "maniera/core/progress.hpp"
#include "maniera/core/system.hpp"
#include "output.hpp"

namespace cli {

class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { end_line(); }

  OnProgress listener() {
    if (!job::ranks().is_first()) return [](const Progress&) {};
    return [this](const Progress& progress) { update(progress); };
  }

  OnNote note() {
    return [this](const std::string& line) {
      end_line();
      print_note(line);
    };
  }

  Listeners listeners() { return {listener(), note()}; }

  /// Call it before printing anything else.
  void end_line() {
    if (std::exchange(line_open_, false)) std::cerr << '\n';
  }

 private:
  using Clock = std::chrono::steady_clock;

  static double seconds_since(Clock::time_point then) {
    return std::chrono::duration<double>(Clock::now() - then).count();
  }

  static std::string duration(double seconds) {
    const auto whole = std::lround(seconds);
    if (whole >= 3600) return concat(whole / 3600, " h ", whole / 60 % 60, " min");
    return whole >= 60 ? concat(whole / 60, " min ", whole % 60, " s") : concat(whole, " s");
  }

  void update(const Progress& progress) {
    if (progress.stage != stage_ || progress.done < done_) {
      end_line();
      stage_ = progress.stage;
      first_done_ = progress.done;
      started_ = drawn_at_ = Clock::now();
      drawn_ = false;
      loss_.reset();
    }
    done_ = std::min(progress.done, progress.total);
    if (progress.loss) loss_ = 0.97 * loss_.value_or(*progress.loss) + 0.03 * *progress.loss;
    const double patience = terminal_ ? 0.2 : (drawn_ ? 15 : 2);
    const bool finished = done_ >= progress.total;
    if (done_ > first_done_ && (finished ? drawn_ : seconds_since(drawn_at_) >= patience))
      draw(progress.total);
    if (finished) end_line();
  }

  void draw(Index total) {
    constexpr Index width = 20;
    const Index filled = width * done_ / total;
    const double elapsed = seconds_since(started_);
    const double left =
        elapsed * static_cast<double>(total - done_) / static_cast<double>(done_ - first_done_);
    std::cerr << concat(
        terminal_ ? "\r" : "", stage_, " [", std::string(filled, '#'), std::string(width - filled, '.'), "] ",
        100 * done_ / total, '%', loss_ ? ", loss " + fixed(*loss_, 3) : "", ", ",
        done_ < total ? duration(left) + " left" : "took " + duration(elapsed), terminal_ ? "\x1b[K" : "\n");
    drawn_at_ = Clock::now();
    drawn_ = true;
    line_open_ = terminal_;
  }

  bool terminal_ = system::is_terminal(stderr);
  std::string stage_;
  Index first_done_ = 0;
  Index done_ = 0;
  std::optional<double> loss_;
  Clock::time_point started_;
  Clock::time_point drawn_at_;
  bool drawn_ = false;
  bool line_open_ = false;
};

}  // namespace cli
