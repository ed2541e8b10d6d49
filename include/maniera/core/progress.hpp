// How long tasks tell their caller where they are.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "maniera/core/tensor.hpp"

namespace maniera {

struct Progress {
  std::string_view stage;
  Index done;
  Index total;
  std::optional<double> loss{};

  /// Ends the task with an Error of the kind `cancelled`. Training saves its checkpoint first.
  [[noreturn]] void cancel() const { fail(ErrorKind::cancelled, "cancelled while ", stage); }
};

using OnProgress = std::function<void(const Progress&)>;
/// Hears a line, without its end, that the user should see: a warning, or a choice that was made for them.
using OnNote = std::function<void(const std::string&)>;

inline void report(const OnProgress& listener, const Progress& progress) {
  if (listener) listener(progress);
}

/// For a task that has something to finish before it stops. Other errors of the listener's go on their way.
[[nodiscard]] inline bool cancels(const OnProgress& listener, const Progress& progress) {
  const std::optional<Error> error = catch_error([&] { report(listener, progress); });
  if (error && error->kind != ErrorKind::cancelled) fail(*error);
  return error.has_value();
}

template <class... Parts>
void tell(const OnNote& listener, const Parts&... parts) {
  if (listener) listener(concat(parts...));
}

/// What a caller may attach to a job.
struct Listeners {
  OnProgress progress{};
  OnNote note{};
};

}  // namespace maniera
