// How the checks stand, for the API, the heartbeat and `tocsin status`.

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/strings.h"
#include "base/time_text.h"
#include "rules/check/checker.h"

namespace tocsin::rules {
namespace {

// With a check more overdue than this, a page is later than promised.
constexpr Millis kLongestDelay = kMinute;
// A single short overrun, as a stall causes, is over by the time that anyone looks.
constexpr int kOverrunsThatShow = 2;

bool IsOverdue(const GroupCheckStatus& status, Millis now) {
  return status.due_since && now - *status.due_since > kLongestDelay;
}

bool ReadsSeries(const Rule& rule) {
  return std::ranges::any_of(rule.measures, [](const Measure& measure) {
    return !query::Selectors(*measure.expr).empty();
  });
}

}  // namespace

std::vector<Problem> GroupProblems(const RuleGroup& group, const GroupCheckStatus& status,
                                   Millis now) {
  std::vector<Problem> problems;
  const auto add = [&](std::string code, const std::string& text, Millis since) {
    problems.push_back({Problem::Area::kRules, std::move(code),
                        fmt::format("The group {} {}", Quote(group.name), text), since});
  };
  const Millis interval = *group.interval;
  const auto took = static_cast<Millis>(status.seconds * kSecond);
  if (IsOverdue(status, now)) {
    add("checks_late",
        fmt::format("has not finished the check that was due at {}. Its queries, or those of "
                    "other groups of the workspace, are too slow.",
                    FormatRfc3339(*status.due_since)),
        *status.due_since);
  } else if (status.overruns >= kOverrunsThatShow ||
             (status.overruns > 0 && status.lateness + took > kLongestDelay)) {
    add("checks_late",
        fmt::format("is due every {}, but its last check started {} late and took {}, so checks "
                    "are missed or late. Make its queries cheaper, or split it.",
                    FormatDuration(interval), FormatDuration(status.lateness),
                    FormatDuration(took)),
        0);
  }
  if (!status.output_error.empty()) {
    add("rule_output_refused",
        fmt::format("cannot write its ALERTS series, recorded series or stale markers: {}",
                    status.output_error),
        0);
  }
  return problems;
}

bool Checker::Alive() const {
  const Millis now = environment_.clock.Now();
  std::vector<std::pair<std::shared_ptr<const Plan>, bool>> plans;
  {
    const absl::MutexLock lock(&mutex_);
    if (now - schedule_.NextDue(now).value_or(now) > kLongestDelay) return false;
    for (const std::shared_ptr<Plan>& plan : plans_) {
      plans.emplace_back(plan, IsOverdue(plan->state->status, now));
    }
  }
  // Recording rules that work page no one, so they count only where no rule alerts.
  for (const bool alerting : {true, false}) {
    bool any_failing = false;
    for (const auto& [plan, overdue] : plans) {
      const auto fails = [&](size_t entry) { return plan->recordings->runners[entry]->failing(); };
      for (size_t i = 0; i < plan->runners.size(); ++i) {
        const Rule& rule = *plan->group->rules[i];
        // A rule such as `vector(1)` works even if no sample can be read.
        if (plan->runners[i] == nullptr || rule.alerting() != alerting || !rule.IsEffective(now) ||
            !ReadsSeries(rule)) {
          continue;
        }
        if (!overdue && !plan->runners[i]->failing() &&
            std::ranges::none_of(plan->inputs[i].upstream, fails)) {
          return true;
        }
        any_failing = true;
      }
    }
    if (any_failing) return false;
  }
  return true;
}

std::vector<Problem> Checker::Problems(std::string_view workspace) const {
  const Millis now = environment_.clock.Now();
  std::vector<Problem> problems;
  // A single refusal, which the sender has made good, is no trouble.
  constexpr Millis kRecentRefusal = kMinute;
  const Millis recent = std::min(kRecentRefusal, interruptions_.grace());
  for (const Interruption& each : interruptions_.Since(workspace, now - recent)) {
    if (each.cause != Interruption::Cause::kRefusedWrites || each.to == each.from) continue;
    problems.push_back(
        {Problem::Area::kStorage, "writes_deferred",
         fmt::format("Writes to the workspace {} are being refused with 503, so its rules may lack "
                     "samples. No alert ends for want of them{}.",
                     Quote(workspace),
                     now < each.grace_until ? ", and none begins during --rules.grace" : ""),
         each.from});
  }
  const absl::MutexLock lock(&mutex_);
  for (const std::shared_ptr<Plan>& plan : plans_) {
    if (plan->group->workspace != workspace) continue;
    std::ranges::move(GroupProblems(*plan->group, plan->state->status, now),
                      std::back_inserter(problems));
  }
  return problems;
}

std::vector<GroupSnapshot> Checker::Groups(std::string_view workspace, bool with_alerts) const {
  std::vector<GroupSnapshot> groups;
  std::vector<std::shared_ptr<const Plan>> plans;
  {
    const absl::MutexLock lock(&mutex_);
    for (const std::shared_ptr<Plan>& plan : plans_) {
      if (plan->group->workspace != workspace) continue;
      plans.push_back(plan);
      groups.push_back({plan->group, plan->state->status, {}});
    }
  }
  for (size_t g = 0; g < plans.size(); ++g) {
    for (size_t r = 0; r < plans[g]->runners.size(); ++r) {
      RuleSnapshot& rule = groups[g].rules.emplace_back();
      rule.rule = plans[g]->group->rules[r];
      if (const auto& runner = plans[g]->runners[r]) runner->Describe(with_alerts, rule);
    }
  }
  return groups;
}

CheckStats Checker::Stats() const {
  CheckStats stats;
  std::vector<std::shared_ptr<Plan>> plans;
  {
    const absl::MutexLock lock(&mutex_);
    stats = counters_;
    plans = plans_;
    for (const auto& [workspace, commits] : commits_) stats.failed_commits += commits.failures();
  }
  stats.groups = plans.size();
  stats.in_grace = interruptions_.AnyGrace(environment_.clock.Now());
  for (const std::shared_ptr<Plan>& plan : plans) {
    for (const std::shared_ptr<RuleRunner>& runner : plan->runners) {
      if (runner != nullptr) runner->AddTo(stats);
    }
  }
  return stats;
}

}  // namespace tocsin::rules
