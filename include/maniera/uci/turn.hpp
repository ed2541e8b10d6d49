// One `go`, from the command to its `bestmove`: whose clock runs, who is thinking, and when the move is due.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "maniera/uci/commands.hpp"
#include "maniera/uci/output.hpp"

namespace maniera::play {

struct Answer {
  std::string move = "0000";
  /// How long after the clock's start it is due.
  std::chrono::milliseconds pause{};
};

/// The move has gone out by the time that it is destroyed.
class UciTurn {
 public:
  UciTurn(UciOutput& output, const Go& request) : output_(output), infinite_(request.infinite) {
    if (!request.infinite && !request.ponder) clock_start_ = start_;
  }
  UciTurn(const UciTurn&) = delete;
  UciTurn& operator=(const UciTurn&) = delete;
  ~UciTurn() {
    interrupt();
    output_.release();
  }

  void answer(const Answer& found) {
    const std::lock_guard lock(mutex_);
    output_.hold("bestmove " + found.move);
    pause_ = found.pause;
    schedule();
  }

  /// Answers from a thread, so that commands are still read. `think` must not throw, and asks is_over().
  void answer_later(std::function<Answer()> think) {
    thinker_ = std::thread([this, think = std::move(think)] { answer(think()); });
  }

  void ponder_hit() {
    const std::lock_guard lock(mutex_);
    if (infinite_ || clock_start_) return;
    clock_start_ = Clock::now();
    schedule();
  }

  /// Ends the thinking now.
  void interrupt() {
    interrupted_ = true;
    if (thinker_.joinable()) thinker_.join();
  }

  /// Waits for thinking that ends by itself, which pondering and an infinite search do not.
  void let_finish() {
    if (clock_start_ && thinker_.joinable()) thinker_.join();
  }

  /// Whether let_finish() would wait.
  [[nodiscard]] bool is_busy() const {
    const std::lock_guard lock(mutex_);
    return clock_start_ && !pause_;
  }

  /// Milliseconds since the `go`.
  [[nodiscard]] double elapsed() const { return since(start_); }

  /// `allowed` is in milliseconds on the engine's own clock.
  [[nodiscard]] bool is_over(std::optional<double> allowed) const {
    const std::lock_guard lock(mutex_);
    return interrupted_ || (allowed && clock_start_ && since(*clock_start_) >= *allowed);
  }

 private:
  using Clock = UciOutput::Clock;

  static double since(Clock::time_point then) {
    return std::chrono::duration<double, std::milli>(Clock::now() - then).count();
  }

  void schedule() {
    if (clock_start_ && pause_) output_.release_at(*clock_start_ + *pause_);
  }

  UciOutput& output_;
  bool infinite_;
  Clock::time_point start_ = Clock::now();
  mutable std::mutex mutex_;
  /// Empty until the ponder hit, and in an infinite search.
  std::optional<Clock::time_point> clock_start_;
  /// Empty until there is an answer.
  std::optional<std::chrono::milliseconds> pause_;
  std::atomic<bool> interrupted_ = false;
  std::thread thinker_;
};

}  // namespace maniera::play
