// Makes the next steps' batches on other threads, so that a GPU does not wait for the host.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "maniera/core/tensor.hpp"

namespace maniera {

/// An item is a pure function of its key, so it does not matter who makes it, or when.
template <class Item>
class Prefetch {
 public:
  using Job = std::function<void(Item&)>;

  /// It expects each key to be `stride` above the last. Items start as copies of `blank`, and are used again.
  Prefetch(const Item& blank, Index stride, int helpers)
      : stride_(stride), slots_(2 * helpers + 1, Slot{blank}) {
    for (int helper = 0; helper < helpers; ++helper) helpers_.emplace_back([this] { serve(); });
  }
  Prefetch(const Prefetch&) = delete;
  Prefetch& operator=(const Prefetch&) = delete;
  ~Prefetch() {
    {
      const std::lock_guard lock(mutex_);
      is_ending_ = true;
    }
    planned_.notify_all();
    for (std::thread& helper : helpers_) helper.join();
  }

  /// Valid until the next call. plan(a key) runs on this thread, and gives the Job that any thread may run.
  /// An error in either comes when its item is asked for.
  template <class Plan>
  Item& take(Index key, const Plan& plan) {
    std::unique_lock lock(mutex_);
    slot(0).state = unplanned;
    first_ = (first_ + 1) % std::ssize(slots_);
    if (slot(0).key != key) {
      finished_.wait(lock, [&] { return std::ranges::count(slots_, running, &Slot::state) == 0; });
      for (Slot& each : slots_) each.state = unplanned;
    }
    for (Index ahead = 0; ahead < std::ssize(slots_); ++ahead) {
      Slot& next = slot(ahead);
      if (next.state != unplanned) continue;
      next.key = key + ahead * stride_;
      next.error = catch_any_error([&] { next.job = plan(next.key); });
      next.state = next.error ? done : waiting;
      planned_.notify_one();
    }
    while (slot(0).state != done) {
      if (!work(lock)) finished_.wait(lock);
    }
    if (const std::optional<Error>& error = slot(0).error) fail(*error);
    return slot(0).item;
  }

 private:
  enum State : std::uint8_t { unplanned, waiting, running, done };

  struct Slot {
    Item item;
    Index key = -1;
    State state = unplanned;
    Job job{};
    std::optional<Error> error{};
  };

  Slot& slot(Index ahead) { return slots_[(first_ + ahead) % std::ssize(slots_)]; }

  /// Runs the most urgent job, if one is waiting.
  bool work(std::unique_lock<std::mutex>& lock) {
    for (Index ahead = 0; ahead < std::ssize(slots_); ++ahead) {
      Slot& own = slot(ahead);
      if (own.state != waiting) continue;
      own.state = running;
      lock.unlock();
      own.error = catch_any_error([&] { own.job(own.item); });
      lock.lock();
      own.state = done;
      finished_.notify_one();
      return true;
    }
    return false;
  }

  void serve() {
    for (std::unique_lock lock(mutex_); !is_ending_;) {
      if (!work(lock)) planned_.wait(lock);
    }
  }

  Index stride_, first_ = 0;
  std::vector<Slot> slots_;
  std::mutex mutex_;
  std::condition_variable planned_, finished_;
  bool is_ending_ = false;
  std::vector<std::thread> helpers_;
};

}  // namespace maniera
