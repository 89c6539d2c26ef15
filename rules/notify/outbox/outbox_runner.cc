#include "rules/notify/outbox/outbox_runner.h"

#include <algorithm>
#include <string>
#include <system_error>
#include <utility>

namespace tocsin::rules {
namespace {

// Waits are measured apart from the clock that the outbox is given, which may jump.
constexpr Millis kLongestSleep = kSecond;
// An attempt that is cut short may be delivered twice, so those nearly done are let finish.
constexpr Millis kStopGrace = kSecond;

}  // namespace

OutboxRunner::OutboxRunner(Outbox& outbox, const Clock& clock, SendFunction send,
                           std::function<bool()> may_act, std::function<void()> on_results,
                           bool shadow)
    : outbox_(outbox),
      clock_(clock),
      send_(std::move(send)),
      may_act_(std::move(may_act)),
      on_results_(std::move(on_results)),
      shadow_(shadow),
      thread_([this] { Run(); }) {}

OutboxRunner::~OutboxRunner() {
  stopping_ = true;
  wakeup_.Wake();
  thread_.join();
}

void OutboxRunner::Run() {
  outbox_.SetWaker([this] { wakeup_.Wake(); });
  do {
    FinishDone();
    Millis sleep = kLongestSleep;
    if (may_act_()) {
      for (Outbox::Attempt& attempt : outbox_.Take(clock_.Now())) Start(std::move(attempt));
      const Millis now = clock_.Now();
      sleep = std::min(sleep, outbox_.NextDue(now).value_or(now + sleep) - now);
    }
    wakeup_.Sleep(sleep);
  } while (!stopping_);
  outbox_.SetWaker(nullptr);
  Drain();
}

void OutboxRunner::Start(Outbox::Attempt attempt) {
  const auto done = [this, destination = attempt.destination->id,
                     id = attempt.id](SendResult result) {
    const absl::MutexLock lock(&mutex_);
    done_.push_back({destination, id, std::move(result)});
    wakeup_.Wake();
  };
  std::thread& sender = senders_[attempt.id];
  // Taking the attempt may have waited long for the store.
  if (!may_act_()) {
    done({.verdict = SendResult::Verdict::kRetry, .answer = "this node's lease has lapsed"});
    return;
  }
  if (shadow_) {
    done({.verdict = SendResult::Verdict::kDelivered});
    return;
  }
  try {
    sender = std::thread([this, done, attempt = std::move(attempt)] {
      done(send_(*attempt.destination, attempt.notice, {clock_.Now(), &cancelled_}));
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
  on_results_();
  for (const Outbox::Finished& finished : done) {
    std::thread sender = std::move(senders_.extract(finished.attempt).mapped());
    if (sender.joinable()) sender.join();
  }
}

void OutboxRunner::Drain() {
  const Millis deadline = SteadyNow() + kStopGrace;
  for (FinishDone(); !senders_.empty(); FinishDone()) {
    const Millis left = deadline - SteadyNow();
    if (left <= 0) cancelled_ = true;
    wakeup_.Sleep(left > 0 ? left : kLongestSleep);
  }
}

}  // namespace tocsin::rules
