// All of alerting as one object: it checks the rules, decides who is told, and delivers.
#pragma once

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/problem.h"
#include "rules/alerting_config.h"
#include "rules/check/environment.h"
#include "rules/check/interruptions.h"
#include "rules/check/snapshot.h"
#include "rules/notify/notify_service.h"
#include "rules/notify/outbox/outbox.h"
#include "storage/metadata.h"

namespace tocsin::rules {

class Checker;
class Heartbeat;

// `notify` with the `incident` settings of the groups' rules.
NotifyConfig WithIncidents(NotifyConfig notify, std::span<const RuleGroup> groups);

struct AlertingStats {
  CheckStats checks;
  DispatcherStats dispatch;
  OutboxStats delivery;
  bool shadow = false;  // what counts as delivered was not sent
};

// Thread-safe. Nothing runs by itself until Start. Backtests, rule tests and simulations never call
// that, but drive the same code on a ManualClock:
//
//   while (const std::optional<Millis> due = alerting.NextDue()) {
//     clock.Set(*due);
//     RETURN_IF_ERROR(alerting.RunDue());
//     alerting.notify().outbox().DeliverDue(*due, send);
//   }
class Alerting {
 public:
  // Takes up the stored state. Stored alerts whose rule is not in `config` end as removed, so it
  // must be whole: with the definitions that were made through the API.
  static absl::StatusOr<std::unique_ptr<Alerting>> Open(AlertingEnvironment environment,
                                                        AlertingOptions options,
                                                        AlertingConfig config);
  // Stops first.
  ~Alerting();

  // Replaces the configuration. A rule whose id stays keeps its state. If `config` does not pass
  // CheckAlertingConfig, nothing changes.
  absl::Status Apply(AlertingConfig config);
  std::shared_ptr<const AlertingConfig> config() const;

  // Starts the threads that check, notify and deliver; Stop cancels their work and joins them.
  // Calls of these two must not overlap.
  void Start();
  void Stop();

  // On this thread, checks the groups that are due at the clock's time, and queues the notices that
  // are. An error only says that the outcome is not on disk yet; a later call writes it.
  absl::Status RunDue();
  // When RunDue next has work, never in the past. The outbox has its own NextDue.
  std::optional<Millis> NextDue() const;

  // To be called whenever a write of samples is refused for overload or disk trouble: it starts
  // that workspace's grace period. It waits for no check.
  void NoteRefusedWrites(std::string_view workspace);
  // The same when no workspace can be written to. A pause of the process is noticed without it.
  void NoteStall();
  // What kept samples from the workspace at that time, or had just done so.
  std::optional<Interruption> InterruptionAt(std::string_view workspace, Millis time) const;
  // Whether checks go on and some rule can read its data. If not, no heartbeat is sent.
  bool RulesWork() const;

  // In the configuration's order. Leaving out the alerts is cheaper.
  std::vector<GroupSnapshot> Groups(std::string_view workspace, bool with_alerts = true) const;
  AlertingStats Stats() const;
  // What keeps the workspace's rules from being checked, or its notices from arriving.
  std::vector<Problem> Problems(std::string_view workspace) const;
  // Those with rules, contacts or routing.
  std::set<std::string> Workspaces() const;
  // `stored` with a gauge for each recording rule that has a `unit` or a `help`. A rule wins over
  // an exporter, and the first of several rules of one name over the others. Both are sorted by
  // family.
  std::vector<MetricMetadata> WithRecordedMetadata(std::string_view workspace,
                                                   std::vector<MetricMetadata> stored) const;

  // Silences, acknowledgements, alerts from outside, history and the outbox.
  NotifyService& notify() { return *notify_; }
  const NotifyService& notify() const { return *notify_; }
  const AlertingEnvironment& environment() const { return environment_; }
  const AlertingOptions& options() const { return options_; }

 private:
  class Threads;

  Alerting(AlertingEnvironment environment, AlertingOptions options);

  const AlertingEnvironment environment_;
  const AlertingOptions options_;
  std::unique_ptr<NotifyService> notify_;
  std::unique_ptr<Checker> checker_;
  std::unique_ptr<Heartbeat> heartbeat_;
  std::unique_ptr<Threads> threads_;

  // Held throughout Apply, so that both halves get configurations in one order.
  absl::Mutex apply_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  bool noted_heartbeat_ ABSL_GUARDED_BY(apply_mutex_) = false;
  mutable absl::Mutex mutex_;
  std::shared_ptr<const AlertingConfig> config_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tocsin::rules
