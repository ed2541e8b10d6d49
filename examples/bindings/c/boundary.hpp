// What lies between C and the library: errors as codes, checked handles, and arguments.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "maniera.h"
#include "maniera/backend/cpu/precision.hpp"
#include "maniera/core/function_ref.hpp"
#include "maniera/core/progress.hpp"
#include "maniera/core/weights.hpp"

namespace maniera::c {

/// Runs the body of a C function.
maniera_status guard(FunctionRef<> body) noexcept;

template <class T>
T& needed(T* pointer, const char* name) {
  precondition(pointer != nullptr, "the argument '", name, "' is null");
  return *pointer;
}

template <class T>
std::span<T> array(T* first, std::size_t count, const char* name) {
  precondition(count <= PTRDIFF_MAX / sizeof(T), "the count of '", name, "' is negative or too large");
  return {count == 0 ? first : &needed(first, name), count};
}

inline std::string text(const char* given, const char* name) { return &needed(given, name); }

template <class Options>
Options or_defaults(const Options* given) {
  return given != nullptr ? *given : Options{};
}

/// What stands behind a handle has the handle's type as `Handle`, and a `noun` for messages.
/// A handle is a number that is never given twice, so a stale one is known without reading through it.
void* add_handle(std::shared_ptr<void> object, const char* noun);
std::shared_ptr<void> find_handle(const void* handle, const char* noun);

template <class Object>
std::shared_ptr<Object> find(const typename Object::Handle* handle) {
  return std::static_pointer_cast<Object>(find_handle(handle, Object::noun));
}

/// The body of a C function whose result is a handle. make() gives a shared_ptr.
template <class Handle, class Make>
maniera_status give(Handle** result, const Make& make) noexcept {
  return guard([&] {
    precondition(result != nullptr, "the pointer for the result is null");
    *result = nullptr;
    const auto object = make();
    static_assert(std::is_same_v<Handle, typename decltype(object)::element_type::Handle>);
    *result = static_cast<Handle*>(add_handle(object, object->noun));
  });
}

struct Bytes {
  Bytes(const maniera_bytes& given, const char* otherwise)
      : name(given.name != nullptr ? printable(given.name) : otherwise) {
    const std::span<const char> all = array(static_cast<const char*>(given.data), given.size, "data");
    content = {all.data(), all.size()};
  }

  std::string name;
  std::string_view content;
};

Listeners listeners_of(const maniera_listeners* given);

/// maniera_options, checked.
struct Options {
  explicit Options(const maniera_options* given, cpu::Precision usual = cpu::Precision::fp32);

  int threads;
  cpu::Precision precision;
  Listeners listeners;
};

/// The end of maniera_model_load() and its twin, which each library defines for the formats that it reads.
maniera_status give_model(maniera_model** model, const maniera_options* options,
                          const std::function<Weights(const OnNote&)>& open) noexcept;

}  // namespace maniera::c
