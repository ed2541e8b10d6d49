#include "boundary.hpp"

#include <array>
#include <cfenv>
#include <cmath>
#include <cstdio>
#include <map>
#include <mutex>

namespace maniera::c {
namespace {

/// Of a fixed size, so that "out of memory" can be told too.
thread_local std::array<char, 2048> last_error{};

maniera_status failure(ErrorKind kind, const char* message) {
  static_assert(static_cast<int>(ErrorKind::cancelled) + 1 == MANIERA_ERROR_CANCELLED);
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return static_cast<int>(kind) + 1;
}

/// The kernels compute with infinities, which must not set off a host's traps.
class UsualArithmetic {
 public:
  UsualArithmetic() {
    std::fegetenv(&hosts_);
    std::fesetenv(FE_DFL_ENV);
  }
  UsualArithmetic(const UsualArithmetic&) = delete;
  UsualArithmetic& operator=(const UsualArithmetic&) = delete;
  ~UsualArithmetic() { std::fesetenv(&hosts_); }

 private:
  std::fenv_t hosts_{};
};

struct Handles {
  struct Entry {
    std::shared_ptr<void> object;
    const char* noun;
  };

  /// Never destroyed, since a host may free a handle while it exits.
  static Handles& all() {
    static auto* const handles = new Handles;
    return *handles;
  }

  std::mutex mutex;
  std::map<std::uintptr_t, Entry> entries;
  std::uintptr_t last = 0x10000;
};

}  // namespace

maniera_status guard(FunctionRef<> body) noexcept {
  const UsualArithmetic arithmetic;
  try {
    body();
    return MANIERA_OK;
  } catch (const Error& error) {
    return failure(error.kind, error.what());
  } catch (const std::bad_alloc&) {
    return failure(ErrorKind::memory, "out of memory");
  } catch (const std::exception& error) {
    return failure(ErrorKind::input, error.what());
  } catch (...) {
    return failure(ErrorKind::misuse, "a listener threw an exception");
  }
}

void* add_handle(std::shared_ptr<void> object, const char* noun) {
  Handles& handles = Handles::all();
  const std::lock_guard lock(handles.mutex);
  while (handles.entries.contains(handles.last += 16) || handles.last == 0) continue;
  handles.entries[handles.last] = {std::move(object), noun};
  return reinterpret_cast<void*>(handles.last);  // NOLINT(performance-no-int-to-ptr): it is never followed.
}

std::shared_ptr<void> find_handle(const void* handle, const char* noun) {
  precondition(handle != nullptr, "the ", noun, " is null");
  Handles& handles = Handles::all();
  const std::lock_guard lock(handles.mutex);
  const auto found = handles.entries.find(reinterpret_cast<std::uintptr_t>(handle));
  precondition(found != handles.entries.end(), "the ", noun, " has been freed, or is no handle");
  precondition(std::string_view(noun) == found->second.noun, "the ", noun,
               " is a handle of another kind: ", found->second.noun);
  return found->second.object;
}

Listeners listeners_of(const maniera_listeners* given) {
  const maniera_listeners own = or_defaults(given);
  Listeners listeners;
  if (own.note != nullptr)
    listeners.note = [own](const std::string& line) { own.note(own.user, line.c_str()); };
  if (own.progress == nullptr) return listeners;
  listeners.progress = [own](const Progress& now) {
    const std::string stage(now.stage);
    const maniera_progress told{stage.c_str(), static_cast<double>(now.done), static_cast<double>(now.total),
                                now.loss.value_or(NAN)};
    if (own.progress(own.user, &told) != 0) now.cancel();
  };
  return listeners;
}

Options::Options(const maniera_options* given, cpu::Precision usual) {
  const maniera_options own = or_defaults(given);
  require(own.threads >= 0 && own.threads <= 1024, "threads must be from 0 to 1024, not ", own.threads);
  threads = own.threads;
  precision = own.precision != nullptr ? cpu::precision_named(own.precision) : usual;
  listeners = listeners_of(&own.listeners);
}

}  // namespace maniera::c

using namespace maniera;

const char* maniera_version() { return MANIERA_VERSION; }

const char* maniera_error_message() { return c::last_error.data(); }

maniera_status maniera_free(void* handle) {
  return c::guard([&] {
    c::Handles& handles = c::Handles::all();
    std::unique_lock lock(handles.mutex);
    const auto entry = handles.entries.extract(reinterpret_cast<std::uintptr_t>(handle));
    lock.unlock();
    precondition(handle == nullptr || !entry.empty(), "the handle has been freed already, or is none");
  });
}
