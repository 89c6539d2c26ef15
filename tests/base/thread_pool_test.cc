#include "base/thread_pool.h"

#include <gtest/gtest.h>

#include <latch>
#include <vector>

namespace tocsin {
namespace {

TEST(ThreadPoolTest, CallsEachIndexOnceEvenInNestedLoops) {
  for (const size_t threads : {0, 3}) {
    ThreadPool pool(threads);
    std::vector<int> calls(20 * 50);
    pool.ParallelFor(20, [&](size_t outer, size_t) {
      pool.ParallelFor(50, [&](size_t inner, size_t) { ++calls[outer * 50 + inner]; });
    });
    EXPECT_EQ(calls, std::vector<int>(calls.size(), 1));
  }
}

TEST(ThreadPoolTest, CallsThatOverlapHaveDifferentWorkers) {
  ThreadPool pool(3);
  std::latch all_started(pool.width());
  std::vector<int> calls(pool.width());
  pool.ParallelFor(pool.width(), [&](size_t, size_t worker) {
    all_started.arrive_and_wait();
    ++calls.at(worker);
  });
  EXPECT_EQ(calls, std::vector<int>(pool.width(), 1));
}

}  // namespace
}  // namespace tocsin
