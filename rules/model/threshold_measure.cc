#include "rules/model/threshold_measure.h"

#include <optional>
#include <vector>

#include "base/numbers.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "query/parser.h"
#include "rules/model/fields.h"

namespace tocsin::rules {
namespace {

struct Statistic {
  std::string name;
  std::string_view function;
  // How `by` combines series, unless `aggregate` says otherwise.
  std::string_view aggregate;
  std::optional<double> quantile;
};

// One statistic of one metric, now or at some time before.
struct Reading {
  std::string selector;
  bool is_histogram = false;
  Statistic statistic;
  Millis period = kMinute;
  std::optional<std::vector<std::string>> by;
};

struct Baseline {
  Millis offset = 0;  // 0 stands for one period
  std::string_view description;
};

absl::StatusOr<Statistic> ReadStatistic(const YamlNode& node) {
  struct Known {
    std::string_view name, alias, function, aggregate;
  };
  static constexpr Known kKnown[] = {
      {"avg", "average", "avg_over_time", "avg"},
      {"min", "minimum", "min_over_time", "min"},
      {"max", "maximum", "max_over_time", "max"},
      {"sum", "total", "sum_over_time", "sum"},
      {"count", "count", "count_over_time", "sum"},
      {"last", "latest", "last_over_time", "avg"},
      {"rate", "rate", "rate", "sum"},
      {"increase", "increase", "increase", "sum"},
  };
  ASSIGN_OR_RETURN(const std::string text, node.StringOr("avg"));
  std::string word = NormalWord(text);
  if (word == "mean") word = "avg";
  if (word == "median") word = "p50";
  KeyList words;
  for (const Known& known : kKnown) {
    if (word == known.name || word == known.alias) {
      return Statistic{std::string(known.name), known.function, known.aggregate, std::nullopt};
    }
    words.push_back(known.name);
  }
  if (word.starts_with('p')) {
    // Dividing by 100 would make 0.9990000000000001 of p99.9.
    const std::optional<double> quantile = ParseDouble(word.substr(1) + "e-2");
    if (quantile && *quantile >= 0 && *quantile <= 1) {
      return Statistic{word, "quantile_over_time", "max", quantile};
    }
  }
  words.emplace_back("a percentile from p0 to p100");
  return UnknownWord(node, text, words);
}

absl::Status ReadMetric(const YamlNode& node, Reading& reading) {
  ASSIGN_OR_RETURN(const std::string text, ReadName(node));
  const absl::StatusOr<query::ExprPtr> expr = query::ParseExpr(text);
  if (!expr.ok()) return node.Locate(WithContext(expr.status(), "metric"));
  const auto* selector = (*expr)->As<query::VectorSelector>();
  if (selector == nullptr || selector->shift.offset != 0 ||
      selector->shift.at != query::TimeShift::At::kNone) {
    return node.Error(
        R"("metric" takes a name and any labels, such as temperature{{room="a"}}, not {}; )"
        R"(for other PromQL use "expr")",
        Quote(text));
  }
  reading.selector = query::Format(**expr);
  for (const Matcher& matcher : selector->matchers) {
    reading.is_histogram |= matcher.name() == kMetricNameLabel && matcher.op() == MatchOp::kEqual &&
                            matcher.value().ends_with("_bucket");
  }
  return absl::OkStatus();
}

absl::Status ReadGrouping(NodeChain chain, Reading& reading) {
  const YamlNode by = Inherit(chain, "by");
  const YamlNode aggregate = Inherit(chain, "aggregate");
  if (!by.present() && !aggregate.present()) return absl::OkStatus();
  ASSIGN_OR_RETURN(reading.by, by.Strings());
  for (std::string& name : *reading.by) {
    if (name.empty() || name.find(',') != std::string::npos) {
      return by.Error(R"("by" takes a list of label names, such as [pod, gpu], not {})",
                      Quote(name));
    }
    if (!IsPlainLabelName(name)) name = Quote(name);
  }
  if (!aggregate.present()) return absl::OkStatus();
  if (reading.is_histogram && reading.statistic.quantile) {
    return aggregate.Error(R"(the buckets of a histogram are always added; remove "aggregate")");
  }
  ASSIGN_OR_RETURN(
      reading.statistic.aggregate,
      ReadChoice<std::string_view>(
          aggregate,
          {{"avg", "avg"}, {"min", "min"}, {"max", "max"}, {"sum", "sum"}, {"count", "count"}}));
  return absl::OkStatus();
}

std::string ToPromql(const Reading& reading, Millis offset) {
  std::string range = fmt::format("{}[{}]", reading.selector, FormatDuration(reading.period));
  if (offset != 0) range += " offset " + FormatDuration(offset);
  const Statistic& statistic = reading.statistic;
  const std::string first = statistic.quantile ? FormatDouble(*statistic.quantile) + ", " : "";
  if (statistic.quantile && reading.is_histogram) {
    if (!reading.by) return fmt::format("histogram_quantile({}rate({}))", first, range);
    std::vector<std::string> names = *reading.by;
    names.emplace_back("le");
    return fmt::format("histogram_quantile({}sum by ({}) (rate({})))", first, Join(names, ", "),
                       range);
  }
  std::string each = fmt::format("{}({}{})", statistic.function, first, range);
  if (!reading.by) return each;
  return fmt::format("{} by ({}) ({})", statistic.aggregate, Join(*reading.by, ", "), each);
}

}  // namespace

YamlNode Inherit(NodeChain chain, std::string_view key) {
  for (const YamlNode& node : chain) {
    if (YamlNode value = node[key]; value.present()) return value;
  }
  return chain.front()[key];
}

absl::StatusOr<ThresholdMeasure> ReadThresholdMeasure(NodeChain chain) {
  Reading reading;
  RETURN_IF_ERROR(ReadMetric(Inherit(chain, "metric"), reading));
  ASSIGN_OR_RETURN(reading.statistic, ReadStatistic(Inherit(chain, "statistic")));
  if (const YamlNode period = Inherit(chain, "period"); period.present()) {
    ASSIGN_OR_RETURN(reading.period, ReadPositiveDuration(period));
  }
  RETURN_IF_ERROR(ReadGrouping(chain, reading));

  ThresholdMeasure measure;
  measure.promql = ToPromql(reading, 0);
  measure.description = fmt::format("{} of {} over {}", reading.statistic.name, reading.selector,
                                    FormatDuration(reading.period));
  const YamlNode compare = Inherit(chain, "compare");
  if (!compare.present()) return measure;

  ASSIGN_OR_RETURN(const Baseline baseline,
                   ReadChoice<Baseline>(compare, {{"none", {}},
                                                  {"previous_period", {0, "the previous period"}},
                                                  {"yesterday", {kDay, "yesterday"}},
                                                  {"last_week", {7 * kDay, "last week"}}}));
  if (baseline.description.empty()) return measure;
  const std::string before =
      ToPromql(reading, baseline.offset != 0 ? baseline.offset : reading.period);
  // `!= 0` makes a zero baseline no data, and `abs` keeps a rise positive when it is negative.
  measure.promql = fmt::format("100 * ({} - {}) / abs({} != 0)", measure.promql, before, before);
  measure.description = fmt::format("change in per cent, against {}, of the {}",
                                    baseline.description, measure.description);
  measure.is_change = true;
  return measure;
}

}  // namespace tocsin::rules
