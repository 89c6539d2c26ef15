// Checks a rule once more at a past or present time, to say why it raised nothing.
#include <algorithm>
#include <cmath>
#include <utility>

#include "base/numbers.h"
#include "base/status.h"
#include "rules/check/alert_text.h"
#include "rules/check/schedule.h"
#include "rules/check/verdict.h"
#include "rules/insight/alert_story.h"
#include "rules/insight/bands.h"
#include "rules/insight/selector_probe.h"
#include "rules/insight/why_parts.h"

namespace tocsin::rules {
namespace {

Millis LastCheckUpTo(const WhyQuestion& question, const FoundRule& found) {
  const std::optional<Millis> last = found.group_status.last_check;
  if (!last) return question.at;
  return std::min(
      *last, CadenceOf(*found.group, question.alerting.options().spread).AtOrBefore(question.at));
}

Finding OutsideWindow(const Rule& rule, Millis time) {
  const bool excluded = rule.not_effective.Contains(time);
  const std::optional<Millis> until =
      excluded ? rule.not_effective.NextClosing(time) : rule.effective.NextOpening(time);
  return {"outside_window",
          fmt::format("The rule is outside its window{}: it is {} {}.",
                      until ? " until " + ShortTime(*until) : "",
                      excluded ? "not checked" : "checked only",
                      (excluded ? rule.not_effective : rule.effective).Describe()),
          std::nullopt, until};
}

// Why a check at `time` acted on nothing, or not on missing data.
Finding InterruptionFinding(const Interruption& interruption, Millis time) {
  using Cause = Interruption::Cause;
  const auto& [cause, from, to, grace_until, grace_since] = interruption;
  if (cause <= Cause::kStall && time < to) {
    return {"not_running",
            fmt::format("No rule was checked, because Tocsin was {} from about {} to {}.",
                        cause == Cause::kStart ? "not running" : "stalled", ShortTime(from),
                        ShortTime(to)),
            from, to};
  }
  std::string what = fmt::format("Writes to the workspace were refused from {} to {}",
                                 ShortTime(from), ShortTime(to));
  if (cause == Cause::kStart) what = "Tocsin started at " + ShortTime(to);
  if (cause == Cause::kStall) what = "Tocsin was stalled, or its clock jumped, at " + ShortTime(to);
  if (cause == Cause::kDiscovery) what = "A discovery had not found its targets since the start";
  if (time >= grace_until) {
    return {"samples_missing", what + ", so samples may have been missing or late.", from, to};
  }
  return {"grace",
          fmt::format("{}, so until {} senders are taken to be catching up (--rules.grace), and "
                      "missing data neither raises nor resolves an alert.",
                      what, ShortTime(grace_until)),
          cause == Cause::kRefusedWrites ? from : to, grace_until};
}

// A series' finding, and how far it is from firing as a share of the threshold.
struct JudgedSeries {
  double distance = 0;
  AlertExplanation explanation;
};

// Why no check acted on samples that meet the condition.
Finding WhyUnchecked(const FoundRule& found, const std::optional<Finding>& interrupted,
                     bool latest) {
  if (!found.snapshot.status.last_check && latest) {
    return {"not_checked",
            "The stored samples meet the condition, but the rule has not had its "
            "first check since it was loaded."};
  }
  if (found.snapshot.status.reading_past && latest) {
    return {"learning",
            "The stored samples meet the condition, but the rule is still reading the past of its "
            "series."};
  }
  if (interrupted) {
    Finding finding = *interrupted;
    finding.text = "The stored samples meet the condition, but no alert began. " + finding.text;
    return finding;
  }
  return {"not_checked",
          "The stored samples meet the condition, but no check acted on them: the rule is newer or "
          "was changed, or the samples came later than query_offset allows."};
}

JudgedSeries JudgeSeries(const Rule& rule, std::span<const double> values, bool is_histogram,
                         const Finding& unchecked) {
  JudgedSeries judged;
  std::vector<Finding>& findings = judged.explanation.findings;
  const Verdict verdict = Judge(rule, values);
  if (verdict.highest) {
    findings.push_back(unchecked);
    return judged;
  }
  if (verdict.no_data) {
    judged.distance = HUGE_VAL;
    findings.push_back(
        is_histogram
            ? Finding{"compares_histogram", std::string(kComparesHistograms)}
            : Finding{"no_data", "A value that the condition needs is missing, or is NaN."});
    return judged;
  }
  // The lowest level is the nearest to firing.
  const Trigger& trigger = rule.triggers.back();
  std::vector<std::string> parts;
  for (const Condition& condition : trigger.conditions) {
    const double value = values[condition.measure];
    if (!condition.op || std::isnan(value) ||
        query::Compare(*condition.op, value, condition.threshold))
      continue;
    const std::string& what = rule.measures[condition.measure].description;
    parts.push_back(fmt::format("{} is {:.6g}, which is not {} {}",
                                what.empty() ? "the value" : what, value,
                                query::Symbol(*condition.op), FormatDouble(condition.threshold)));
    const double distance =
        std::abs(value - condition.threshold) / std::max(std::abs(condition.threshold), 1e-9);
    judged.distance = std::max(judged.distance, std::isnan(distance) ? HUGE_VAL : distance);
  }
  findings.push_back({"threshold_not_met",
                      fmt::format("It does not meet the threshold: {}.", Join(parts, ", and "))});
  return judged;
}

// For a series of an anomaly rule that has a value.
JudgedSeries JudgeByBand(const Rule& rule, std::span<const double> values, const Band& band,
                         const Finding& unchecked) {
  JudgedSeries judged;
  std::vector<Finding>& findings = judged.explanation.findings;
  if (!band.known()) {
    judged.distance = HUGE_VAL;
    findings.push_back({"learning", LearningText("It")});
    return judged;
  }
  const double value = values.front();
  const bool fires = Judge(rule, values).highest.has_value();
  const bool outside = value < band.lower || value > band.upper;
  if (fires) findings.push_back(unchecked);
  findings.push_back(
      {outside ? "outside_band" : "inside_band",
       fmt::format("The {} is {:.6g}, {}{}.", rule.measures.front().description, value,
                   DescribePlace(value, band),
                   outside && !fires ? ", but the rule looks only in the other direction" : "")});
  if (fires) return judged;
  const double room = std::min(std::abs(band.upper - value), std::abs(value - band.lower));
  const double share = room / (band.upper - band.lower);
  judged.distance = std::isnan(share) ? HUGE_VAL : share;
  return judged;
}

// The series that the question is about, by their rows. They have no findings yet.
using AskedRows = std::vector<std::pair<size_t, AlertExplanation>>;

AskedRows RowsAskedAbout(const Rule& rule, const Observations& observations,
                         const AnnotationContext& context, const WhyRequest& question) {
  AskedRows rows;
  for (size_t row = 0; row < observations.size(); ++row) {
    const std::span<const double> values = observations.values(row);
    const auto value = std::ranges::find_if_not(values, IsStale);
    const Histogram* histogram = observations.histogram(row);
    Labels labels = RenderIdentity(rule, observations.series(row),
                                   value == values.end() ? NAN : *value, context, histogram);
    const AlertId id = MakeAlertId(rule.id, labels);
    if ((question.alert && *question.alert != id) || !MatchesAll(question.matchers, labels))
      continue;
    rows.emplace_back(row, AlertExplanation{id, rule.id, std::move(labels)});
    if (value != values.end() && histogram == nullptr) rows.back().second.value = *value;
  }
  return rows;
}

std::vector<AlertExplanation> JudgeAllSeries(const Rule& rule, const Observations& observations,
                                             AskedRows rows, const Finding& unchecked) {
  std::vector<JudgedSeries> all;
  all.reserve(rows.size());
  for (auto& [row, explanation] : rows) {
    const std::span<const double> values = observations.values(row);
    JudgedSeries judged =
        rule.anomaly && !std::isnan(values.front())
            ? JudgeByBand(rule, values, observations.band(rule, row), unchecked)
            : JudgeSeries(rule, values, observations.histogram(row) != nullptr, unchecked);
    explanation.findings = std::move(judged.explanation.findings);
    all.push_back({judged.distance, std::move(explanation)});
  }
  std::ranges::sort(all, {}, [](const JudgedSeries& one) {
    return std::tie(one.distance, one.explanation.labels);
  });
  std::vector<AlertExplanation> sorted;
  sorted.reserve(all.size());
  for (JudgedSeries& one : all) sorted.push_back(std::move(one.explanation));
  return sorted;
}

absl::Status ExplainNoSeries(const WhyQuestion& question, const FoundRule& found, Millis query_time,
                             std::vector<Finding>& findings) {
  ASSIGN_OR_RETURN(const std::unique_ptr<query::Ticket> ticket,
                   question.alerting.environment().engine.Admit(question.read));
  ASSIGN_OR_RETURN(findings, SelectorProbe(question.alerting.environment(), *ticket, query_time)
                                 .Missing(found.rule(), question.workspace));
  if (findings.empty() && !found.rule().compares()) {
    findings.push_back({"threshold_not_met", fmt::format("The rule's query returns nothing at {}.",
                                                         ShortTime(query_time))});
  } else {
    if (findings.empty() && AlwaysGivesSeries(found.rule())) findings.push_back(NoResultFinding());
    findings.insert(findings.begin(), {"no_series_matched", fmt::format("No series matched at {}.",
                                                                        ShortTime(query_time))});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Recheck> RecheckRule(const WhyQuestion& question, const FoundRule& found) {
  const Rule& rule = found.rule();
  const Millis check = LastCheckUpTo(question, found);
  if (!rule.alerting())
    return Recheck{{{"not_alerting", "It is a recording rule, which tells no one."}}};
  if (rule.disabled) return Recheck{{{"rule_disabled", "The rule is disabled."}}};
  if (!rule.IsEffective(check)) return Recheck{{OutsideWindow(rule, check)}};

  const AlertingEnvironment& environment = question.alerting.environment();
  RuleQuerier querier(environment.engine, environment.source, environment.workspaces);
  const query::Request query = {question.workspace,
                                query::Timing::Instant(check - *found.group->query_offset),
                                question.read};
  Observations observations;
  const absl::Status observed = querier.Observe(rule, query, nullptr, observations).status();
  if (absl::IsFailedPrecondition(observed)) {
    return Recheck{{{"rule_fails", fmt::format("The rule's query fails: {}", Message(observed))}}};
  }
  RETURN_IF_ERROR(observed);

  Recheck recheck;
  const bool latest = !found.group_status.last_check || check == found.group_status.last_check;
  std::optional<Finding> interrupted;
  if (const auto interruption = question.alerting.InterruptionAt(question.workspace, check)) {
    interrupted = InterruptionFinding(*interruption, check);
  }
  if (observations.size() == 0) {
    RETURN_IF_ERROR(ExplainNoSeries(question, found, query.timing.start, recheck.findings));
    if (interrupted && rule.on_no_data == NoDataPolicy::kAlert) {
      recheck.findings.insert(recheck.findings.begin(), *interrupted);
    }
    return recheck;
  }
  const AnnotationContext context = {check, question.alerting.config()->external_labels,
                                     question.alerting.options().external_url,
                                     querier.ForTemplates(query)};
  const Finding unchecked = WhyUnchecked(found, interrupted, latest);
  AskedRows rows = RowsAskedAbout(rule, observations, context, question);
  if (rule.anomaly) {
    std::vector<Labels> wanted;
    wanted.reserve(rows.size());
    for (const auto& [row, explanation] : rows) wanted.push_back(observations.series(row));
    RETURN_IF_ERROR(
        AddPastBands(environment, rule, *found.group->interval, query, wanted, observations));
  }
  recheck.series = JudgeAllSeries(rule, observations, std::move(rows), unchecked);
  if (recheck.series.empty()) {
    recheck.findings.push_back(
        {"no_series_matched",
         fmt::format("The rule saw {} series at {}, but not the one asked about.",
                     observations.size(), ShortTime(query.timing.start))});
    if (interrupted && rule.on_no_data == NoDataPolicy::kAlert) {
      recheck.findings.push_back(*interrupted);
    }
  }
  return recheck;
}

}  // namespace tocsin::rules
