// The one way the library reports a problem. It never prints or exits.
#pragma once

#include <cstdlib>
#include <initializer_list>
#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>

// For what many callers use outside their loops: a copy in each would only lengthen the build.
#if defined(__GNUC__)
#define MANIERA_NOINLINE [[gnu::noinline]]
#else
#define MANIERA_NOINLINE
#endif

namespace maniera {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// If set, it gets each error first. When it returns, the Error is thrown, or under -fno-exceptions the
/// process aborts.
inline void (*error_handler)(const std::string& message) = nullptr;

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

[[noreturn]] inline void fail_with(std::initializer_list<MessagePart> parts) {
  const std::string message = concat(parts);
  if (error_handler != nullptr) error_handler(message);
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
  throw Error(message);
#else
  std::abort();
#endif
}

}  // namespace detail

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  detail::fail_with({parts...});
}

template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    detail::fail_with({parts...});
  }
}

}  // namespace maniera
