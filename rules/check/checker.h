// Checks rule groups when they are due. It has no thread: Alerting drives it live.
#pragma once

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/problem.h"
#include "rules/check/check_queue.h"
#include "rules/check/commit_queue.h"
#include "rules/check/environment.h"
#include "rules/check/interruptions.h"
#include "rules/check/missing_data.h"
#include "rules/check/rule_runner.h"
#include "rules/check/schedule.h"
#include "rules/check/snapshot.h"
#include "rules/check/stale_markers.h"
#include "rules/model/trace_url.h"

namespace tocsin::rules {

// Thread-safe. Different groups may be checked at once, but one group never overlaps itself.
class Checker {
  struct Plan;

 public:
  // One check of one group. Without a plan it only commits what checks have put in `commits` or,
  // without that too, saves the interruptions.
  struct Job {
    std::shared_ptr<const Plan> plan;
    Millis time = 0;
    int* running = nullptr;  // for CheckQueue::Finish
    CommitQueue* commits = nullptr;
  };
  // Threads call Take all the time, so any pause is a stall. A simulation calls it only when
  // something is due.
  enum class Driver { kThreads, kSimulation };

  // Takes up the stored state; call Apply next. The references must outlive the checker.
  static absl::StatusOr<std::unique_ptr<Checker>> Open(const AlertingEnvironment& environment,
                                                       const AlertingOptions& options,
                                                       NotifyService& notify, Estimator estimate);

  // Replaces the rules with what ResolveGroups gave, and ends the alerts of those that are gone or
  // disabled. A check that is running finishes with the old ones. Calls must not overlap.
  void Apply(std::vector<RuleGroup> groups, const Labels& external_labels,
             const TraceUrl& trace_url);

  // What may start now. Each job must be passed to Run.
  std::optional<Job> Take(Driver driver);
  // An error only says that the outcome is not on disk yet.
  absl::Status Run(const Job& job, std::function<bool()> cancelled = nullptr);
  // Takes and runs until nothing is due.
  absl::Status RunDue();
  std::optional<Millis> NextDue(Millis now) const;

  Interruptions& interruptions() { return interruptions_; }

  // Whether checks go on, and some rule can read its data.
  bool Alive() const;
  // Those of checking itself. A rule that fails shows in Groups.
  std::vector<Problem> Problems(std::string_view workspace) const;
  std::vector<GroupSnapshot> Groups(std::string_view workspace, bool with_alerts) const;
  CheckStats Stats() const;

 private:
  // The workspace, the name, and a count among groups of that name in different files.
  using GroupKey = std::tuple<std::string, std::string, int>;
  // The workspace, the id, and whether the rule alerts.
  using RunnerKey = std::tuple<std::string, std::string, bool>;
  struct Running {
    std::shared_ptr<RuleRunner> runner;
    std::string query;
    // Not known for a rule that has only stored state.
    std::optional<Millis> query_offset;
  };
  using Runners = std::map<RunnerKey, Running>;

  // What outlasts a reload. Guarded by `mutex_`.
  struct GroupState {
    bool busy = false;
    // The time of the check that waits for a place.
    std::optional<Millis> queued;
    GroupCheckStatus status;
  };
  struct Recordings {
    RecordingIndex index;
    std::vector<std::shared_ptr<RuleRunner>> runners;  // one for each of its entries
  };
  struct Plan {
    GroupKey key;
    std::shared_ptr<const RuleGroup> group;
    // One of each for each rule. The runner is null if it is disabled.
    std::vector<std::shared_ptr<RuleRunner>> runners;
    std::vector<RuleInputs> inputs;
    std::shared_ptr<const Recordings> recordings;
    Labels external_labels;
    TraceUrl trace_url;
    bool reads_alert_series = false;
    CommitQueue* commits = nullptr;
    std::shared_ptr<GroupState> state;
  };
  using Plans = std::vector<std::shared_ptr<Plan>>;

  Checker(const AlertingEnvironment& environment, const AlertingOptions& options,
          NotifyService& notify, Estimator estimate);

  // checker_reload.cc
  CommitQueue& CommitsOf(const std::string& workspace);
  std::shared_ptr<Plan> MakePlan(RuleGroup group, Runners& kept);
  // Returns the stale markers of the ALERTS series, by workspace.
  std::map<std::string, std::vector<LabelledSample>> Retire(const Runners& gone, const Plans& plans,
                                                            const Recordings& recordings);
  void Install(Plans plans);

  // checker.cc
  void NoteStall(Millis now, Driver driver) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void QueueDueGroups(Millis now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Enqueue(size_t group) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  CommitQueue* TakeOverdueCommits(Millis now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status RunGroup(const Job& job, std::function<bool()> cancelled);
  // Returns the counters to add.
  CheckStats RunRules(const Plan& plan, const RuleQuerier& querier, Millis now, GroupCheck& check);
  void BeginAlertingRule(const Plan& plan, size_t rule, const RuleQuerier& querier,
                         MissingDataGuard& guard, GroupCheck& check);
  // Also writes the stale markers that wait for no rule.
  absl::Status WriteAlertSeries(const SampleWriter& write, std::string_view workspace,
                                std::vector<LabelledSample> samples);

  const AlertingEnvironment& environment_;
  const AlertingOptions& options_;
  NotifyService& notify_;
  const Estimator estimate_;
  RuleQuerier querier_;
  Interruptions interruptions_;
  StaleMarkers stale_markers_;
  // The environment's, which also takes note of a refused write.
  SampleWriter write_;
  // Only Open and Apply use these two.
  Runners runners_;
  bool applied_ = false;

  mutable absl::Mutex mutex_;
  // By workspace. None is ever removed.
  std::map<std::string, CommitQueue> commits_ ABSL_GUARDED_BY(mutex_);
  Millis commits_looked_at_ ABSL_GUARDED_BY(mutex_) = 0;
  // In the order of the schedule's entries.
  Plans plans_ ABSL_GUARDED_BY(mutex_);
  Schedule schedule_ ABSL_GUARDED_BY(mutex_);
  CheckQueue queue_ ABSL_GUARDED_BY(mutex_);
  // A longer pause is a stall.
  Millis longest_pause_ ABSL_GUARDED_BY(mutex_) = kSecond;
  Millis last_take_ ABSL_GUARDED_BY(mutex_);
  CheckStats counters_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tocsin::rules
