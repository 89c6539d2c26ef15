// Reads and checks one objective.
#include "rules/model/objective.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "base/yaml_fields.h"
#include "query/parser.h"

namespace tocsin::rules {
namespace {

absl::StatusOr<query::ExprPtr> ReadVectorQuery(const YamlNode& node) {
  ASSIGN_OR_RETURN(const std::string text, ReadName(node));
  const absl::StatusOr<query::ExprPtr> expr = query::ParseExpr(text);
  if (!expr.ok()) return node.Locate(WithContext(expr.status(), Quote(node.key())));
  if ((*expr)->type == query::ValueType::kVector) return query::SkipParens(*expr);
  return node.Error("{} gives a {}; it must give an instant vector", Quote(node.key()),
                    query::Describe((*expr)->type));
}

bool HasCounterSuffix(std::string_view metric) {
  return metric.ends_with("_total") || metric.ends_with("_count") || metric.ends_with("_bucket");
}

// Whether it can tell how fast anything grows.
bool LooksBack(const query::Expr& expr) {
  const auto* selector = expr.As<query::VectorSelector>();
  bool looks = expr.type == query::ValueType::kMatrix ||
               (selector != nullptr && selector->shift.offset != 0);
  query::ForEachChild(expr, [&](const query::Expr& child) { looks = looks || LooksBack(child); });
  return looks;
}

// Null unless the query is an aggregation that names the labels that it keeps.
const std::vector<std::string>* KeptLabels(const query::Expr& expr) {
  const auto* aggregation = expr.As<query::Aggregation>();
  if (aggregation == nullptr || aggregation->parameter != nullptr) return nullptr;
  return aggregation->grouping.only ? &aggregation->grouping.names : nullptr;
}

// Gives PromQL for events a second. A bare metric is a counter, unless it is named as recorded
// series are, with a colon.
absl::StatusOr<std::string> ReadEventRate(const YamlNode& node, const std::vector<std::string>& by,
                                          std::string_view period) {
  ASSIGN_OR_RETURN(const query::ExprPtr expr, ReadVectorQuery(node));
  if (const auto* bare = expr->As<query::VectorSelector>();
      bare != nullptr && bare->shift.empty() &&
      (HasCounterSuffix(bare->name) || bare->name.find(':') == std::string::npos)) {
    return fmt::format("rate({}[{}])", query::Format(*expr), period);
  }
  for (const query::VectorSelector* selector : query::Selectors(*expr)) {
    if (!HasCounterSuffix(selector->name) || LooksBack(*expr)) continue;
    return node.Error("{} must give events a second; write rate({}[5m]), or the counter alone",
                      Quote(node.key()), selector->name);
  }
  const std::vector<std::string>* kept = KeptLabels(*expr);
  for (const std::string& label : by) {
    if (kept == nullptr || std::ranges::count(*kept, label) != 0) continue;
    return node.Error("{} drops the label {}, by which the objective is kept", Quote(node.key()),
                      Quote(label));
  }
  return query::Format(*expr);
}

absl::Status ReadEventQueries(std::string_view period, Objective& objective) {
  const YamlNode& node = objective.source;
  objective.counts_good = node["good"].present();
  if (!node["total"].present() || objective.counts_good == node["bad"].present()) {
    return node.Error(
        R"(the objective {} needs "total" and one of "good" and "bad", or "histogram" and "limit")",
        Quote(objective.name));
  }
  if (node["limit"].present()) return node["limit"].Error(R"("limit" needs a "histogram")");
  ASSIGN_OR_RETURN(const query::ExprPtr total, ReadVectorQuery(node["total"]));
  if (const auto* kept = KeptLabels(*total); kept != nullptr && !node["by"].present()) {
    objective.by = *kept;
  }
  ASSIGN_OR_RETURN(objective.total, ReadEventRate(node["total"], objective.by, period));
  ASSIGN_OR_RETURN(objective.counted, ReadEventRate(node[objective.counts_good ? "good" : "bad"],
                                                    objective.by, period));
  return absl::OkStatus();
}

absl::Status ReadHistogramLimit(std::string_view period, Objective& objective) {
  const YamlNode& node = objective.source;
  for (const std::string_view key : {"total", "good", "bad"}) {
    if (node[key].present()) return node[key].Error(R"({} cannot go with "histogram")", Quote(key));
  }
  ASSIGN_OR_RETURN(const query::ExprPtr expr, ReadVectorQuery(node["histogram"]));
  const auto* selector = expr->As<query::VectorSelector>();
  if (selector == nullptr || selector->name.empty() || !selector->shift.empty() ||
      std::ranges::any_of(selector->matchers, [](const Matcher& m) { return m.name() == "le"; })) {
    return node["histogram"].Error(
        R"("histogram" takes a name and any labels but le, such as request_seconds{{job="shop"}})");
  }
  ASSIGN_OR_RETURN(const double limit, node["limit"].Double());
  if (!std::isfinite(limit)) return node["limit"].Error(R"("limit" must be a finite number)");

  constexpr std::string_view kSuffix = "_bucket";
  std::string_view name = selector->name;
  if (name.ends_with(kSuffix)) name.remove_suffix(kSuffix.size());
  const std::string labels = query::Format(*expr).substr(selector->name.size());
  // Where a sender gives both forms, the classic one counts.
  const auto above = [&](std::string_view bound) {
    return fmt::format(
        "histogram_count_above({0}, rate({1}_bucket{2}[{3}])) or "
        "histogram_count_above({0}, rate({1}{2}[{3}]))",
        bound, name, labels, period);
  };
  objective.total = above("-Inf");
  objective.counted = above(FormatDouble(limit));
  return absl::OkStatus();
}

absl::Status ReadTargetAndWindow(Objective& objective) {
  const YamlNode target = objective.source["target_percent"];
  ASSIGN_OR_RETURN(objective.target_percent, target.Double());
  if (std::isnan(objective.target_percent) || objective.target_percent <= 1 ||
      objective.target_percent >= 100) {
    return target.Error(R"("target_percent" is {}; it must lie between 1 and 100, such as 99.9)",
                        FormatDouble(objective.target_percent));
  }
  const YamlNode window = objective.source["window"];
  ASSIGN_OR_RETURN(objective.window, window.DurationOr(30 * kDay));
  if (objective.window < kDay || objective.window > 366 * kDay) {
    return window.Error(R"("window" is {}; it must be from 1d to 366d)",
                        FormatDuration(objective.window));
  }
  const YamlNode min_rate = objective.source["min_rate"];
  ASSIGN_OR_RETURN(objective.min_rate, min_rate.DoubleOr(0));
  if (std::isfinite(objective.min_rate) && objective.min_rate >= 0) return absl::OkStatus();
  return min_rate.Error(R"("min_rate" must be 0 or more events a second)");
}

}  // namespace

absl::StatusOr<Objective> ParseObjective(const YamlNode& node) {
  static const KeyList kKeys =
      WithKeys(kObjectiveAlertKeys, {"objective", "target_percent", "window", "total", "good",
                                     "bad", "histogram", "limit", "by", "period", "min_rate",
                                     "reporting", "fast_burn", "slow_burn", "disabled"});
  static const KeyList kBurnKeys = WithKeys(kObjectiveAlertKeys, {"alert", "disabled"});
  RETURN_IF_ERROR(node.CheckKeys(kKeys));
  RETURN_IF_ERROR(node["fast_burn"].CheckKeys(kBurnKeys));
  RETURN_IF_ERROR(node["slow_burn"].CheckKeys(kBurnKeys));

  Objective objective;
  objective.source = node;
  ASSIGN_OR_RETURN(objective.name, ReadName(node["objective"]));
  RETURN_IF_ERROR(ReadTargetAndWindow(objective));
  ASSIGN_OR_RETURN(objective.by, node["by"].Strings());
  Millis period = 5 * kMinute;
  if (node["period"].present()) {
    ASSIGN_OR_RETURN(period, ReadPositiveDuration(node["period"]));
  }
  RETURN_IF_ERROR(node["histogram"].present()
                      ? ReadHistogramLimit(FormatDuration(period), objective)
                      : ReadEventQueries(FormatDuration(period), objective));
  for (const std::string& label : objective.by) {
    if (label.empty() || label == kMetricNameLabel || label == kObjectiveLabel ||
        label == kObjectiveGroupLabel) {
      return node["by"].Error("an objective cannot be kept by the label {}", Quote(label));
    }
  }
  if (node["reporting"].present()) {
    ASSIGN_OR_RETURN(const query::ExprPtr reporting, ReadVectorQuery(node["reporting"]));
    objective.reporting = query::Format(*reporting);
  }
  return objective;
}

}  // namespace tocsin::rules
