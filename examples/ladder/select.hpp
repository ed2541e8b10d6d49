// Finds a rung by name, in the form that Device takes.
#pragma once

#include <string>
#include <vector>

#include "maniera/backend/device.hpp"
#include "rung.hpp"

namespace maniera::ladder {

/// Slowest first.
inline std::vector<std::string> names(bool on_gpu) {
  std::vector<std::string> list;
  const auto add = [&](const auto& rungs) {
    for (const auto& [place, rung] : rungs) list.emplace_back(rung->name);
  };
  on_gpu ? add(Rung<Cuda>::all()) : add(Rung<Cpu>::all());
  return list;
}

inline Device::Convolution select(std::string_view name, bool on_gpu) {
  for (const auto& entry : Rung<Cpu>::all()) {
    const auto convolve = entry.second->convolve;
    if (on_gpu || entry.second->name != name) continue;
    if (convolve == nullptr) return {};
    return [=](Device& device, const op::Conv<float>& f) { convolve(device.host(), f); };
  }
  for (const auto& entry : Rung<Cuda>::all()) {
    const auto convolve = entry.second->convolve;
    if (!on_gpu || entry.second->name != name) continue;
    if (convolve == nullptr) return {};
    return [=](Device& device, const op::Conv<float>& f) { convolve(*device.gpu(), f); };
  }
  std::string known;
  for (const std::string& each : names(on_gpu)) known += (known.empty() ? "" : ", ") + each;
  fail("the ", on_gpu ? "GPU" : "CPU", " has no convolution ", in_quotes(name), "; it has ", known);
}

}  // namespace maniera::ladder
