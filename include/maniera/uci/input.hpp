// The engine's commands in their order, and a look at later ones while an earlier one has to wait.
#pragma once

#include <algorithm>
#include <chrono>
#include <deque>
#include <future>
#include <istream>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "maniera/core/text.hpp"
#include "maniera/io/lines.hpp"

namespace maniera::play {

class UciInput {
 public:
  explicit UciInput(std::istream& stream) : stream_(stream) {}

  /// Nothing at the end.
  std::optional<std::string> next() {
    if (waiting_.empty()) return pending_.valid() ? pending_.get() : read();
    std::string line = std::move(waiting_.front());
    waiting_.pop_front();
    stops_ -= is_stop(line) ? 1 : 0;
    return line;
  }

  /// Whether a `stop` or a `quit` is among the lines that next() has yet to give.
  [[nodiscard]] bool has_stop() const { return stops_ > 0; }

  /// Waits a moment for a line, and keeps it for next(). True for `isready`, which the caller must answer.
  bool look_ahead() {
    constexpr std::chrono::milliseconds moment(2);
    constexpr std::size_t most_waiting = 100'000;
    // After a quit no line may come, and a thread that waited for one could not be ended.
    if (has_ended_ || has_stop() || waiting_.size() == most_waiting)
      return std::this_thread::sleep_for(moment), false;
    if (!pending_.valid()) pending_ = std::async(std::launch::async, [this] { return read(); });
    if (pending_.wait_for(moment) != std::future_status::ready) return false;
    std::optional<std::string> line = pending_.get();
    has_ended_ = !line;
    if (!line || command_of(*line) == "isready") return line.has_value();
    stops_ += is_stop(*line) ? 1 : 0;
    waiting_.push_back(std::move(*line));
    return false;
  }

 private:
  /// Unknown words before it are passed over.
  static std::string_view command_of(std::string_view line) {
    const std::vector<std::string_view> words = split(line);
    const std::vector<std::string_view> commands =
        split("uci debug isready setoption register ucinewgame position go stop ponderhit quit");
    const auto found = std::ranges::find_first_of(words, commands);
    return found == words.end() ? "" : *found;
  }
  static bool is_stop(std::string_view line) {
    const std::string_view command = command_of(line);
    return command == "stop" || command == "quit";
  }

  std::optional<std::string> read() {
    std::string line;
    return io::read_line(stream_, line) ? std::optional(std::move(line)) : std::nullopt;
  }

  std::istream& stream_;
  std::deque<std::string> waiting_;
  int stops_ = 0;
  bool has_ended_ = false;
  std::future<std::optional<std::string>> pending_;
};

}  // namespace maniera::play
