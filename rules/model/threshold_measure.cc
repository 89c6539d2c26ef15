#include "rules/model/threshold_measure.h"

#include <optional>
#include <utility>
#include <vector>

#include "base/numbers.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "query/parser.h"
#include "rules/model/fields.h"
#include "rules/model/threshold_promql.h"

namespace tocsin::rules {
namespace {

struct Baseline {
  Millis offset = 0;  // 0 stands for one period
  std::string_view description;
};

absl::StatusOr<Statistic> ReadStatistic(const YamlNode& node, std::string_view fallback) {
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
  ASSIGN_OR_RETURN(const std::string text, node.StringOr(fallback));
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

// A counter's own value only grows, so its past says nothing of what to expect.
std::string_view DefaultStatistic(NodeChain chain) {
  const std::string metric = Inherit(chain, "metric").StringOr("").value_or("");
  const bool is_counter =
      Trim(std::string_view(metric).substr(0, metric.find('{'))).ends_with("_total");
  return is_counter && Inherit(chain, "anomaly").present() ? "rate" : "avg";
}

// Which series of a classic histogram the statistic reads as such, if `metric` is one of them.
std::string_view ClassicSuffix(std::string_view metric, const Statistic& statistic) {
  const auto has = [&](std::string_view suffix) {
    return metric.size() > suffix.size() && metric.ends_with(suffix);
  };
  if (statistic.quantile) return has("_bucket") ? "_bucket" : "";
  if (statistic.name != "rate" && statistic.name != "increase") return "";
  if (has("_sum")) return "_sum";
  return has("_count") ? "_count" : "";
}

// `reading` must have its statistic.
absl::Status ReadMetric(const YamlNode& node, Reading& reading) {
  ASSIGN_OR_RETURN(const std::string text, ReadName(node));
  const absl::StatusOr<query::ExprPtr> expr = query::ParseExpr(text);
  if (!expr.ok()) return node.Locate(WithContext(expr.status(), "metric"));
  const auto* selector = (*expr)->As<query::VectorSelector>();
  if (selector == nullptr || !selector->shift.empty() || selector->edges != query::Edges::kPlain) {
    return node.Error(
        R"("metric" takes a name and any labels, such as temperature{{room="a"}}, not {}; )"
        R"(for other PromQL use "expr")",
        Quote(text));
  }
  reading.selector = query::Format(**expr);
  query::VectorSelector native = *selector;
  for (Matcher& matcher : native.matchers) {
    if (matcher.name() != kMetricNameLabel || matcher.op() != MatchOp::kEqual) continue;
    std::string metric(matcher.value());
    reading.classic_suffix = ClassicSuffix(metric, reading.statistic);
    if (reading.classic_suffix.empty()) break;
    metric.resize(metric.size() - reading.classic_suffix.size());
    // What is left may be a word of PromQL, as of `sum_count`, and then stays inside the braces.
    const absl::StatusOr<query::ExprPtr> alone = query::ParseExpr(metric);
    const auto* named = alone.ok() ? (*alone)->As<query::VectorSelector>() : nullptr;
    native.name = named != nullptr && named->name == metric ? metric : "";
    matcher = Matcher::Equal(kMetricNameLabel, metric);
    break;
  }
  reading.native_selector = query::Format({.node = std::move(native), .type = (*expr)->type});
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
  reading.has_own_aggregate = true;
  if (reading.classic_suffix == "_bucket") {
    return aggregate.Error(R"(the buckets of a histogram are always added; remove "aggregate")");
  }
  ASSIGN_OR_RETURN(
      reading.statistic.aggregate,
      ReadChoice<std::string_view>(
          aggregate,
          {{"avg", "avg"}, {"min", "min"}, {"max", "max"}, {"sum", "sum"}, {"count", "count"}}));
  return absl::OkStatus();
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
  ASSIGN_OR_RETURN(reading.statistic,
                   ReadStatistic(Inherit(chain, "statistic"), DefaultStatistic(chain)));
  RETURN_IF_ERROR(ReadMetric(Inherit(chain, "metric"), reading));
  if (const YamlNode period = Inherit(chain, "period"); period.present()) {
    ASSIGN_OR_RETURN(reading.period, ReadPositiveDuration(period));
  }
  RETURN_IF_ERROR(ReadGrouping(chain, reading));

  ThresholdMeasure measure;
  for (const MetricKind kind : kMetricKinds) measure.promql[kind] = ToPromql(reading, kind, 0);
  measure.period = reading.period;
  measure.probe = ProbePromql(reading);
  measure.other_metric = !reading.classic_suffix.empty();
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
  for (const MetricKind kind : kMetricKinds) {
    const std::string before =
        ToPromql(reading, kind, baseline.offset != 0 ? baseline.offset : reading.period);
    // `!= 0` makes a zero baseline no data, and `abs` keeps a rise positive when it is negative.
    measure.promql[kind] =
        fmt::format("100 * ({} - {}) / abs({} != 0)", measure.promql[kind], before, before);
  }
  measure.description = fmt::format("change in per cent, against {}, of the {}",
                                    baseline.description, measure.description);
  measure.is_change = true;
  return measure;
}

}  // namespace tocsin::rules
