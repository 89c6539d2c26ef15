// Reads the levels and conditions of a threshold rule.
#include <algorithm>
#include <cmath>
#include <functional>

#include "base/numbers.h"
#include "base/strings.h"
#include "query/parser.h"
#include "rules/model/rule_kinds.h"
#include "rules/model/threshold_measure.h"

namespace tocsin::rules {
namespace {

using query::BinaryOp;

constexpr int kMaxTimes = 100'000;
constexpr size_t kMaxConditions = 32;

KeyList ConditionKeys() {
  return WithKeys(kMeasureKeys, {"op", "threshold", "recovery_threshold"});
}

bool IsAbove(BinaryOp op) { return op == BinaryOp::kGreater || op == BinaryOp::kGreaterEqual; }
bool IsBelow(BinaryOp op) { return op == BinaryOp::kLess || op == BinaryOp::kLessEqual; }

absl::StatusOr<BinaryOp> ReadOperator(const YamlNode& node) {
  static constexpr Choice<BinaryOp> kOperators[] = {
      {"> gt above", BinaryOp::kGreater}, {">= => ≥ ge gte", BinaryOp::kGreaterEqual},
      {"< lt below", BinaryOp::kLess},    {"<= =< ≤ le lte", BinaryOp::kLessEqual},
      {"== = eq", BinaryOp::kEqual},      {"!= <> ≠ ne neq", BinaryOp::kNotEqual},
  };
  ASSIGN_OR_RETURN(const std::string text, node.StringOr(""));
  const std::string word = NormalWord(text);
  for (const auto& [spellings, op] : kOperators) {
    if (std::ranges::count(Split(spellings, ' '), word) != 0) return op;
  }
  // To YAML, a bare > starts a block of text and a bare != is a tag: both read as nothing.
  return node.Error(R"("op" is {}; it must be one of ">", ">=", "<", "<=", "==", "!=", in quotes)",
                    word.empty() ? "missing" : Quote(text));
}

absl::StatusOr<double> ReadThreshold(const YamlNode& node, bool in_per_cent) {
  if (in_per_cent && node.is_scalar()) {
    const std::string text = *node.String();
    const std::optional<double> number = ParseDouble(Trim(text.substr(0, text.size() - 1)));
    if (text.ends_with('%') && number && !std::isnan(*number)) return *number;
  }
  ASSIGN_OR_RETURN(const double number, node.Double());
  if (std::isnan(number)) return node.Error("{} must be a number, not NaN", Quote(node.key()));
  return number;
}

absl::StatusOr<Level> ReadLevelName(const YamlNode& place, std::string_view text) {
  const std::string word = NormalWord(text);
  if (word == "warn") return Level::kWarning;
  if (const std::optional<Level> level = ParseLevel(word)) return *level;
  constexpr std::string_view kNames[] = {"critical", "warning", "info"};
  if (const std::optional<std::string_view> nearest = Nearest(word, kNames)) {
    return place.Error("{} is not a level; did you mean {}?", Quote(text), Quote(*nearest));
  }
  return place.Error("{} is not a level; the levels are critical, warning and info", Quote(text));
}

absl::Status ReadAnomalySettings(const YamlNode& node, Anomaly& anomaly, Trigger& trigger) {
  if (!node.is_map()) {
    return node.Error(
        R"("anomaly" takes {{}} for the defaults, or keys such as {{direction: above, )"
        "sensitivity: low}}");
  }
  RETURN_IF_ERROR(node.CheckKeys({"direction", "sensitivity"}));
  if (const YamlNode sensitivity = node["sensitivity"]; sensitivity.present()) {
    ASSIGN_OR_RETURN(anomaly.margin,
                     ReadChoice<double>(sensitivity, {{"low", 2}, {"medium", 1}, {"high", 0.6}}));
  }
  std::optional<BinaryOp> only;
  if (const YamlNode direction = node["direction"]; direction.present()) {
    ASSIGN_OR_RETURN(only,
                     ReadChoice<std::optional<BinaryOp>>(direction, {{"both", std::nullopt},
                                                                     {"above", BinaryOp::kGreater},
                                                                     {"below", BinaryOp::kLess}}));
  }
  if (only != BinaryOp::kLess) {
    trigger.conditions.push_back({.op = BinaryOp::kGreater, .threshold_column = kUpperColumn});
  }
  if (only != BinaryOp::kGreater) {
    trigger.conditions.push_back({.op = BinaryOp::kLess, .threshold_column = kLowerColumn});
  }
  return absl::OkStatus();
}

class ThresholdCompiler {
 public:
  ThresholdCompiler(Rule& rule, std::vector<std::string>& warnings)
      : rule_(rule), node_(rule.source), warnings_(warnings) {}

  absl::Status Compile() {
    std::optional<std::string> severity;
    const auto label = std::ranges::find(rule_.labels, kSeverityLabel, &TemplatedLabel::name);
    if (label != rule_.labels.end()) {
      severity = label->value.text();
      rule_.labels.erase(label);
    }
    ASSIGN_OR_RETURN(const std::vector<YamlNode> keys, node_.Entries());
    // `anomaly:` alone has no value, but should get the error of an anomaly rule.
    const bool is_anomaly = std::ranges::count(keys, "anomaly", &YamlNode::key) != 0;
    if (node_["levels"].present() && !is_anomaly) {
      RETURN_IF_ERROR(ReadLevels());
    } else {
      ASSIGN_OR_RETURN(const Level level,
                       ReadLevelName(node_["labels"]["severity"], severity.value_or("warning")));
      RETURN_IF_ERROR(is_anomaly ? ReadAnomaly(level) : ReadTrigger(node_, level));
    }
    std::ranges::sort(rule_.triggers, std::greater(), &Trigger::level);
    rule_.query = Query(MetricKind::kFloats);
    for (const MetricKind kind : {MetricKind::kHistograms, MetricKind::kGaugeHistograms}) {
      rule_.native_queries[kind] = Query(kind);
    }
    return absl::OkStatus();
  }

 private:
  absl::Status ReadLevels() {
    for (const std::string_view key : {"threshold", "recovery_threshold", "all", "any"}) {
      if (!node_[key].present()) continue;
      return node_[key].Error(R"({} belongs inside a level, as the rule has "levels")", Quote(key));
    }
    if (const YamlNode severity = node_["labels"]["severity"]; severity.present()) {
      AddWarning(severity, R"(the label "severity" is ignored: it is set by "levels")", warnings_);
    }
    ASSIGN_OR_RETURN(const std::vector<YamlNode> levels, node_["levels"].Entries());
    if (levels.empty()) return node_["levels"].Error("a rule needs at least one level");
    const KeyList keys = WithKeys(ConditionKeys(), {"times", "all", "any"});
    for (const YamlNode& node : levels) {
      ASSIGN_OR_RETURN(const Level level, ReadLevelName(node, node.key()));
      if (std::ranges::count(rule_.triggers, level, &Trigger::level) != 0) {
        return node.Error("the level {} appears twice", Name(level));
      }
      RETURN_IF_ERROR(node.CheckKeys(keys));
      RETURN_IF_ERROR(ReadTrigger(node, level));
    }
    return absl::OkStatus();
  }

  absl::Status ReadTrigger(const YamlNode& node, Level level) {
    Trigger trigger;
    trigger.level = level;
    trigger.any = node["any"].present();
    ASSIGN_OR_RETURN(trigger.times, ReadTimes(Inherit(std::vector{node, node_}, "times")));
    ASSIGN_OR_RETURN(const std::vector<YamlNode> conditions, ConditionNodes(node));
    for (const YamlNode& condition : conditions) {
      ASSIGN_OR_RETURN(trigger.conditions.emplace_back(),
                       ReadCondition(std::vector{condition, node, node_}));
    }
    rule_.triggers.push_back(std::move(trigger));
    return absl::OkStatus();
  }

  absl::Status ReadAnomaly(Level level) {
    for (const std::string_view key :
         {"levels", "op", "threshold", "recovery_threshold", "all", "any"}) {
      if (!node_[key].present()) continue;
      return node_[key].Error(R"({} cannot stand beside "anomaly", which finds its own thresholds)",
                              Quote(key));
    }
    ASSIGN_OR_RETURN(ThresholdMeasure measure, ReadThresholdMeasure(std::vector{node_}));
    Anomaly& anomaly = rule_.anomaly.emplace(Anomaly{.period = measure.period});
    RETURN_IF_ERROR(node_.Locate(AddMeasure(std::move(measure))));
    Trigger& trigger = rule_.triggers.emplace_back(Trigger{.level = level, .any = true});
    ASSIGN_OR_RETURN(trigger.times, ReadTimes(node_["times"]));
    return ReadAnomalySettings(node_["anomaly"], anomaly, trigger);
  }

  // The items of a level's `all` or `any`, or else the level itself.
  static absl::StatusOr<std::vector<YamlNode>> ConditionNodes(const YamlNode& level) {
    const YamlNode list = level["any"].present() ? level["any"] : level["all"];
    if (!list.present()) return std::vector{level};
    for (const std::string_view key : {"all", "threshold", "recovery_threshold"}) {
      if (key == list.key() || !level[key].present()) continue;
      return level[key].Error("{} cannot stand beside {}", Quote(key), Quote(list.key()));
    }
    ASSIGN_OR_RETURN(std::vector<YamlNode> items, list.Items());
    if (items.empty() || items.size() > kMaxConditions) {
      return list.Error("{} takes 1 to {} conditions", Quote(list.key()), kMaxConditions);
    }
    for (const YamlNode& item : items) RETURN_IF_ERROR(item.CheckKeys(ConditionKeys()));
    return items;
  }

  absl::StatusOr<Condition> ReadCondition(NodeChain chain) {
    const YamlNode& node = chain.front();
    ASSIGN_OR_RETURN(ThresholdMeasure measure, ReadThresholdMeasure(chain));
    Condition condition;
    ASSIGN_OR_RETURN(condition.op, ReadOperator(Inherit(chain, "op")));
    ASSIGN_OR_RETURN(condition.threshold, ReadThreshold(node["threshold"], measure.is_change));
    RETURN_IF_ERROR(
        ReadRecoveryThreshold(node["recovery_threshold"], measure.is_change, condition));
    if (measure.is_change && IsBelow(*condition.op) && condition.threshold > 0) {
      AddWarning(node["threshold"],
                 fmt::format("this also matches no change; for a fall of {0}% write -{0}",
                             FormatDouble(condition.threshold)),
                 warnings_);
    }
    condition.measure = std::ranges::find(promql_, measure.promql) - promql_.begin();
    if (condition.measure == promql_.size()) {
      RETURN_IF_ERROR(node.Locate(AddMeasure(std::move(measure))));
    }
    return condition;
  }

  absl::Status AddMeasure(ThresholdMeasure measure) {
    const auto parse = [](const std::string& text) -> absl::StatusOr<query::ExprPtr> {
      absl::StatusOr<query::ExprPtr> expr = query::ParseExpr(text);
      RETURN_IF_ERROR(WithContext(expr.status(), text));
      return expr;
    };
    NativeMeasure native = {.other_metric = measure.other_metric};
    for (const MetricKind kind : kMetricKinds) {
      ASSIGN_OR_RETURN(native.exprs[kind], parse(measure.promql[kind]));
    }
    ASSIGN_OR_RETURN(native.probe, parse(measure.probe));
    const query::ExprPtr expr = native.exprs[MetricKind::kFloats];
    rule_.measures.push_back({expr, expr, std::move(measure.description), std::move(native)});
    promql_.push_back(std::move(measure.promql));
    return absl::OkStatus();
  }

  std::string Query(MetricKind kind) const {
    if (rule_.anomaly) return promql_.front()[kind];
    std::vector<std::string> levels;
    for (const Trigger& trigger : rule_.triggers) {
      std::vector<std::string> parts;
      parts.reserve(trigger.conditions.size());
      for (const Condition& condition : trigger.conditions) {
        parts.push_back(fmt::format("{} {} {}", promql_[condition.measure][kind],
                                    query::Symbol(*condition.op),
                                    FormatDouble(condition.threshold)));
      }
      levels.push_back(Join(parts, trigger.any ? " or " : " and "));
    }
    return Join(levels, " or ");
  }

  Rule& rule_;
  const YamlNode& node_;
  std::vector<std::string>& warnings_;
  std::vector<PerMetricKind<std::string>> promql_;  // of each measure
};

}  // namespace

KeyList ThresholdKeys() {
  return WithKeys(kMeasureKeys, {"levels", "op", "threshold", "all", "any", "anomaly"});
}

absl::Status CompileThresholdRule(Rule& rule, std::vector<std::string>& warnings) {
  return ThresholdCompiler(rule, warnings).Compile();
}

absl::StatusOr<int> ReadTimes(const YamlNode& node) {
  ASSIGN_OR_RETURN(const int64_t times, node.IntOr(1));
  if (times < 1 || times > kMaxTimes) {
    return node.Error(R"("times" is {}; it must be from 1 to {})", times, kMaxTimes);
  }
  return static_cast<int>(times);
}

absl::Status ReadRecoveryThreshold(const YamlNode& node, bool in_per_cent, Condition& condition) {
  if (!node.present()) return absl::OkStatus();
  const BinaryOp op = *condition.op;
  if (!IsAbove(op) && !IsBelow(op)) {
    return node.Error(R"("recovery_threshold" has no meaning with {})", query::Symbol(op));
  }
  ASSIGN_OR_RETURN(const double recovery, ReadThreshold(node, in_per_cent));
  if (IsAbove(op) ? recovery > condition.threshold : recovery < condition.threshold) {
    return node.Error(R"("recovery_threshold" is {}; with {} {} it must be {} or {})",
                      FormatDouble(recovery), query::Symbol(op), FormatDouble(condition.threshold),
                      FormatDouble(condition.threshold), IsAbove(op) ? "less" : "more");
  }
  condition.recovery_threshold = recovery;
  return absl::OkStatus();
}

}  // namespace tocsin::rules
