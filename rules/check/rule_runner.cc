#include "rules/check/rule_runner.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "base/encoding.h"
#include "base/log.h"
#include "base/status.h"
#include "base/strings.h"

namespace tocsin::rules {
namespace {

// A hole in recorded series delays a recovery by no more than this, however long the range.
constexpr Millis kLongestHold = kHour;
// For one check of an anomaly rule. It bounds how long the rest of the group waits.
constexpr Millis kLongestReadOfPast = 10 * kSecond;

absl::Status ObserveRule(const Rule& rule, GroupCheck& check, RuleStatus& status) {
  const GraceTest in_grace = rule.alerting() ? check.step.GraceOfWorkspaces() : nullptr;
  ASSIGN_OR_RETURN(status.warnings,
                   check.observer.Observe(rule, check.request, in_grace, check.observations));
  status.series = check.observations.size();
  status.metric_kind = check.observations.kind();
  return absl::OkStatus();
}

HistoryEvent HealthEvent(const AlertMachine& machine, EventKind kind, Millis time,
                         std::string detail) {
  return {.time = time,
          .workspace = machine.workspace(),
          .kind = kind,
          .alerts = {AlertRef{.rule = machine.rule()}},
          .detail = std::move(detail)};
}

void AddExternalLabels(const Labels& external, std::vector<Alert>& alerts) {
  for (const auto [name, value] : external) {
    for (Alert& alert : alerts) {
      if (!alert.labels.Has(name)) alert.labels = alert.labels.With(name, value);
    }
  }
}

}  // namespace

RuleRunner::RuleRunner(std::string workspace, std::string id, StoredRule stored, CommitQueue& queue)
    : queue_(queue),
      machine_(std::move(workspace), std::move(id), std::move(stored.machine)),
      failing_(stored.failing != Failing::kNo),
      output_(std::move(stored.output)) {
  // These were written before the restart, and need stale markers when they end.
  series_.Alerts(machine_, 0);
}

absl::Status RuleRunner::Run(const Rule& rule, GroupCheck& check) {
  const auto start = std::chrono::steady_clock::now();
  RuleStatus status;
  status.last_check = check.step.templates.now;
  absl::Status result =
      rule.alerting() ? CheckAlerts(rule, check, status) : Record(rule, check, status);
  // Only stopping cancels a query, and that is no fault of the rule.
  if (absl::IsCancelled(result)) return result;
  status.error = Message(result);
  status.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  SetStatus(rule, std::move(status));
  return result;
}

absl::Status RuleRunner::CheckAlerts(const Rule& rule, GroupCheck& check, RuleStatus& status) {
  const Millis now = check.step.templates.now;
  status.outside_window = !rule.IsEffective(now);
  if (!status.outside_window) RETURN_IF_ERROR(ObserveRule(rule, check, status));
  if (rule.anomaly) {
    RETURN_IF_ERROR(AddBands(rule, check, status));
  } else {
    baseline_ = Baseline();
  }
  const bool judges = !status.outside_window && !status.reading_past;
  if (judges && (check.guard->near_interruption() || check.step.inputs_missing)) {
    absl::ReleasableMutexLock lock(&mutex_);
    const std::vector<SeriesChange> changes = machine_.Changes(rule, check.observations);
    lock.Release();
    check.guard->Confirm(changes, check.step, [&](Observations& estimate) {
      if (rule.anomaly) baseline_.AddBands(rule, estimate);
    });
  }

  const absl::MutexLock lock(&mutex_);
  if (retired_) return absl::OkStatus();
  StepOutcome outcome;
  if (status.outside_window) {
    machine_.Suspend(now, outcome);
  } else if (judges) {
    RETURN_IF_ERROR(machine_.Step(rule, check.observations, check.step, outcome));
  }
  QueueOutcome(rule, status.metric_kind, check.step.templates, std::move(outcome));
  if (check.write) {
    std::ranges::move(series_.Alerts(machine_, check.request.timing.start),
                      std::back_inserter(check.alert_samples));
  }
  return absl::OkStatus();
}

absl::Status RuleRunner::AddBands(const Rule& rule, GroupCheck& check, RuleStatus& status) {
  // In a backtest or a rule test the clock stands still, so there is no pause.
  const Millis until = check.clock.Now() + kLongestReadOfPast;
  const auto pause = [&] { return check.clock.Now() >= until; };
  ASSIGN_OR_RETURN(const bool caught_up,
                   baseline_.CatchUp(rule, check.request, check.interval, check.observer, pause));
  if (status.outside_window) return absl::OkStatus();
  status.reading_past = !caught_up;
  status.learning = status.series;
  if (!caught_up) return absl::OkStatus();

  if (check.observer.past_may_change() && !pause()) {
    bool learning = false;
    for (size_t row = 0; row < check.observations.size() && !learning; ++row) {
      learning = !baseline_.BandOf(rule, check.observations.series(row), 0).known();
    }
    // What it has read already is good enough to go on with.
    const absl::Status refreshed =
        baseline_.Refresh(rule, check.request, learning, check.observer, pause);
    if (!refreshed.ok()) status.warnings.emplace_back(Message(refreshed));
  }
  status.learning = baseline_.AddBands(rule, check.observations);
  return absl::OkStatus();
}

void RuleRunner::QueueOutcome(const Rule& rule, MetricKind kind, const AnnotationContext& context,
                              StepOutcome outcome) {
  if (outcome.alerts.empty() && !outcome.changed()) return;
  AddExternalLabels(context.external_labels, outcome.alerts);
  const std::string url = fmt::format("{}/graph?g0.expr={}&g0.tab=1", context.external_url,
                                      PercentEncode(rule.QueryFor(kind)));
  queue_.Add({machine_.rule(), url, rule.notify, rule.mute_period}, std::move(outcome));
}

absl::Status RuleRunner::ObserveOrReuse(const Rule& rule, GroupCheck& check, RuleStatus& status) {
  if (rule.reuse_for == 0) return ObserveRule(rule, check, status);
  const query::ExprPtr& expr = rule.measures.front().expr;
  const Millis period = check.request.timing.start / rule.reuse_for;
  if (reusable_.expr == expr && reusable_.period == period && reusable_.observations.size() > 0) {
    check.observations = reusable_.observations;
    status.series = check.observations.size();
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(ObserveRule(rule, check, status));
  reusable_ = {expr, period, check.observations};
  return absl::OkStatus();
}

absl::Status RuleRunner::Record(const Rule& rule, GroupCheck& check, RuleStatus& status) {
  if (!check.write) return absl::OkStatus();
  RETURN_IF_ERROR(ObserveOrReuse(rule, check, status));
  RETURN_IF_ERROR(CheckRecordingLimit(check.step.limit, status.series));
  std::vector<LabelledSample> samples;
  {
    const absl::MutexLock lock(&mutex_);
    if (retired_) return absl::OkStatus();
    ASSIGN_OR_RETURN(samples, series_.Record(rule, check.observations, check.request.timing.start));
  }
  std::ranges::move(check.former_markers(rule), std::back_inserter(samples));
  return WriteRuleOutput(check.write, check.request.workspace, samples);
}

void RuleRunner::SetStatus(const Rule& rule, RuleStatus status) {
  const absl::MutexLock lock(&mutex_);
  if (retired_) return;
  const bool fails = !status.error.empty();
  if (fails && status_.error.empty())
    LogWarning("the rule {} fails: {}", Quote(rule.id), status.error);
  checked_ = true;
  if (fails && (!hole_ || hole_->to)) hole_ = Hole{.from = *status.last_check};
  if (!fails && hole_ && !hole_->to) hole_->to = status.last_check;
  if (fails != failing_.exchange(fails)) {
    StepOutcome outcome;
    const Failing kind = rule.alerting() ? Failing::kAlertingRule : Failing::kRecordingRule;
    outcome.failing = fails ? kind : Failing::kNo;
    outcome.events.push_back(HealthEvent(machine_,
                                         fails ? EventKind::kRuleFailed : EventKind::kRuleHealthy,
                                         *status.last_check, status.error));
    queue_.Add({machine_.rule()}, std::move(outcome));
  }
  status.last_data = status.series > 0 ? status.last_check : status_.last_data;
  if (status.series == 0) status.metric_kind = std::max(status.metric_kind, status_.metric_kind);
  status_ = std::move(status);
}

bool RuleRunner::LacksSamples(Millis now, Millis reach) const {
  const absl::MutexLock lock(&mutex_);
  if (!checked_ || failing_) return true;
  if (!hole_ || !hole_->to) return false;
  const Millis to = *hole_->to;
  return now >= to &&
         now - to < std::min({reach, (to - hole_->from) * kNegligibleGapDivisor, kLongestHold});
}

void RuleRunner::NoteReplacement(Millis now) {
  const absl::MutexLock lock(&mutex_);
  hole_ = Hole{.from = now - kLongestHold};
}

bool RuleRunner::SetOutput(const RuleOutput& output) {
  const absl::MutexLock lock(&mutex_);
  const std::optional<RuleOutput> before = std::exchange(output_, output);
  if (before != output) queue_.Add({machine_.rule()}, {.output = output});
  return before.has_value();
}

std::pair<WrittenSeries, std::optional<RuleOutput>> RuleRunner::Retire(Millis now) {
  const absl::MutexLock lock(&mutex_);
  retired_ = true;
  StepOutcome outcome;
  machine_.Retire(now, outcome);
  if (failing_) {
    // Or else it would seem to have failed all along, if it comes back.
    outcome.failing = Failing::kNo;
    outcome.events.push_back(
        HealthEvent(machine_, EventKind::kRuleHealthy, now, "the rule was removed or disabled"));
  }
  if (output_) outcome.output.emplace();
  queue_.Add({machine_.rule()}, std::move(outcome));
  return {series_.Release(), output_};
}

bool RuleRunner::Records(const Labels& series) const {
  const absl::MutexLock lock(&mutex_);
  return series_.Has(series);
}

void RuleRunner::Describe(bool with_alerts, RuleSnapshot& snapshot) const {
  const absl::MutexLock lock(&mutex_);
  snapshot.status = status_;
  if (!with_alerts) return;
  for (const auto& [id, alert] : machine_.alerts()) snapshot.alerts.push_back(alert);
}

void RuleRunner::AddTo(CheckStats& stats) const {
  const absl::MutexLock lock(&mutex_);
  ++stats.rules;
  if (!status_.error.empty()) ++stats.failing_rules;
  for (const auto& [id, alert] : machine_.alerts()) {
    ++(alert.pending()                       ? stats.pending_alerts
       : alert.activity == Activity::kFiring ? stats.firing_alerts
                                             : stats.suspended_alerts);
  }
}

}  // namespace tocsin::rules
