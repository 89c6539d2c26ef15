// One rule as it runs: its state and its status, which outlast reloads.
#pragma once

#include <absl/status/status.h>
#include <absl/synchronization/mutex.h>

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "rules/check/alert_machine.h"
#include "rules/check/baseline.h"
#include "rules/check/commit_queue.h"
#include "rules/check/environment.h"
#include "rules/check/missing_data.h"
#include "rules/check/rule_series.h"
#include "rules/check/snapshot.h"
#include "rules/check/state_store.h"

namespace tocsin::rules {

// What the rules of a group share at one check.
struct GroupCheck {
  Observer& observer;
  const SampleWriter& write;  // may be empty
  const Clock& clock;
  Millis interval = 0;
  // At the time of the check, less the query offset.
  query::Request request;
  StepContext step;
  // For each rule in turn.
  Observations observations;
  // ALERTS and ALERTS_FOR_STATE, for the caller to write.
  std::vector<LabelledSample> alert_samples;
  absl::Status alerts_written;
  // It has begun the rule, if that alerts.
  MissingDataGuard* guard = nullptr;
  // The stale markers that a recording rule is to write along with its samples.
  std::function<std::vector<LabelledSample>(const Rule&)> former_markers;
};

// Thread-safe, but checks of one rule must not overlap. No lock is held during the rule's query.
class RuleRunner {
 public:
  // `queue` takes every outcome, and must outlive the runner.
  RuleRunner(std::string workspace, std::string id, StoredRule stored, CommitQueue& queue);

  // An error is also kept as the rule's status. It never changes an alert.
  absl::Status Run(const Rule& rule, GroupCheck& check);

  // For a recording rule. Returns whether it had one already.
  bool SetOutput(const RuleOutput& output);
  // Ends the alerts, and returns the series for the caller to end. No check counts after it.
  std::pair<WrittenSeries, std::optional<RuleOutput>> Retire(Millis now);

  // It takes no lock. A rule that failed before a restart fails until it has been checked.
  bool failing() const { return failing_; }
  // For a recording rule: whether a reader that looks `reach` back from `now` may lack samples.
  // That is so until its first check, while it fails, and while a failure or a change is in sight.
  bool LacksSamples(Millis now, Millis reach) const;
  // Its series take the place of another rule's, whose past they do not have.
  void NoteReplacement(Millis now);
  // Whether its last check gave the series.
  bool Records(const Labels& series) const;

  void Describe(bool with_alerts, RuleSnapshot& snapshot) const;
  void AddTo(CheckStats& stats) const;

 private:
  absl::Status CheckAlerts(const Rule& rule, GroupCheck& check, RuleStatus& status);
  absl::Status AddBands(const Rule& rule, GroupCheck& check, RuleStatus& status);
  absl::Status Record(const Rule& rule, GroupCheck& check, RuleStatus& status);
  absl::Status ObserveOrReuse(const Rule& rule, GroupCheck& check, RuleStatus& status);
  void QueueOutcome(const Rule& rule, MetricKind kind, const AnnotationContext& context,
                    StepOutcome outcome) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SetStatus(const Rule& rule, RuleStatus status);

  CommitQueue& queue_;
  Baseline baseline_;  // only checks use it

  // The last result of a rule that has `reuse_for`. Only checks touch it.
  struct Reusable {
    query::ExprPtr expr;
    Millis period = 0;  // its number
    Observations observations;
  };
  Reusable reusable_;

  // Outcomes enter the queue under this lock, which keeps them in order.
  mutable absl::Mutex mutex_;
  AlertMachine machine_ ABSL_GUARDED_BY(mutex_);
  RuleSeries series_ ABSL_GUARDED_BY(mutex_);
  RuleStatus status_ ABSL_GUARDED_BY(mutex_);
  // As history has it, which outlasts a restart while `status_` does not.
  std::atomic<bool> failing_;
  bool checked_ ABSL_GUARDED_BY(mutex_) = false;
  // The latest time in which a recording rule wrote nothing. It has no end while it lasts.
  struct Hole {
    Millis from = 0;
    std::optional<Millis> to;
  };
  std::optional<Hole> hole_ ABSL_GUARDED_BY(mutex_);
  std::optional<RuleOutput> output_ ABSL_GUARDED_BY(mutex_);
  bool retired_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace tocsin::rules
