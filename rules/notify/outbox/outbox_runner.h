// The threads that drive an outbox in real time.
#pragma once

#include <absl/synchronization/mutex.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <thread>
#include <vector>

#include "base/clock.h"
#include "base/wakeup.h"
#include "rules/notify/outbox/outbox.h"

namespace tocsin::rules {

// Runs from construction to destruction. Each attempt has a thread of its own, so a receiver that
// hangs holds up no other; the outbox bounds their number.
class OutboxRunner {
 public:
  using SendFunction =
      std::function<SendResult(const Destination&, const Notice&, const SendContext&)>;

  // Both must outlive the runner. `send` makes each attempt. While `may_act` is false, no attempt
  // starts. `on_results` is called after results were recorded, and so their receipts handed over.
  // With `shadow`, nothing is sent, and each attempt counts as delivered.
  OutboxRunner(
      Outbox& outbox, const Clock& clock, SendFunction send,
      std::function<bool()> may_act = [] { return true; }, std::function<void()> on_results = [] {},
      bool shadow = false);
  OutboxRunner(const OutboxRunner&) = delete;
  OutboxRunner& operator=(const OutboxRunner&) = delete;
  // Takes at most about two seconds. Attempts that it cuts short are made again after a restart.
  ~OutboxRunner();

 private:
  void Run();
  void Start(Outbox::Attempt attempt);
  void FinishDone();
  void Drain();

  Outbox& outbox_;
  const Clock& clock_;
  const SendFunction send_;
  const std::function<bool()> may_act_;
  const std::function<void()> on_results_;
  const bool shadow_;
  std::atomic<bool> cancelled_ = false;
  std::atomic<bool> stopping_ = false;
  Wakeup wakeup_;
  // By attempt id. Only `thread_` uses it.
  std::map<uint64_t, std::thread> senders_;

  absl::Mutex mutex_;
  std::vector<Outbox::Finished> done_ ABSL_GUARDED_BY(mutex_);

  std::thread thread_;
};

}  // namespace tocsin::rules
