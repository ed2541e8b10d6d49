// Another program, started without a shell and spoken to in lines. Nothing here waits past its deadline.
#pragma once

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "maniera/core/error.hpp"
#include "maniera/core/text.hpp"

#if !defined(_WIN32)
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#if !defined(__GLIBC__)
extern "C" char** environ;
#endif
#endif

namespace maniera::system {

using Deadline = std::chrono::steady_clock::time_point;
enum class Exchange : std::uint8_t { done, closed, late };

#if defined(_WIN32)

class ChildProcess {
 public:
  explicit ChildProcess(const std::vector<std::string>& words) {
    fail("cannot start ", in_quotes(words[0]), ": starting other programs needs a POSIX system");
  }
  Exchange write(std::string_view, Deadline) { return Exchange::closed; }
  Exchange read_line(std::string&, Deadline) { return Exchange::closed; }
};

#else

class ChildProcess {
 public:
  /// `words` are the program, looked up on PATH, and its arguments. Its two outputs are read as one.
  explicit ChildProcess(std::vector<std::string> words) {
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    // Unlike a pipe, a socket can be written after the child's death without a SIGPIPE.
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0)
      fail("cannot start ", in_quotes(words[0]), ": ", std::strerror(errno));
    for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
      posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
    const int error = posix_spawnp(&id_, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    socket_ = ends[0];
    if (error == 0) return;
    close(socket_);
    fail("cannot start ", in_quotes(words[0]), ": ", std::strerror(error));
  }
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  /// The child has half a second to end by itself.
  ~ChildProcess() {
    close(socket_);
    for (int waits = 0; waits < 100; ++waits) {
      if (waitpid(id_, nullptr, WNOHANG) != 0) return;
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

  [[nodiscard]] Exchange write(std::string_view text, Deadline deadline) const {
    while (!text.empty()) {
      if (!is_ready(POLLOUT, deadline)) return Exchange::late;
      const ssize_t count = send(socket_, text.data(), text.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (count < 0 && !may_retry()) return Exchange::closed;
      if (count > 0) text.remove_prefix(count);
    }
    return Exchange::done;
  }

  /// An overlong line comes in pieces, so that endless output takes bounded memory.
  [[nodiscard]] Exchange read_line(std::string& line, Deadline deadline) {
    constexpr std::size_t longest_line = 1 << 16;
    while (unread_.find('\n') == std::string::npos && unread_.size() < longest_line) {
      if (!is_ready(POLLIN, deadline)) return Exchange::late;
      std::array<char, 4096> chunk{};
      const ssize_t count = recv(socket_, chunk.data(), chunk.size(), MSG_DONTWAIT);
      if (count == 0 || (count < 0 && !may_retry())) return Exchange::closed;
      if (count > 0) unread_.append(chunk.data(), count);
    }
    line = unread_.substr(0, unread_.find('\n'));
    unread_.erase(0, line.size() + 1);
    return Exchange::done;
  }

 private:
  static bool may_retry() { return errno == EINTR || errno == EAGAIN; }

  [[nodiscard]] bool is_ready(short event, Deadline deadline) const {
    for (pollfd watched{socket_, event, 0};;) {
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Deadline::clock::now());
      if (left.count() <= 0) return false;
      if (poll(&watched, 1, static_cast<int>(std::min<std::int64_t>(left.count(), 60'000))) > 0) return true;
    }
  }

  pid_t id_ = 0;
  int socket_ = -1;
  std::string unread_;
};

#endif

}  // namespace maniera::system
