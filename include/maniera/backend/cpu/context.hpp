// What a kernel works with: threads and scratch memory.
#pragma once

#include "maniera/backend/cpu/precision.hpp"
#include "maniera/backend/prepared.hpp"
#include "maniera/core/thread_pool.hpp"

#if defined(__SSE2__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace maniera::cpu {

/// Treats denormals as zero while it lives: they cost x86 a hundred cycles each, and decaying moments and
/// tiny probabilities produce them steadily.
class FlushDenormals {
#if defined(__SSE2__) || defined(_M_X64)
 public:
  FlushDenormals() { _mm_setcsr(saved_ | flush_results_and_inputs); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned flush_results_and_inputs = 0x8040;
  unsigned saved_ = _mm_getcsr();
#endif
};

/// An equal piece of scratch memory for each thread.
struct PerThread {
  float* start;
  Index stride;

  float* operator[](int thread) const { return start + thread * stride; }
};

struct Context {
  explicit Context(int threads) : pool(threads) {}

  /// Valid until the operation ends. Call it outside split().
  float* floats(Index count) { return scratch.allocate<float>(count); }
  PerThread floats_per_thread(Index count) {
    const Index stride = round_up(count, Arena::alignment);
    return {floats(stride * pool.size()), stride};
  }

  /// Like ThreadPool::split, but stays on this thread if all the items touch too few values to be worth it.
  MANIERA_NOINLINE void split(Index count, Index values_per_item, FunctionRef<Share> work) {
    const auto flushed = [&](Share share) {
      [[maybe_unused]] const FlushDenormals flush{};
      work(share);
    };
    if (shares(count, values_per_item) == 1) return flushed({0, count, 0});
    pool.split(count, flushed);
  }

  /// Calls work(Share) for pieces of [0, count) no longer than `most`, on whichever thread is free.
  MANIERA_NOINLINE void balance(Index count, Index most, FunctionRef<Share> work) {
    const Index length = std::clamp<Index>(ceil_div(count, pool.size()), 1, most);
    pool.balance(ceil_div(count, length), [&](Index piece, int thread) {
      [[maybe_unused]] const FlushDenormals flush{};
      work(Share{piece * length, std::min(count, (piece + 1) * length), thread});
    });
  }

  [[nodiscard]] int shares(Index count, Index values_per_item) const {
    return pool.shares(count * values_per_item < values_worth_splitting ? std::min<Index>(count, 1) : count);
  }

  /// About as many as one thread handles while another is being woken.
  static constexpr Index values_worth_splitting = 16384;

  ThreadPool pool;
  Arena scratch;
  Prepared prepared;
  Formats formats;
};

}  // namespace maniera::cpu
