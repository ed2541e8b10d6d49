// The ranks of an MPI job. Links MPI; nothing else in the library includes this.
#pragma once

#include <mpi.h>

#include <chrono>
#include <climits>
#include <functional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "maniera/backend/ranks.hpp"
#include "maniera/core/interrupt.hpp"

namespace maniera {

/// At most one in a process, used by the thread that made it. It starts MPI, and finish() ends it.
class MpiRanks final : public Ranks {
 public:
  /// When a rank dies, the launcher asks the others to stop and soon kills them. `stalled` is called, once,
  /// if this rank has been asked to stop and still waits for another: the last chance to say so.
  explicit MpiRanks(std::function<void()> stalled = {}) : stalled_(std::move(stalled)) {
    int granted = 0;
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted));
    check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    check(MPI_Comm_rank(MPI_COMM_WORLD, &rank_));
    check(MPI_Comm_size(MPI_COMM_WORLD, &size_));
    check(MPI_Comm_dup(MPI_COMM_WORLD, &failures_));
    MPI_Comm machine = MPI_COMM_NULL;
    check(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine));
    check(MPI_Comm_rank(machine, &local_rank_));
    check(MPI_Comm_size(machine, &local_size_));
    check(MPI_Comm_free(&machine));
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  /// Among the ranks on this machine.
  [[nodiscard]] int local_rank() const { return local_rank_; }
  [[nodiscard]] int local_size() const { return local_size_; }

  void begin_sum(std::span<float> values) override {
    check(MPI_Iallreduce(MPI_IN_PLACE, values.data(), as_int(values.size()), MPI_FLOAT, MPI_SUM,
                         MPI_COMM_WORLD, &pending_.emplace_back()));
  }
  void advance_sums() override { is_done(); }
  void finish_sums() override { wait(); }

  std::vector<std::string> exchange(const std::string& mine) override {
    const int length = as_int(mine.size());
    lengths_.assign(size_, 0);
    check(MPI_Iallgather(&length, 1, MPI_INT, lengths_.data(), 1, MPI_INT, MPI_COMM_WORLD,
                         &pending_.emplace_back()));
    wait();
    std::vector<int> starts{0};
    for (const int each : lengths_) starts.push_back(as_int(static_cast<std::size_t>(starts.back()) + each));
    std::string all(starts.back(), '\0');
    check(MPI_Iallgatherv(mine.data(), length, MPI_CHAR, all.data(), lengths_.data(), starts.data(), MPI_CHAR,
                          MPI_COMM_WORLD, &pending_.emplace_back()));
    wait();
    std::vector<std::string> parts(size_);
    for (int other = 0; other < size_; ++other) parts[other] = all.substr(starts[other], lengths_[other]);
    return parts;
  }

  /// For a rank that has failed: whether the others fail too, within a few seconds. If so, one of them can
  /// tell why and all can finish(). If not, they are waiting for this one, and only abort() ends that.
  bool all_fail() {
    MPI_Request meeting = MPI_REQUEST_NULL;
    if (broken_ || MPI_Ibarrier(failures_, &meeting) != MPI_SUCCESS) return false;
    const auto deadline = Clock::now() + std::chrono::seconds(3);
    int met = 0;
    while (MPI_Test(&meeting, &met, MPI_STATUS_IGNORE) == MPI_SUCCESS && met == 0 && Clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return met != 0;
  }

  static void finish() { MPI_Finalize(); }
  static void abort(int status) { MPI_Abort(MPI_COMM_WORLD, status); }

 private:
  using Clock = std::chrono::steady_clock;

  static int as_int(std::size_t count) {
    require(count <= INT_MAX, "cannot send ", count, " values to other ranks at once");
    return static_cast<int>(count);
  }

  void check(int status) {
    if (status == MPI_SUCCESS) return;
    broken_ = true;
    std::string text(MPI_MAX_ERROR_STRING, '\0');
    int length = 0;
    MPI_Error_string(status, text.data(), &length);
    fail("lost the other ranks: ", text.substr(0, length));
  }

  bool is_done() {
    int done = 0;
    check(MPI_Testall(static_cast<int>(pending_.size()), pending_.data(), &done, MPI_STATUSES_IGNORE));
    if (done != 0) pending_.clear();
    return done != 0;
  }

  void wait() {
    const auto start = Clock::now();
    auto calm_at = start;
    while (!is_done()) {
      const auto now = Clock::now();
      if (!Interrupts::requested()) calm_at = now;
      if (stalled_ && now - calm_at > std::chrono::milliseconds(400)) std::exchange(stalled_, {})();
      // A long wait is for another rank's work, which may need this core.
      if (now - start > std::chrono::milliseconds(50))
        std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }

  std::function<void()> stalled_;
  int rank_ = 0, size_ = 1, local_rank_ = 0, local_size_ = 1;
  MPI_Comm failures_ = MPI_COMM_NULL;
  std::vector<MPI_Request> pending_;
  std::vector<int> lengths_;
  bool broken_ = false;
};

}  // namespace maniera
