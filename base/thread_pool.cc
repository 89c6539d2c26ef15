#include "base/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>

namespace tocsin {

struct ThreadPool::Loop {
  size_t count;
  absl::FunctionRef<void(size_t, size_t)> body;
  std::atomic<size_t> next = 0;
  size_t helpers = 0;  // Guarded by the pool's mutex.

  void Drain(size_t worker) {
    for (size_t index = next++; index < count; index = next++) body(index, worker);
  }
};

ThreadPool::ThreadPool(size_t threads) {
  threads_.reserve(threads);
  for (size_t i = 1; i <= threads; ++i) threads_.emplace_back([this, i] { Help(i); });
}

ThreadPool::~ThreadPool() {
  {
    const absl::MutexLock lock(&mutex_);
    stopping_ = true;
  }
  work_arrived_.SignalAll();
  for (std::thread& thread : threads_) thread.join();
}

size_t ThreadPool::DefaultThreads() {
  cpu_set_t allowed;
  const size_t cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : std::thread::hardware_concurrency();
  return std::max<size_t>(cores, 1) - 1;
}

void ThreadPool::ParallelFor(size_t count, absl::FunctionRef<void(size_t, size_t)> body) {
  Loop loop{count, body};
  if (count <= 1 || threads_.empty()) return loop.Drain(0);
  {
    const absl::MutexLock lock(&mutex_);
    loops_.push_back(&loop);
  }
  for (size_t i = 1; i < std::min(count, width()); ++i) work_arrived_.Signal();
  loop.Drain(0);

  const absl::MutexLock lock(&mutex_);
  std::erase(loops_, &loop);
  while (loop.helpers > 0) helper_left_.Wait(&mutex_);
}

void ThreadPool::Help(size_t worker) {
  const absl::MutexLock lock(&mutex_);
  while (!stopping_) {
    if (loops_.empty()) {
      work_arrived_.Wait(&mutex_);
      continue;
    }
    Loop* const loop = *std::ranges::min_element(loops_, {}, &Loop::helpers);
    ++loop->helpers;
    mutex_.Unlock();
    loop->Drain(worker);
    mutex_.Lock();
    std::erase(loops_, loop);
    if (--loop->helpers == 0) helper_left_.SignalAll();
  }
}

}  // namespace tocsin
