// Weights rearranged for a kernel, kept until the model's parameters change.
#pragma once

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "maniera/backend/operations.hpp"

namespace maniera {

/// A new version takes the place of the last new one, so training needs one model's memory. Models that take
/// turns, as a teacher's do, each get a place of their own when they come back.
class Prepared {
 public:
  explicit Prepared(Memory memory = host_memory) : memory_(memory) { places_.push_back({Arena(memory)}); }

  /// Room for `count` values that make(room) has filled from `source`, now or under the same version before.
  /// `form` tells apart what is made of one source.
  template <class T, class Make>
  const T* get(op::WeightVersion version, const void* source, int form, Index count, const Make& make) {
    if (const void* made = find(version, source, form)) return static_cast<const T*>(made);
    Place& place = places_[current_];
    T* room = place.arena.allocate<T>(count);
    make(room);
    place.entries.push_back({source, form, room});
    return room;
  }

 private:
  static constexpr std::size_t most_places = 8;

  struct Entry {
    const void* source;
    int form;
    const void* made;
  };

  struct Place {
    Arena arena;
    op::WeightVersion version = 0;
    Index last_turn = 0;
    std::vector<Entry> entries{};
  };

  MANIERA_NOINLINE const void* find(op::WeightVersion version, const void* source, int form) {
    if (version != places_[current_].version) turn_to(version);
    for (const Entry& entry : places_[current_].entries) {
      if (entry.source == source && entry.form == form) return entry.made;
    }
    return nullptr;
  }

  void turn_to(op::WeightVersion version) {
    current_ = std::ranges::find(places_, version, &Place::version) - places_.begin();
    if (current_ == places_.size()) {
      current_ = std::ranges::count(dropped_, version) > 0 ? place_to_stay() : 0;
      Place& place = places_[current_];
      dropped_[turns_ % most_places] = std::exchange(place.version, version);
      place.entries.clear();
      place.arena.reset();
    }
    places_[current_].last_turn = ++turns_;
  }

  /// One whose model no longer takes its turn, or else a new one.
  std::size_t place_to_stay() {
    const auto oldest = std::ranges::min_element(places_.begin() + 1, places_.end(), {}, &Place::last_turn);
    if (oldest != places_.end() && turns_ - oldest->last_turn > Index{most_places})
      return oldest - places_.begin();
    if (places_.size() == most_places) return 0;
    places_.push_back({Arena(memory_, Index{2} << 20)});
    return places_.size() - 1;
  }

  Memory memory_;
  std::vector<Place> places_;
  std::size_t current_ = 0;
  std::array<op::WeightVersion, most_places> dropped_{};
  Index turns_ = 0;
};

}  // namespace maniera
