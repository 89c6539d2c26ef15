// The threads that drive alerting in real time, from Alerting::Start to Alerting::Stop.
#include <absl/synchronization/mutex.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <map>
#include <thread>
#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "base/wakeup.h"
#include "rules/alerting.h"
#include "rules/check/checker.h"
#include "rules/notify/actions/action_sender.h"
#include "rules/notify/forwarder.h"
#include "rules/notify/heartbeat.h"
#include "rules/notify/outbox/outbox_runner.h"

namespace tocsin::rules {

// A reload or a jump of the clock is noticed within this.
constexpr Millis kLongestCheckSleep = 100;
// Changes tick by themselves, so this only bounds how late a wait that they start can end.
constexpr Millis kLongestTickSleep = 100;
constexpr Millis kShortestTickSleep = 5;
constexpr Millis kMaintenancePause = kSecond;
constexpr size_t kMaxTickThreads = 32;
constexpr Millis kForwardSleep = 250;
constexpr Millis kEditSleep = 500;
constexpr Millis kHeartbeatSleep = 200;

bool IsRunning(const std::future<void>& task) {
  return task.valid() && task.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

// Runs from construction to destruction, which cancels the queries that are under way. It adds a
// thread whenever all are busy, so only the checker's limits make a due group wait.
class CheckThreads {
 public:
  CheckThreads(Checker& checker, const AlertingEnvironment& environment)
      : checker_(checker), environment_(environment) {
    EnsureIdleThread();
  }

  ~CheckThreads() {
    stop_.Stop();
    absl::ReleasableMutexLock lock(&mutex_);
    std::vector<std::thread> threads = std::move(threads_);
    lock.Release();
    for (std::thread& thread : threads) thread.join();
  }

 private:
  void Work() {
    while (std::optional<Checker::Job> job = AwaitJob()) {
      {
        const absl::MutexLock lock(&mutex_);
        --idle_;
      }
      EnsureIdleThread();
      // A group that waited for this one's place starts at once.
      for (; job; job = TakeJob()) {
        // A failed commit is logged, and tried again, where it happens.
        checker_.Run(*job, [this] { return stop_.stopped(); }).IgnoreError();
      }
      const absl::MutexLock lock(&mutex_);
      ++idle_;
    }
  }

  // Nothing once it is time to stop.
  std::optional<Checker::Job> AwaitJob() {
    const absl::MutexLock lock(&watch_mutex_);
    while (!stop_.stopped()) {
      if (std::optional<Checker::Job> job = TakeJob()) return job;
      const Millis now = environment_.clock.Now();
      const std::optional<Millis> due =
          environment_.may_act() ? checker_.NextDue(now) : std::nullopt;
      stop_.Sleep(due ? std::min(*due - now, kLongestCheckSleep) : kLongestCheckSleep);
    }
    return std::nullopt;
  }

  std::optional<Checker::Job> TakeJob() {
    if (stop_.stopped() || !environment_.may_act()) return std::nullopt;
    return checker_.Take(Checker::Driver::kThreads);
  }

  void EnsureIdleThread() {
    const absl::MutexLock lock(&mutex_);
    if (idle_ > 0 || stop_.stopped()) return;
    ++idle_;
    threads_.emplace_back([this] { Work(); });
  }

  Checker& checker_;
  const AlertingEnvironment& environment_;
  Wakeup stop_;
  // Only its holder watches the clock, so that a due group wakes one thread and not all.
  absl::Mutex watch_mutex_;

  absl::Mutex mutex_;
  std::vector<std::thread> threads_ ABSL_GUARDED_BY(mutex_);
  int idle_ ABSL_GUARDED_BY(mutex_) = 0;
};

// Ticks the service, delivers from its outbox and forwards its alerts, from construction to
// destruction. While `may_act` is false, nothing is decided or sent.
class NotifyThreads {
 public:
  NotifyThreads(NotifyService& service, std::function<bool()> may_act)
      : service_(service),
        may_act_(std::move(may_act)),
        outbox_runner_(
            service.outbox(), service.clock(),
            std::bind_front(&ActionSender::Send, &service.action_sender()), may_act_,
            [this] { tick_.Wake(); }, service.shadow()),
        ticker_([this] { KeepTicking(); }),
        forwarder_([this] { KeepForwarding(); }),
        editor_([this] { KeepEditing(); }) {}

  ~NotifyThreads() {
    cancelled_ = true;
    tick_.Stop();
    stop_.Stop();
  }

 private:
  void KeepTicking() {
    // Each workspace ticks on a thread of its own, so that a storm in one delays no other.
    std::map<std::string, std::future<void>> ticking;
    Millis maintain_at = 0;
    Millis sleep = 0;
    do {
      sleep = kLongestTickSleep;
      if (!may_act_()) continue;
      if (SteadyNow() >= maintain_at) {
        if (const absl::Status status = service_.Maintain(); !status.ok())
          LogDebug("{}", Message(status));
        maintain_at = SteadyNow() + kMaintenancePause;
      }
      std::erase_if(ticking, [](const auto& entry) { return !IsRunning(entry.second); });
      for (const std::string& workspace : service_.DueWorkspaces()) {
        if (ticking.size() >= kMaxTickThreads || ticking.contains(workspace)) continue;
        ticking[workspace] = std::async(std::launch::async, [this, workspace] {
          service_.TickWorkspace(workspace).IgnoreError();  // Maintain tries again.
        });
      }
      const Millis now = service_.clock().Now();
      sleep = std::clamp(service_.NextDue().value_or(now + sleep) - now, kShortestTickSleep, sleep);
    } while (tick_.Sleep(sleep));
  }

  void KeepForwarding() {
    // Each has its turn on a thread of its own, so that one which hangs holds up no other.
    struct Turn {
      Forwarder forwarder;
      std::future<void> running;
    };
    std::map<std::pair<std::string, std::string>, Turn> turns;  // by workspace and URL
    const auto post = [this](const ForwardTarget& target, const std::string& json) {
      return PostToAlertmanager(target, json, &cancelled_);
    };
    while (stop_.Sleep(kForwardSleep)) {
      if (!may_act_()) continue;
      const std::shared_ptr<const NotifyConfig> config = service_.config();
      std::erase_if(turns, [&](const auto& entry) {
        return !IsRunning(entry.second.running) &&
               std::none_of(config->forward.begin(), config->forward.end(),
                            [&](const auto& target) {
                              return entry.first == std::pair(target.workspace, target.url);
                            });
      });
      for (const ForwardTarget& target : config->forward) {
        Turn& turn = turns[{target.workspace, target.url}];
        if (IsRunning(turn.running)) continue;
        turn.running = std::async(std::launch::async, [this, &turn, target, post] {
          turn.forwarder.Tick(service_, target, post);
        });
      }
    }
  }

  void KeepEditing() {
    // Each destination has a thread of its own, so that one which hangs holds up no other.
    std::map<std::string, std::future<void>> editing;
    ActionSender& sender = service_.action_sender();
    while (stop_.Sleep(kEditSleep)) {
      if (!may_act_() || service_.shadow()) continue;
      std::erase_if(editing, [](const auto& entry) { return !IsRunning(entry.second); });
      for (const std::string& id : sender.DestinationsWithMessages()) {
        if (editing.contains(id)) continue;
        editing[id] = std::async(std::launch::async, [this, &sender, id] {
          sender.UpdateMessages(id, {service_.clock().Now(), &cancelled_});
        });
      }
    }
  }

  NotifyService& service_;
  const std::function<bool()> may_act_;
  Wakeup tick_;
  OutboxRunner outbox_runner_;
  Wakeup stop_;
  std::atomic<bool> cancelled_ = false;
  std::jthread ticker_;
  std::jthread forwarder_;
  std::jthread editor_;
};

// The heartbeat stops first and notification last, so that the last checks are still notified.
class Alerting::Threads {
 public:
  explicit Threads(Alerting& alerting)
      : notify_(*alerting.notify_, alerting.environment_.may_act),
        checks_(*alerting.checker_, alerting.environment_),
        heartbeat_([this, &alerting] {
          while (stop_.Sleep(kHeartbeatSleep)) {
            alerting.heartbeat_->Tick({alerting.environment_.clock.Now(), &cancelled_});
          }
        }) {}

  ~Threads() {
    cancelled_ = true;
    stop_.Stop();
  }

 private:
  NotifyThreads notify_;
  CheckThreads checks_;
  std::atomic<bool> cancelled_ = false;
  Wakeup stop_;
  std::jthread heartbeat_;
};

// These two are here because they need the whole type of `threads_`.
Alerting::Alerting(AlertingEnvironment environment, AlertingOptions options)
    : environment_(std::move(environment)), options_(std::move(options)) {}

Alerting::~Alerting() { Stop(); }

void Alerting::Start() {
  if (threads_ == nullptr) threads_ = std::make_unique<Threads>(*this);
}

void Alerting::Stop() { threads_.reset(); }

}  // namespace tocsin::rules
