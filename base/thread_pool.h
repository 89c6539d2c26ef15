// A fixed set of threads, shared by everything that splits CPU work.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>

#include <cstddef>
#include <thread>
#include <vector>

namespace tocsin {

// Thread-safe. The caller of a loop works on it too, so a loop never waits for a free thread, loops
// may nest, and nothing queues up.
class ThreadPool {
 public:
  // `threads` helpers beside the callers; with 0, every loop runs on its caller alone.
  explicit ThreadPool(size_t threads = DefaultThreads());
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  // No loop may still be running.
  ~ThreadPool();

  // One fewer than the cores that this process may use.
  static size_t DefaultThreads();

  // How many threads one loop can occupy, its caller included.
  size_t width() const { return threads_.size() + 1; }

  // Calls `body` once for each index below `count` and returns when all calls have. Indexes are
  // started in rising order. `worker` is below width(), and calls that overlap differ in it.
  void ParallelFor(size_t count, absl::FunctionRef<void(size_t index, size_t worker)> body);

 private:
  struct Loop;

  void Help(size_t worker);

  absl::Mutex mutex_;
  absl::CondVar work_arrived_;
  absl::CondVar helper_left_;
  std::vector<Loop*> loops_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::thread> threads_;
};

}  // namespace tocsin
