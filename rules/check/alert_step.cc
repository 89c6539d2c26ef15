// One check of one rule: AlertMachine::Step.

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "base/status.h"
#include "rules/check/alert_machine.h"
#include "rules/check/alert_text.h"
#include "rules/check/rule_inputs.h"

namespace tocsin::rules {
namespace {

// A timer that started in the future, because the clock was set back, starts again now.
Millis StartTimer(std::optional<Millis>& since, Millis now) {
  since = std::min(since.value_or(now), now);
  return *since;
}

}  // namespace

// One step: first it sorts the series without changing anything, then it moves each alert on.
class AlertMachine::Stepper {
 public:
  Stepper(AlertMachine& machine, const Rule& rule, const Observations& observations,
          const StepContext& context, StepOutcome& outcome)
      : machine_(machine),
        rule_(rule),
        observations_(observations),
        context_(context),
        outcome_(outcome),
        now_(context.templates.now),
        plain_labels_(HasPlainLabels(rule)),
        watching_(rule.on_no_data == NoDataPolicy::kAlert) {}

  absl::Status Run() {
    for (size_t row = 0; row < observations_.size(); ++row) Sort(row);
    RETURN_IF_ERROR(CheckMatches());
    FindRenamedSeries();
    for (Match& match : matches_) Advance(match);
    if (watching_) {
      Watch();
    } else {
      machine_.UnwatchAll(outcome_);
    }
    for (auto next = machine_.alerts_.begin(); next != machine_.alerts_.end();) {
      AlertState& alert = next++->second;
      if (!handled_.contains(alert.id)) MoveUnmatched(alert);
    }
    return absl::OkStatus();
  }

 private:
  struct Match {
    size_t row = 0;
    Verdict verdict;
    AlertId id = 0;
    Labels labels;
  };

  AlertState* Find(const Labels& series) const {
    if (machine_.by_series_.empty()) return nullptr;
    const auto found = machine_.by_series_.find(series);
    return found == machine_.by_series_.end() ? nullptr : found->second;
  }

  size_t MeasureAt(Level level, const Verdict& verdict) const {
    const Trigger& trigger = *std::ranges::find(rule_.triggers, level, &Trigger::level);
    return trigger.conditions[verdict.condition[level]].measure;
  }

  void Sort(size_t row) {
    const Labels& series = observations_.series(row);
    const std::span<const double> values = observations_.values(row);
    const AlertState* alert = Find(series);
    std::optional<Standing> standing;
    if (alert != nullptr) standing = alert->standing();
    const Verdict verdict = Judge(rule_, values, standing);
    if (watching_ && !verdict.no_data) with_data_.push_back(row);
    if (context_.unconfirmed.contains(series)) return;
    if (!verdict.highest) {
      if (verdict.no_data || machine_.alerts_.empty()) return;
      if (alert != nullptr) {
        healthy_.emplace(alert->id, row);
      } else {
        other_healthy_.push_back(row);
      }
      return;
    }
    // Falling to a lower level for want of data is a false recovery too.
    if (verdict.no_data && standing && standing->firing && *verdict.highest < standing->level &&
        (context_.InGrace(series) || context_.inputs_missing ||
         rule_.on_no_data != NoDataPolicy::kResolve)) {
      return;
    }
    if (alert != nullptr && plain_labels_) {
      matches_.push_back({row, verdict, alert->id, alert->labels});
      return;
    }
    const double value = values[MeasureAt(*verdict.highest, verdict)];
    Labels identity =
        RenderIdentity(rule_, series, value, context_.templates, observations_.histogram(row));
    const AlertId id = MakeAlertId(machine_.rule_, identity);
    matches_.push_back({row, verdict, id, std::move(identity)});
  }

  // In `(a or 0 * b) > 1`, one side keeps the metric's name and the other drops it. Either may show
  // the recovery of an alert that the other raised.
  void FindRenamedSeries() {
    if (other_healthy_.empty()) return;
    // By their labels without the name; those whose series has a name are second.
    std::array<absl::flat_hash_map<Labels, AlertId>, 2> unseen;
    for (const auto& [id, alert] : machine_.alerts_) {
      if (handled_.contains(id) || healthy_.contains(id) ||
          context_.unconfirmed.contains(alert.series)) {
        continue;
      }
      unseen[alert.series.Has(kMetricNameLabel)].emplace(alert.series.Without(kMetricNameLabel),
                                                         id);
    }
    if (unseen[0].empty() && unseen[1].empty()) return;
    for (const size_t row : other_healthy_) {
      const Labels& series = observations_.series(row);
      const auto& alerts = unseen[!series.Has(kMetricNameLabel)];
      if (alerts.empty()) continue;
      const auto found = alerts.find(series.Without(kMetricNameLabel));
      if (found != alerts.end()) healthy_.emplace(found->second, row);
    }
  }

  absl::Status CheckMatches() {
    if (context_.limit != 0 && matches_.size() > context_.limit) {
      return FailedPrecondition("exceeded limit of {} with {} alerts", context_.limit,
                                matches_.size());
    }
    for (const Match& match : matches_) {
      if (handled_.insert(match.id).second) continue;
      return FailedPrecondition("two series give the same alert once the rule's labels are set: {}",
                                match.labels.ToString());
    }
    return absl::OkStatus();
  }

  // The alert of a series that meets a condition.
  void Advance(Match& match) {
    const Labels& series = observations_.series(match.row);
    const auto found = machine_.alerts_.find(match.id);
    const bool is_new = found == machine_.alerts_.end();
    AlertState& alert = is_new ? Start(match.id, series, std::move(match.labels)) : found->second;
    const bool moved = Rebind(alert, series);
    const Progress before = alert;

    const std::optional<Level> reached = Count(alert, match.verdict);
    alert.clear_since = alert.missing_since = std::nullopt;
    alert.awaits_senders = false;
    if (!alert.pending()) ApplyLongerFor(alert);
    if (alert.pending()) alert.active_at = std::min(alert.active_at, now_);
    if (reached && (!alert.pending() || now_ - alert.active_at >= rule_.hold_for)) {
      Fire(alert);
      SetLevel(alert, *reached);
    } else if (alert.pending()) {
      SetLevel(alert, *match.verdict.highest);
    } else {
      Fire(alert);  // Only a higher level holds, and it is still counting.
    }
    const bool level_holds = match.verdict.truth[alert.level] == Verdict::Truth::kYes;
    alert.measure = MeasureAt(level_holds ? alert.level : *match.verdict.highest, match.verdict);
    const Histogram* histogram = observations_.histogram(match.row);
    alert.value = observations_.values(match.row)[alert.measure];
    if (histogram != nullptr) alert.value.reset();
    alert.band = observations_.band(rule_, match.row);
    alert.annotations = RenderAnnotations(rule_, alert, context_.templates, histogram);

    const bool changed = is_new || before != alert;
    if (changed && alert.pending()) RecordWait(alert);
    Finish(alert, changed || moved);
  }

  AlertState& Start(AlertId id, const Labels& series, Labels labels) {
    return machine_.Insert({{.active_at = now_}, id, series, std::move(labels)});
  }

  // Another series may take an alert over, as in `a > 1 or b > 1`. Returns whether one did.
  bool Rebind(AlertState& alert, const Labels& series) {
    const bool moved = alert.series != series;
    if (moved) {
      if (Find(alert.series) == &alert) machine_.by_series_.erase(alert.series);
      alert.series = series;
    }
    if (moved || !plain_labels_) machine_.by_series_[series] = &alert;
    return moved;
  }

  // Counts this check, and returns the highest level that is reached. An alert that fires needs no
  // count to stay at its level or to fall to a lower one: it would seem to recover in between.
  std::optional<Level> Count(AlertState& alert, const Verdict& verdict) const {
    PerLevel<int> counts;
    std::optional<Level> reached;
    for (const Trigger& trigger : rule_.triggers) {
      const Level level = trigger.level;
      if (verdict.truth[level] != Verdict::Truth::kYes) continue;
      counts[level] = std::min(alert.counts[level] + 1, trigger.times);
      const bool counted = counts[level] == trigger.times;
      if (!reached && (counted || (!alert.pending() && level <= alert.level))) reached = level;
    }
    alert.counts = counts;
    return reached;
  }

  // An edit that raises `for` beyond the time counted takes a firing alert back to pending.
  void ApplyLongerFor(AlertState& alert) {
    if (rule_.hold_for <= alert.fired_after) return;
    if (now_ - alert.active_at >= rule_.hold_for) {
      alert.fired_after = rule_.hold_for;
      return;
    }
    Alert& ended = outcome_.alerts.emplace_back(ToAlert(alert, AlertPhase::kResolved));
    ended.ends_at = std::max(now_, alert.fired_at);
    ended.end_reason = EndReason::kRuleChanged;
    ended.value_is_last_firing = true;
    alert.activity = Activity::kPending;
  }

  void Fire(AlertState& alert) const {
    if (alert.pending()) {
      alert.fired_at = now_;
      alert.fired_after = rule_.hold_for;
    }
    alert.activity = Activity::kFiring;
  }

  void SetLevel(AlertState& alert, Level level) const {
    alert.level = level;
    if (rule_.kind == RuleKind::kThreshold && alert.labels.Get(kSeverityLabel) != Name(level)) {
      alert.labels = alert.labels.With(kSeverityLabel, Name(level));
    }
  }

  void RecordWait(const AlertState& alert) {
    HistoryEvent& event =
        machine_.Record(EventKind::kPending, alert, now_, DescribeWait(rule_, alert), outcome_);
    if (rule_.hold_for > 0) event.until = alert.active_at + rule_.hold_for;
  }

  void Finish(const AlertState& alert, bool changed) {
    if (changed) outcome_.saved.alerts.push_back(alert);
    if (!alert.pending()) outcome_.alerts.push_back(ToAlert(alert, AlertPhase::kFiring));
  }

  // Notes the series that have data, and raises an alert for each that had and has none now.
  void Watch() {
    const uint64_t step = ++machine_.steps_;
    for (const size_t row : with_data_) {
      const auto [entry, is_new] =
          machine_.watched_.insert_or_assign(observations_.series(row), step);
      if (is_new) outcome_.saved.watched.push_back(entry->first);
    }
    if (context_.in_grace || machine_.watched_.size() == with_data_.size()) return;
    for (const auto& [series, seen] : machine_.watched_) {
      if (seen != step && !context_.InGrace(series)) outcome_.unwatched.push_back(series);
    }
    std::ranges::sort(outcome_.unwatched);
    for (const Labels& series : outcome_.unwatched) {
      machine_.watched_.erase(series);
      if (Find(series) != nullptr) continue;
      Labels identity = RenderIdentity(rule_, series, std::numeric_limits<double>::quiet_NaN(),
                                       context_.templates);
      const AlertId id = MakeAlertId(machine_.rule_, identity);
      if (!machine_.alerts_.contains(id)) Start(id, series, std::move(identity));
    }
  }

  // An alert whose series meets no condition.
  void MoveUnmatched(AlertState& alert) {
    if (Find(alert.series) != &alert) {
      Clear(alert, EndReason::kRecovered, "its labels changed");
    } else if (const auto healthy = healthy_.find(alert.id); healthy != healthy_.end()) {
      alert.band = observations_.band(rule_, healthy->second);
      Recover(alert, observations_.values(healthy->second));
    } else if (context_.InGrace(alert.series) && !(alert.pending() && FillingTellsHealthy(rule_))) {
      Wait(alert, "it is missing while senders catch up; the grace period");
    } else if (context_.unconfirmed.contains(alert.series) &&
               !(watching_ && alert.pending() && !HasData(alert.series))) {
      Wait(alert, "some of its samples could not arrive; that");
    } else if (watching_ || (rule_.on_no_data == NoDataPolicy::kKeep && !alert.pending())) {
      GoOnWithoutData(alert);
    } else if (context_.inputs_missing) {
      Wait(alert, "a recording rule that it reads has not given all of its samples; that");
    } else if (!rule_.compares()) {
      Clear(alert, EndReason::kRecovered, "the query no longer returns it");
    } else {
      Clear(alert, EndReason::kNoData, "its data stopped");
    }
  }

  void Recover(AlertState& alert, std::span<const double> values) {
    // If the measure that raised it has no value, another one shows the recovery.
    if (alert.measure >= values.size() || std::isnan(values[alert.measure])) {
      const auto is_number = [](double value) { return !std::isnan(value); };
      alert.measure = std::ranges::find_if(values, is_number) - values.begin();
    }
    alert.value = values[alert.measure];
    const bool was_missing = std::exchange(alert.missing_since, std::nullopt).has_value();
    if (!alert.pending()) alert.annotations = RenderAnnotations(rule_, alert, context_.templates);
    Clear(alert, EndReason::kRecovered, "it no longer meets the condition", was_missing);
  }

  // Ends an alert, unless `keep_firing_for` holds it.
  void Clear(AlertState& alert, EndReason reason, std::string_view why, bool changed = false) {
    if (alert.pending()) {
      machine_.Drop(alert, now_, std::string(why), outcome_);
      return;
    }
    const Progress before = alert;
    const Millis until = StartTimer(alert.clear_since, now_) + rule_.keep_firing_for;
    if (now_ >= until) {
      if (reason == EndReason::kNoData) {
        // For receivers that know only `firing` and `resolved`.
        StartTimer(alert.missing_since, *alert.clear_since);
        alert.annotations = RenderAnnotations(rule_, alert, context_.templates);
      }
      machine_.Resolve(alert, now_, reason, healthy_.contains(alert.id), outcome_);
      return;
    }
    alert.counts = {};
    Fire(alert);
    if (!before.clear_since) RecordHold(alert, fmt::format("{}; keep_firing_for", why), until);
    Finish(alert, changed || before != alert);
  }

  // For a rule that watches its series: whether this one had data at this step.
  bool HasData(const Labels& series) const { return machine_.watched_.contains(series); }

  // Leaves an alert as it is, for want of the samples to judge it.
  void Wait(AlertState& alert, std::string_view cause) {
    if (alert.pending()) return;
    if (!std::exchange(alert.awaits_senders, true)) RecordHold(alert, cause, std::nullopt);
    const bool resumed = alert.activity == Activity::kSuspended;
    Fire(alert);
    Finish(alert, resumed);
  }

  void GoOnWithoutData(AlertState& alert) {
    const Progress before = alert;
    const Millis until = StartTimer(alert.missing_since, now_) + rule_.forget_after;
    if (now_ >= until) {
      machine_.Resolve(alert, now_, EndReason::kNoData, false, outcome_);
      return;
    }
    if (alert.pending()) {
      alert.value = std::nullopt;
      SetLevel(alert, rule_.triggers.back().level);
    } else if (!before.missing_since) {
      RecordHold(alert, "its data stopped; on_no_data", until);
    }
    alert.counts = {};
    Fire(alert);
    const bool changed = before != alert;
    if (changed) alert.annotations = RenderAnnotations(rule_, alert, context_.templates);
    Finish(alert, changed);
  }

  // What is withheld here is the alert's end.
  void RecordHold(const AlertState& alert, std::string_view cause, std::optional<Millis> until) {
    machine_
        .Record(EventKind::kWithheld, alert, now_, fmt::format("{} keeps it firing", cause),
                outcome_)
        .until = until;
  }

  AlertMachine& machine_;
  const Rule& rule_;
  const Observations& observations_;
  const StepContext& context_;
  StepOutcome& outcome_;
  const Millis now_;
  const bool plain_labels_;
  const bool watching_;

  std::vector<Match> matches_;
  absl::flat_hash_set<AlertId> handled_;
  // The row of each alert whose series has data and meets no condition.
  absl::flat_hash_map<AlertId, size_t> healthy_;
  // The rows of such series that have no alert, while the rule has any.
  std::vector<size_t> other_healthy_;
  std::vector<size_t> with_data_;
};

absl::Status AlertMachine::Step(const Rule& rule, const Observations& observations,
                                const StepContext& context, StepOutcome& outcome) {
  return Stepper(*this, rule, observations, context, outcome).Run();
}

}  // namespace tocsin::rules
