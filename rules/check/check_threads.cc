#include "rules/check/check_threads.h"

#include <algorithm>

namespace tocsin::rules {
namespace {

// A reload or a jump of the clock is noticed within this.
constexpr Millis kLongestSleep = 100;

}  // namespace

CheckThreads::CheckThreads(Checker& checker, const Clock& clock, int count)
    : checker_(checker), clock_(clock) {
  for (int i = 0; i < std::max(count, 1); ++i) threads_.emplace_back([this] { Work(); });
}

CheckThreads::~CheckThreads() {
  stop_.Notify();
  for (std::thread& thread : threads_) thread.join();
}

void CheckThreads::Work() {
  while (const std::optional<Checker::Job> job = AwaitJob()) {
    // A failed commit is logged, and tried again, where it happens.
    checker_.Run(*job, [this] { return stop_.HasBeenNotified(); }).IgnoreError();
  }
}

std::optional<Checker::Job> CheckThreads::AwaitJob() {
  const absl::MutexLock lock(&lookout_);
  while (!stop_.HasBeenNotified()) {
    const Millis now = clock_.Now();
    if (std::optional<Checker::Job> job = checker_.Take(now)) return job;
    const Millis wait = checker_.NextDue(now).value_or(now + kLongestSleep) - now;
    stop_.WaitForNotificationWithTimeout(absl::Milliseconds(std::min(wait, kLongestSleep)));
  }
  return std::nullopt;
}

}  // namespace tocsin::rules
