// What a thread needs to compute on a shared model, kept between calls.
#pragma once

#include <memory>
#include <mutex>
#include <tuple>
#include <vector>

#include "maniera/core/system.hpp"

namespace maniera::c {

template <class Worker>
class Spares {
 public:
  Spares() = default;
  Spares(const Spares&) = delete;
  Spares& operator=(const Spares&) = delete;
  ~Spares() { forget_after_fork(); }

  /// Calls work(Worker&) with an idle one, or one made of `arguments`. If it throws, that one is dropped.
  template <class Work, class... Arguments>
  void use(const Work& work, const Arguments&... arguments) {
    std::unique_ptr<Worker> worker = take();
    if (!worker) worker = std::make_unique<Worker>(arguments...);
    work(*worker);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(worker));
  }

 private:
  std::unique_ptr<Worker> take() {
    const std::lock_guard lock(mutex_);
    forget_after_fork();
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Worker> worker = std::move(idle_.back());
    idle_.pop_back();
    return worker;
  }

  /// A child has none of its parent's threads, so it would wait for them for ever, even to end them.
  void forget_after_fork() {
    if (process_ == system::process_id()) return;
    for (std::unique_ptr<Worker>& worker : idle_) std::ignore = worker.release();
    idle_.clear();
    process_ = system::process_id();
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> idle_;
  long process_ = system::process_id();
};

}  // namespace maniera::c
