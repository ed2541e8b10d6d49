// Weights rearranged for a kernel, kept until the model's parameters change.
#pragma once

#include <vector>

#include "maniera/backend/operations.hpp"

namespace maniera {

/// It holds one version at a time, so its memory is bounded by one model's.
class Prepared {
 public:
  explicit Prepared(Memory memory = host_memory) : arena_(memory) {}

  /// Room for `count` values that make(room) has filled from `source`, now or under the same version before.
  /// `form` tells apart what is made of one source.
  template <class T, class Make>
  const T* get(op::WeightVersion version, const void* source, int form, Index count, const Make& make) {
    if (const void* made = find(version, source, form)) return static_cast<const T*>(made);
    T* room = arena_.allocate<T>(count);
    make(room);
    entries_.push_back({source, form, room});
    return room;
  }

 private:
  struct Entry {
    const void* source;
    int form;
    const void* made;
  };

  MANIERA_NOINLINE const void* find(op::WeightVersion version, const void* source, int form) {
    if (version != version_) {
      version_ = version;
      entries_.clear();
      arena_.reset();
    }
    for (const Entry& entry : entries_) {
      if (entry.source == source && entry.form == form) return entry.made;
    }
    return nullptr;
  }

  Arena arena_;
  op::WeightVersion version_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace maniera
