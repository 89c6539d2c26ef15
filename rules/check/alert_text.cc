#include "rules/check/alert_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "base/numbers.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "rules/model/trace_url.h"

namespace tocsin::rules {
namespace {

constexpr std::string_view kSummary = "summary";
constexpr std::string_view kAnomaly = "anomaly";

// `base`, with the rendered `templates` over it.
Labels RenderOver(const Labels& base, const std::vector<TemplatedLabel>& templates,
                  const Labels& series, double value, const AnnotationContext& context,
                  const Histogram* histogram) {
  std::vector<std::string> texts;
  texts.reserve(templates.size());
  std::vector<Label> labels(base.begin(), base.end());
  for (const TemplatedLabel& label : templates) {
    texts.push_back(label.value.RenderOrExplain(series, value, context, histogram));
    labels.push_back({label.name, texts.back()});
  }
  return Labels(std::move(labels));
}

std::string DescribeValue(const Rule& rule, const AlertState& alert) {
  std::string text =
      fmt::format("{} is {:.6g}", rule.measures[alert.measure].description, *alert.value);
  if (rule.anomaly) {
    return alert.band.known() ? text + ", " + DescribePlace(*alert.value, alert.band) : text;
  }
  const auto trigger = std::ranges::find(rule.triggers, alert.level, &Trigger::level);
  if (trigger == rule.triggers.end()) return text;
  const auto condition = std::ranges::find(trigger->conditions, alert.measure, &Condition::measure);
  if (condition == trigger->conditions.end()) return text;
  return fmt::format("{} ({} when {} {})", text, Name(alert.level), query::Symbol(*condition->op),
                     FormatDouble(condition->threshold));
}

}  // namespace

bool HasPlainLabels(const Rule& rule) {
  return std::ranges::all_of(rule.labels,
                             [](const TemplatedLabel& label) { return label.value.is_plain(); });
}

Labels RenderIdentity(const Rule& rule, const Labels& series, double value,
                      const AnnotationContext& context, const Histogram* histogram) {
  const Labels base = series.Filter([&](std::string_view name) {
    return name != kMetricNameLabel &&
           (rule.kind != RuleKind::kThreshold || name != kSeverityLabel);
  });
  return RenderOver(base, rule.labels, series, value, context, histogram)
      .With(kAlertNameLabel, rule.name);
}

Labels RenderAnnotations(const Rule& rule, const AlertState& alert,
                         const AnnotationContext& context, const Histogram* histogram) {
  const double value = alert.value.value_or(std::numeric_limits<double>::quiet_NaN());
  Labels annotations = RenderOver({}, rule.annotations, alert.series, value, context, histogram);
  if (alert.missing_since) {
    const std::string text = fmt::format("No data from {} since {}",
                                         alert.series.empty() ? rule.name : alert.series.ToString(),
                                         FormatRfc3339(*alert.missing_since));
    annotations = annotations.With("no_data", text);
    // The rule's own summary would speak of a value that was never seen.
    if (!alert.value) return annotations.With(kSummary, text);
  }
  if (alert.value && alert.band.known() && !annotations.Has(kAnomaly)) {
    annotations = annotations.With(kAnomaly, DescribePlace(*alert.value, alert.band));
  }
  if (context.find_trace && !alert.missing_since && !annotations.Has(kTraceAnnotation)) {
    const std::string url = context.find_trace(alert.series, alert.measure);
    if (!url.empty()) annotations = annotations.With(kTraceAnnotation, url);
  }
  if (rule.kind == RuleKind::kThreshold && alert.value && alert.measure < rule.measures.size() &&
      !annotations.Has(kSummary)) {
    return annotations.With(kSummary, DescribeValue(rule, alert));
  }
  return annotations;
}

std::string DescribeWait(const Rule& rule, const AlertState& alert) {
  std::vector<std::string> parts;
  for (const Trigger& trigger : rule.triggers) {
    const int count = alert.counts[trigger.level];
    if (count == 0 || trigger.times == 1) continue;
    const std::string checks = fmt::format("{} of {} checks", count, trigger.times);
    parts.push_back(rule.kind == RuleKind::kThreshold
                        ? fmt::format("{}: {}", Name(trigger.level), checks)
                        : checks);
  }
  if (rule.hold_for > 0) parts.push_back("must hold for " + FormatDuration(rule.hold_for));
  return Join(parts, "; ");
}

}  // namespace tocsin::rules
