// The one way the library reports a problem. It never prints or exits.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <locale>
#include <new>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

// For what many callers use outside their loops: a copy in each would only lengthen the build.
#if defined(__GNUC__)
#define MANIERA_NOINLINE [[gnu::noinline]]
#else
#define MANIERA_NOINLINE
#endif

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define MANIERA_EXCEPTIONS
#endif

namespace maniera {

enum class ErrorKind : std::uint8_t {
  /// The games, a model or a setting cannot be used.
  input,
  /// The calling code is wrong: shapes that do not fit, or calls in the wrong order.
  misuse,
  /// The system cannot open, read or write a file.
  file,
  network,
  memory,
  /// The GPU, its driver or one of its libraries failed.
  device,
  /// Training has left the finite numbers.
  diverged,
  /// By Progress::cancel() or a signal.
  cancelled,
};

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
  Error(ErrorKind of_kind, const std::string& message) : std::runtime_error(message), kind(of_kind) {}

  ErrorKind kind = ErrorKind::input;
};

/// If set, it gets each error that the library does not recover from. When it returns, the Error is thrown,
/// or under -fno-exceptions the process aborts.
inline void (*error_handler)(const std::string& message) = nullptr;

/// If set, it says what the host's users call a setting, such as a program's flag for "batch_size".
inline std::string (*name_of_setting)(std::string_view key) = nullptr;

/// A part of a message that tells which setting to change.
struct Setting {
  const char* key;
  /// What stands in the message if the host has no name for it; by default the key.
  const char* words = key;

  friend std::ostream& operator<<(std::ostream& out, const Setting& setting) {
    return name_of_setting != nullptr ? out << name_of_setting(setting.key) : out << setting.words;
  }
};

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  // A host program's locale must not put commas in our numbers.
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

namespace detail {

/// Anything that a stream prints. With its type erased, a check costs the compiler only a list of pointers.
struct MessagePart {
  template <class T>
  MessagePart(const T& part)
      : value(&part),
        print([](std::ostream& out, const void* stored) { out << *static_cast<const T*>(stored); }) {}
  MessagePart(const char* part)
      : value(part),
        print([](std::ostream& out, const void* stored) { out << static_cast<const char*>(stored); }) {}
  MessagePart(char* part) : MessagePart(static_cast<const char*>(part)) {}

  const void* value;
  void (*print)(std::ostream& out, const void* value);

  friend std::ostream& operator<<(std::ostream& out, std::initializer_list<MessagePart> parts) {
    for (const MessagePart& part : parts) part.print(out, part.value);
    return out;
  }
};

/// How many calls of catch_error() this thread is in.
inline thread_local int catchers = 0;

}  // namespace detail

/// Reports an error as it is, such as one that catch_error() has caught.
[[noreturn]] inline void fail(const Error& error) {
  if (error_handler != nullptr && detail::catchers == 0) error_handler(error.what());
#if defined(MANIERA_EXCEPTIONS)
  throw error;
#else
  std::abort();
#endif
}

namespace detail {

[[noreturn]] inline void fail_with(ErrorKind kind, std::initializer_list<MessagePart> parts) {
  fail(Error(kind, concat(parts)));
}

}  // namespace detail

template <class... Parts>
[[noreturn]] void fail(ErrorKind kind, const Parts&... parts) {
  detail::fail_with(kind, {parts...});
}

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  detail::fail_with(ErrorKind::input, {parts...});
}

template <class... Parts>
void require(bool condition, ErrorKind kind, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    detail::fail_with(kind, {parts...});
  }
}

template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    detail::fail_with(ErrorKind::input, {parts...});
  }
}

/// For what only a mistake in the calling code can make false.
template <class... Parts>
void precondition(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    detail::fail_with(ErrorKind::misuse, {parts...});
  }
}

/// Runs `action`, and returns its Error without telling error_handler. Under -fno-exceptions there is no way
/// back from an error, so it ends the process as any other does.
template <class Action>
[[nodiscard]] std::optional<Error> catch_error(const Action& action) {
#if defined(MANIERA_EXCEPTIONS)
  struct Inside {
    Inside() { ++detail::catchers; }
    ~Inside() { --detail::catchers; }
  };
  try {
    const Inside inside;
    action();
  } catch (const Error& error) {
    return error;
  }
#else
  action();
#endif
  return std::nullopt;
}

/// The same, with the standard library's exceptions as Errors too.
template <class Action>
[[nodiscard]] std::optional<Error> catch_any_error(const Action& action) {
#if defined(MANIERA_EXCEPTIONS)
  try {
    return catch_error(action);
  } catch (const std::bad_alloc&) {
    return Error(ErrorKind::memory, "out of memory");
  } catch (const std::exception& error) {
    return Error(error.what());
  }
#else
  return catch_error(action);
#endif
}

}  // namespace maniera
