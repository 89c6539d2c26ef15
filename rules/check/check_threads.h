// The threads that drive a Checker in real time.
#pragma once

#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>

#include <optional>
#include <thread>
#include <vector>

#include "base/clock.h"
#include "rules/check/checker.h"

namespace tocsin::rules {

// Runs from construction to destruction, which cancels the queries that are under way.
class CheckThreads {
 public:
  // Both references must outlive it.
  CheckThreads(Checker& checker, const Clock& clock, int count);
  CheckThreads(const CheckThreads&) = delete;
  CheckThreads& operator=(const CheckThreads&) = delete;
  ~CheckThreads();

 private:
  void Work();
  // Nothing once it is time to stop.
  std::optional<Checker::Job> AwaitJob();

  Checker& checker_;
  const Clock& clock_;
  absl::Notification stop_;
  // Only its holder watches the clock, so that a due group wakes one thread and not all.
  absl::Mutex lookout_;
  std::vector<std::thread> threads_;
};

}  // namespace tocsin::rules
