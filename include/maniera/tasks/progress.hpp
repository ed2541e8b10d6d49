// How long tasks tell their caller where they are.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "maniera/core/tensor.hpp"

namespace maniera {

struct Progress {
  std::string_view stage;
  Index done;
  Index total;
  std::optional<double> loss{};
};

using OnProgress = std::function<void(const Progress&)>;

inline void report(const OnProgress& listener, const Progress& progress) {
  if (listener) listener(progress);
}

}  // namespace maniera
