// Where a step's time goes, operation by operation.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "maniera/profile/roofline.hpp"
#include "maniera/profile/workload.hpp"

namespace maniera::profile {

/// One run of one operation. `start` is in seconds from the first step's.
struct Event {
  std::string name;
  op::Cost cost;
  double start, seconds;

  [[nodiscard]] bool is_backward() const { return name.ends_with("Backward"); }
};

/// One operation on one shape, summed over a step.
struct Row {
  std::string operation, shape;
  bool backward = false;
  double calls = 0, seconds = 0, flops = 0, bytes = 0;
  /// What the roofline allows.
  double least_seconds = 0;

  [[nodiscard]] std::string label() const { return operation + (shape.empty() ? "" : " " + shape); }
};

struct Profile {
  std::string device;
  Roofline roofline;
  std::vector<Event> events{};
  /// Slowest first.
  std::vector<Row> rows{};
  /// A step's time in the operations, and in all when nothing watches it.
  double operation_seconds = 0, unwatched_seconds = 0;
};

namespace detail {

inline void add_up(Profile& profile, Index steps) {
  const double share = 1 / static_cast<double>(steps);
  for (const Event& event : profile.events) {
    const Row key{event.name.substr(0, event.name.rfind("Backward")), event.cost.shape, event.is_backward()};
    auto row = std::ranges::find_if(
        profile.rows, [&](const Row& r) { return r.label() == key.label() && r.backward == key.backward; });
    if (row == profile.rows.end()) row = profile.rows.insert(row, key);
    row->calls += share;
    row->seconds += share * event.seconds;
    row->flops += share * event.cost.flops;
    row->bytes += share * event.cost.bytes;
    row->least_seconds += share * profile.roofline.least_seconds(event.cost.flops, event.cost.bytes);
    profile.operation_seconds += share * event.seconds;
  }
  std::ranges::sort(profile.rows, std::greater(), &Row::seconds);
}

}  // namespace detail

/// Each operation is waited for, so on a GPU they run without the graph and include their launches.
inline Profile measure(Device& device, const Workload& workload, Index steps) {
  Profile profile{device.name(), measure_roofline(device)};
  const auto run = [&](Index count) {
    for (Index step = 0; step < count; ++step) workload.step();
  };
  run(2);
  profile.unwatched_seconds = device.seconds([&] { run(steps); }) / static_cast<double>(steps);
  const auto first = std::chrono::steady_clock::now();
  device.watch([&](const char* name, const op::Cost& cost, std::chrono::steady_clock::time_point start,
                   double seconds) {
    profile.events.push_back({name, cost, std::chrono::duration<double>(start - first).count(), seconds});
  });
  struct Unwatch {
    Device& watched;
    ~Unwatch() { watched.watch({}); }
  } const unwatch{device};
  run(steps);
  detail::add_up(profile, steps);
  return profile;
}

}  // namespace maniera::profile
