// The one model to which recording, PromQL and threshold rules compile.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/yaml.h"
#include "query/ast.h"
#include "rules/model/incident.h"
#include "rules/model/level.h"
#include "rules/template/annotation_template.h"
#include "rules/window/weekly_windows.h"
#include "storage/workspace.h"

namespace tocsin::rules {

inline constexpr std::string_view kAlertNameLabel = "alertname";
inline constexpr std::string_view kSeverityLabel = "severity";

// What the metric of a threshold rule holds, which is known only once it is read.
enum class MetricKind : uint8_t { kFloats, kHistograms, kGaugeHistograms };

inline constexpr MetricKind kMetricKinds[] = {MetricKind::kFloats, MetricKind::kHistograms,
                                              MetricKind::kGaugeHistograms};

// One value for each MetricKind.
template <typename Value>
class PerMetricKind {
 public:
  Value& operator[](MetricKind kind) { return values_[static_cast<size_t>(kind)]; }
  const Value& operator[](MetricKind kind) const { return values_[static_cast<size_t>(kind)]; }

  bool operator==(const PerMetricKind&) const = default;

 private:
  std::array<Value, std::size(kMetricKinds)> values_{};
};

// How a threshold rule takes its statistic where the metric has native histograms.
struct NativeMeasure {
  // Gives the latest samples of the metric that may have them.
  query::ExprPtr probe;
  // Whether that is another metric than the rule names: `x`, for `x_bucket` or `x_count`.
  bool other_metric = false;
  // Those for histograms also cover the series that are floats.
  PerMetricKind<query::ExprPtr> exprs;
};

// A query that gives one number for each series.
struct Measure {
  query::ExprPtr expr;
  // `expr` without the parts that turn missing data into a result, such as `absent`: what can be
  // believed while senders are catching up. Null if nothing is left.
  query::ExprPtr without_absence;
  // For people: "the max of temperature over 1m". Empty for a PromQL rule.
  std::string description;
  std::optional<NativeMeasure> native;

  // One of its queries that selects all that any of them does.
  const query::Expr& WithEveryMetric() const {
    return native && native->other_metric ? *native->exprs[MetricKind::kHistograms] : *expr;
  }
  const query::ExprPtr& ExprFor(MetricKind kind) const {
    return native ? native->exprs[kind] : expr;
  }
};

struct Condition {
  size_t measure = 0;  // an index into Rule::measures
  // A comparison, with the measure on its left. Without one, any series of the measure matches.
  std::optional<query::BinaryOp> op;
  double threshold = 0;
  // Takes the threshold's place while the alert fires at this level or a higher one.
  std::optional<double> recovery_threshold;
  // For an anomaly rule: the column of a series' row that holds its threshold.
  std::optional<size_t> threshold_column;
};

// The row of an anomaly rule's series has its one measure, and then the ends of its band.
inline constexpr size_t kLowerColumn = 1;
inline constexpr size_t kUpperColumn = 2;

// What makes a threshold rule an anomaly rule, whose thresholds come from each series' own past.
struct Anomaly {
  double margin = 1;  // as ExpectedBand takes it
  Millis period = 0;  // of its statistic
};

// What it takes to reach one level.
struct Trigger {
  Level level = Level::kWarning;
  std::vector<Condition> conditions;  // never empty
  bool any = false;                   // whether one condition is enough
  int times = 1;                      // checks in a row
};

enum class RuleKind { kRecording, kPromql, kThreshold };

// What a series that stops does to its alert.
enum class NoDataPolicy { kResolve, kKeep, kAlert };

// The workspaces whose series a rule sees; if neither is set, that of its group. Its alerts belong
// to the group's workspace either way, and with a scope they have a `workspace` label.
struct Scope {
  bool all = false;
  std::vector<std::string> workspaces;

  bool empty() const { return !all && workspaces.empty(); }
};

struct TemplatedLabel {
  std::string name;
  AnnotationTemplate value;
};

struct Rule {
  RuleKind kind = RuleKind::kPromql;
  // The name of the alert, or of the recorded metric.
  std::string name;
  // "<group>/<name>/<hash of the labels>": what state and history are filed under. It outlasts any
  // edit but one of those three. ResolveGroups makes it unique within a workspace.
  std::string id;
  // As it was written; it knows its file and line.
  YamlNode source;
  bool disabled = false;
  Scope scope;

  // PromQL that returns what matches now. For a threshold rule it is for display and links only,
  // and for an anomaly rule it is the measure.
  std::string query;
  PerMetricKind<std::string> native_queries;  // of a threshold rule
  // A recording rule has one, and no trigger.
  std::vector<Measure> measures;
  // The highest level first. A PromQL rule has one, whose level means nothing: its alerts take
  // theirs from the `severity` label.
  std::vector<Trigger> triggers;
  std::optional<Anomaly> anomaly;

  // With those of the group, and the tags. Never `severity` for a threshold rule.
  std::vector<TemplatedLabel> labels;
  std::vector<TemplatedLabel> annotations;

  Millis hold_for = 0;  // `for`
  Millis keep_firing_for = 0;
  NoDataPolicy on_no_data = NoDataPolicy::kResolve;
  Millis forget_after = kDay;
  WeeklyWindows effective;  // if empty, always
  WeeklyWindows not_effective;

  std::vector<std::string> notify;
  std::optional<Millis> mute_period;
  IncidentPolicy incident;

  // What the metric catalogue says of a recording rule's series.
  std::string unit;
  std::string help;
  // For a costly recording rule whose values change slowly: its query runs once in each period of
  // this length, and the other checks record the same values again. 0 for every check.
  Millis reuse_for = 0;

  // The place in its group's `rules` of the item that made it. An objective makes several rules.
  size_t item = 0;

  bool alerting() const { return kind != RuleKind::kRecording; }
  // Whether an alerting rule sees healthy series too, and so can tell them from missing ones.
  bool compares() const { return triggers.front().conditions.front().op.has_value(); }
  const std::string& QueryFor(MetricKind metric) const {
    return metric == MetricKind::kFloats ? query : native_queries[metric];
  }
  bool IsEffective(Millis time) const {
    return (effective.empty() || effective.Contains(time)) && !not_effective.Contains(time);
  }
};

// Rules are immutable once loaded, so that a configuration is cheap to copy.
using RulePtr = std::shared_ptr<const Rule>;

// Where a group, a template or a use of one was defined. Only those made through the API can be
// changed there. A group of a Kubernetes object takes its name from no other group.
enum class RuleOrigin { kFile, kApi, kObject };

// Rules that are checked one after another, at one time.
struct RuleGroup {
  std::string name;
  std::string workspace{kDefaultWorkspace};
  RuleOrigin origin = RuleOrigin::kFile;
  // As it was written; it knows its file and line.
  YamlNode source;
  // The name of the template that it was made from, if any.
  std::string from_template;

  // If not set, the configuration's.
  std::optional<Millis> interval;
  std::optional<Millis> query_offset;
  // The most alerts or series that one rule may give; 0 means no limit.
  size_t limit = 0;
  std::vector<RulePtr> rules;
};

}  // namespace tocsin::rules
