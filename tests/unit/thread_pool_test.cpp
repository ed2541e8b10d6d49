#include "maniera/core/thread_pool.hpp"

#include "maniera/train/prefetch.hpp"
#include "support/helpers.hpp"

TEST_CASE("balancing does every item once, and others finish the share of a thread that is held up") {
  maniera::ThreadPool pool(3);
  std::vector<int> done(30);
  std::atomic<int> finished = 0;
  pool.balance(30, [&](maniera::Index item, int) {
    while (item == 0 && finished < 29) std::this_thread::yield();
    ++done[item];
    ++finished;
  });
  CHECK(done == std::vector<int>(30, 1));
}

TEST_CASE("a pool gives each item to one thread, job after job") {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    std::vector<int> visits(23);
    std::vector<int> expected(23);
    for (Index job = 0; job < 600; ++job) {
      // Now and then, long enough for the workers to fall asleep.
      if (job % 200 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
      pool.split(job % 24, [&](Share share) {
        for (Index i = share.begin; i < share.end; ++i) ++visits[i];
      });
      for (Index i = 0; i < job % 24; ++i) ++expected[i];
    }
    CHECK(visits == expected);
  }
}

TEST_CASE("a pool's shares run on different threads, and a slow one is waited for") {
  ThreadPool pool(3);
  std::vector<std::thread::id> ids(3);
  pool.split(3, [&](Share share) {
    if (share.thread == 2) std::this_thread::sleep_for(std::chrono::milliseconds(5));
    ids[share.thread] = std::this_thread::get_id();
  });
  CHECK(ids[0] == std::this_thread::get_id());
  CHECK((ids[1] != ids[0] && ids[2] != ids[1] && ids[2] != std::thread::id()));
}

TEST_CASE("prefetched items are those of their keys, in any order and with any number of helpers") {
  const auto plan = [](maniera::Index key) {
    maniera::require(key != 33, "no plan");
    return [key](std::vector<maniera::Index>& item) {
      maniera::require(key != 36, "no item");
      item.assign(100, key);
    };
  };
  for (const int helpers : {0, 1, 3}) {
    maniera::Prefetch<std::vector<maniera::Index>> ahead({}, 3, helpers);
    for (const maniera::Index key : {0, 3, 6, 9, 9, 12, 1, 4, 24, 27, 30})
      CHECK(ahead.take(key, plan) == std::vector(100, key));
    CHECK_FAILS_WITH(ahead.take(33, plan), "no plan");
    CHECK_FAILS_WITH(ahead.take(36, plan), "no item");
    CHECK(ahead.take(39, plan).back() == 39);
  }
}
