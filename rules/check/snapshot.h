// How the checking of rules stands, for the API and for Tocsin's own metrics.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/problem.h"
#include "rules/check/alert_state.h"
#include "rules/model/rule.h"

namespace tocsin::rules {

// Of a rule's latest check since the start.
struct RuleStatus {
  std::optional<Millis> last_check;  // its scheduled time; nothing before the first
  double seconds = 0;                // how long it took
  std::string error;                 // empty if it worked
  std::vector<std::string> warnings;
  bool outside_window = false;
  // What the query gave. For a rule that compares, this includes the healthy series.
  size_t series = 0;
  // Those of them that an anomaly rule could not judge yet.
  size_t learning = 0;
  // Whether it judged none, because it has not read all of their past since the start.
  bool reading_past = false;
  MetricKind metric_kind = MetricKind::kFloats;  // for Rule::QueryFor
  // The last check at which `series` was not 0.
  std::optional<Millis> last_data;
};

struct RuleSnapshot {
  RulePtr rule;
  RuleStatus status;
  std::vector<AlertState> alerts;  // pending, firing and suspended; by id
};

struct GroupCheckStatus {
  std::optional<Millis> last_check;
  double seconds = 0;
  Millis lateness = 0;  // from the scheduled time of the last check to its start
  uint64_t missed_checks = 0;
  std::optional<Millis> last_missed;  // when a check was last found to be missed
  // The time of the check that is waiting or running, or of the first that was skipped for it.
  std::optional<Millis> due_since;
  // How many checks in a row, up to the last, ended after the next was due.
  int overruns = 0;
  // Why the last check could not write ALERTS; empty if it could.
  std::string output_error;
};

// Whether the group is checked too late, or its output is refused.
std::vector<Problem> GroupProblems(const RuleGroup& group, const GroupCheckStatus& status,
                                   Millis now);

struct GroupSnapshot {
  // Its interval and query offset are set.
  std::shared_ptr<const RuleGroup> group;
  GroupCheckStatus status;
  std::vector<RuleSnapshot> rules;  // disabled ones too
};

struct CheckStats {
  size_t groups = 0;
  size_t rules = 0;
  size_t failing_rules = 0;
  size_t pending_alerts = 0;
  size_t firing_alerts = 0;
  size_t suspended_alerts = 0;
  bool in_grace = false;  // in any workspace
  // Since the start. The first three count rules, and `missed_checks` counts groups.
  uint64_t checks = 0;
  uint64_t failed_checks = 0;
  double check_seconds = 0;
  uint64_t missed_checks = 0;
  uint64_t failed_commits = 0;
};

}  // namespace tocsin::rules
