// Sorts more values than memory holds: sorted runs go to disk, and are merged from there.
#pragma once

#include <algorithm>
#include <functional>
#include <queue>
#include <type_traits>
#include <utility>
#include <vector>

#include "maniera/io/scratch_file.hpp"

namespace maniera::io {

template <class Value>
class DiskSort {
  static_assert(std::is_trivially_copyable_v<Value>);

 public:
  DiskSort(const Path& folder, Index run_length) : file_(folder), run_length_(run_length) {}

  void add(const Value& value) {
    run_.push_back(value);
    if (std::ssize(run_) == run_length_) spill();
  }

  /// Calls visit(value) for each, smallest first. All the runs together are read through one run's memory.
  template <class Visit>
  void drain(Visit visit) {
    spill();
    run_.shrink_to_fit();
    const Index total = file_.size() / value_bytes;
    const Index piece = std::max<Index>(16, run_length_ / (total / run_length_ + 1));
    std::vector<Run> runs;
    for (Index first = 0; first < total; first += run_length_)
      runs.push_back({first, std::min(first + run_length_, total)});
    using Head = std::pair<Value, std::size_t>;
    std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
    const auto advance = [&](std::size_t number) {
      Run& run = runs[number];
      if (run.used == run.values.size()) {
        if (run.next == run.end) return;
        run.values.resize(std::min(piece, run.end - run.next));
        file_.read(run.next * value_bytes, bytes_of(run.values));
        run.next += std::ssize(run.values);
        run.used = 0;
      }
      heads.emplace(run.values[run.used++], number);
    };
    for (std::size_t number = 0; number < runs.size(); ++number) advance(number);
    while (!heads.empty()) {
      const Head head = heads.top();
      heads.pop();
      visit(head.first);
      advance(head.second);
    }
  }

 private:
  static constexpr Index value_bytes = sizeof(Value);

  struct Run {
    Index next, end;
    std::vector<Value> values{};
    std::size_t used = 0;
  };

  static std::span<char> bytes_of(std::vector<Value>& values) {
    return {reinterpret_cast<char*>(values.data()), values.size() * sizeof(Value)};
  }

  void spill() {
    std::ranges::sort(run_);
    file_.append({bytes_of(run_).data(), bytes_of(run_).size()});
    run_.clear();
  }

  ScratchFile file_;
  Index run_length_;
  std::vector<Value> run_;
};

}  // namespace maniera::io
