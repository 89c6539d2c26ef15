#include "rules/insight/objective_gaps.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/status.h"
#include "base/strings.h"
#include "rules/check/rule_series.h"
#include "rules/insight/backfill.h"
#include "rules/insight/rule_lookup.h"
#include "rules/model/objective.h"

namespace tocsin::rules {
namespace {

// So that a long gap does not run into the timeout of a backfill.
constexpr Millis kLongestGapPiece = 3 * kHour;

// Every check records `target`, whether or not there are events. So a gap in it is one in the
// checks, and it is filled last.
absl::Status FillGapsOfObjective(const Alerting& live, const RuleGroup& group,
                                 const RulePtr& target, const query::ReadOptions& read) {
  const AlertingEnvironment& environment = live.environment();
  std::vector<RulePtr> events;
  for (const RulePtr& rule : group.rules) {
    if (rule->item != target->item) continue;
    if (rule->name == kObjectiveTotal || rule->name == kObjectiveBad) events.push_back(rule);
  }
  const Labels labels = RecordedLabels(*target).Of(Labels());
  if (events.empty() || labels.Get(kObjectiveWindowLabel).empty()) return absl::OkStatus();
  const Millis now = environment.clock.Now();
  ASSIGN_OR_RETURN(const query::Result checks,
                   environment.engine.Query(
                       environment.source,
                       fmt::format("{}[{}]", labels.ToString(), labels.Get(kObjectiveWindowLabel)),
                       {group.workspace, query::Timing::Instant(now), read}));
  if (checks.series.empty()) return absl::OkStatus();

  // The budget bridges a shorter gap with the sample before it.
  const Millis longest_step = std::max(environment.engine.options().lookback, 2 * *group.interval);
  const Millis grace = live.options().grace;
  const auto times = checks.series.front().samples.times;
  for (size_t i = 1; i < times.size(); ++i) {
    // The first checks after a gap ran before the late samples had come, so they are redone too.
    const Millis end = times[i] + grace;
    if (times[i] - times[i - 1] <= longest_step || end + grace > now) continue;
    for (Millis start = times[i - 1] + 1; start <= end; start += kLongestGapPiece) {
      BackfillRequest piece = {.workspace = group.workspace,
                               .start = start,
                               .end = std::min(end, start + kLongestGapPiece - 1),
                               .read = read,
                               .only = events,
                               .reads_stored_past = true};
      RETURN_IF_ERROR(Backfill(live, piece).status());
      piece.only = {target};
      RETURN_IF_ERROR(Backfill(live, piece).status());
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status FillObjectiveGaps(const Alerting& live, const query::ReadOptions& read) {
  absl::Status status;
  for (const std::string& workspace : live.Workspaces()) {
    if (live.InterruptionAt(workspace, live.environment().clock.Now())) continue;
    for (const RuleGroup& group : GroupsOf(live, workspace)) {
      for (const RulePtr& rule : group.rules) {
        if (rule->name != kObjectiveTarget || rule->alerting() || rule->disabled) continue;
        status.Update(FillGapsOfObjective(live, group, rule, read));
      }
    }
  }
  return status;
}

}  // namespace tocsin::rules
