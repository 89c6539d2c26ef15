#include "rules/deliver/outbox_runner.h"

#include <algorithm>
#include <system_error>
#include <utility>

namespace tocsin::rules {
namespace {

// Waits are measured apart from the clock that the outbox is given, which may jump.
constexpr Millis kLongestSleep = kSecond;
// An attempt that is cut short may be delivered twice, so those nearly done are let finish.
constexpr absl::Duration kStopGrace = absl::Seconds(1);

}  // namespace

OutboxRunner::OutboxRunner(Outbox& outbox, const Clock& clock)
    : outbox_(outbox), clock_(clock), thread_([this] { Run(); }) {}

OutboxRunner::~OutboxRunner() {
  {
    const absl::MutexLock lock(&mutex_);
    stopping_ = true;
    woken_ = true;
  }
  thread_.join();
}

void OutboxRunner::Wake() {
  const absl::MutexLock lock(&mutex_);
  woken_ = true;
}

void OutboxRunner::Run() {
  outbox_.SetWaker([this] { Wake(); });
  for (bool stop = false; !stop;) {
    FinishDone();
    for (Outbox::Attempt& attempt : outbox_.Take(clock_.Now())) Start(std::move(attempt));
    const Millis now = clock_.Now();
    const Millis sleep = outbox_.NextDue(now).value_or(now + kLongestSleep) - now;

    const absl::MutexLock lock(&mutex_);
    mutex_.AwaitWithTimeout(absl::Condition(&woken_),
                            absl::Milliseconds(std::min(sleep, kLongestSleep)));
    woken_ = false;
    stop = stopping_;
  }
  outbox_.SetWaker(nullptr);
  Drain();
}

void OutboxRunner::Start(Outbox::Attempt attempt) {
  const std::string id = attempt.destination->id;
  const auto done = [this, id](SendResult result) {
    const absl::MutexLock lock(&mutex_);
    done_.push_back({id, std::move(result)});
    woken_ = true;
  };
  std::thread& sender = senders_[id];
  try {
    sender = std::thread([this, done, attempt = std::move(attempt)] {
      done(attempt.destination->sender->Send(attempt.notice, {clock_.Now(), &cancelled_}));
    });
  } catch (const std::system_error& error) {
    done({.verdict = SendResult::Verdict::kRetry,
          .answer = std::string("cannot start a thread: ") + error.what()});
  }
}

void OutboxRunner::FinishDone() {
  std::vector<Outbox::Finished> done;
  {
    const absl::MutexLock lock(&mutex_);
    done.swap(done_);
  }
  if (done.empty()) return;
  outbox_.Finish(done, clock_.Now());
  for (const Outbox::Finished& finished : done) {
    std::thread sender = std::move(senders_.extract(finished.destination_id).mapped());
    if (sender.joinable()) sender.join();
  }
}

void OutboxRunner::Drain() {
  const absl::Time deadline = absl::Now() + kStopGrace;
  for (FinishDone(); !senders_.empty(); FinishDone()) {
    const absl::MutexLock lock(&mutex_);
    if (!mutex_.AwaitWithDeadline(absl::Condition(&woken_),
                                  cancelled_ ? absl::InfiniteFuture() : deadline)) {
      cancelled_ = true;
    }
    woken_ = false;
  }
}

}  // namespace tocsin::rules
