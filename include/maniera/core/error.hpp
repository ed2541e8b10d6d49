// The one way the library reports a problem. It never prints or exits.
#pragma once

#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <string>

namespace maniera {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Called in place of a throw under -fno-exceptions. If it returns, the process aborts.
inline void (*error_handler)(const std::string& message) = nullptr;

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
  throw Error(concat(parts...));
#else
  if (error_handler != nullptr) error_handler(concat(parts...));
  std::abort();
#endif
}

template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    fail(parts...);
  }
}

}  // namespace maniera
