// Recording rules, and alerting rules that have an `expr`.
#include <memory>
#include <optional>

#include "base/strings.h"
#include "query/parser.h"
#include "rules/model/rule_kinds.h"

namespace tocsin::rules {
namespace {

using query::BinaryOp;

BinaryOp Mirror(BinaryOp op) {
  if (op == BinaryOp::kGreater) return BinaryOp::kLess;
  if (op == BinaryOp::kLess) return BinaryOp::kGreater;
  if (op == BinaryOp::kGreaterEqual) return BinaryOp::kLessEqual;
  return op == BinaryOp::kLessEqual ? BinaryOp::kGreaterEqual : op;
}

// Whether this is the `or vector(0)` that stands in for missing series.
bool HasStandIn(const query::Binary& binary) {
  return binary.op == BinaryOp::kOr && query::Selectors(*binary.right).empty() &&
         !query::Selectors(*binary.left).empty();
}

bool ReliesOnAbsence(const query::Expr& expr) {
  if (const auto* call = expr.As<query::Call>()) {
    if (call->function == "absent" || call->function == "absent_over_time") return true;
  }
  if (const auto* binary = expr.As<query::Binary>()) {
    if (binary->op == BinaryOp::kUnless || HasStandIn(*binary) || !binary->fill.empty())
      return true;
  }
  bool relies = false;
  query::ForEachChild(expr, [&](const query::Expr& child) { relies |= ReliesOnAbsence(child); });
  return relies;
}

// If the top level of `expr` filters a vector by comparing it with a constant, puts that comparison
// in `condition` and returns the vector. Otherwise returns `expr`.
query::ExprPtr SplitComparison(const query::ExprPtr& expr, Condition& condition) {
  const auto* binary = query::SkipParens(*expr).As<query::Binary>();
  if (binary == nullptr || !query::IsComparison(binary->op) || binary->return_bool) return expr;
  const std::optional<double> right = query::ConstantValue(*binary->right);
  const std::optional<double> number = right ? right : query::ConstantValue(*binary->left);
  if (!number) return expr;
  condition.op = right ? binary->op : Mirror(binary->op);
  condition.threshold = *number;
  return right ? binary->left : binary->right;
}

// `expr` without what missing data can add to its result: `absent`, `absent_over_time`, `unless`,
// `fill` and `or vector(n)`. It is `expr` itself if there is no such part, and null if nothing else
// is.
query::ExprPtr WithoutAbsence(const query::ExprPtr& expr) {
  if (!ReliesOnAbsence(*expr)) return expr;
  auto copy = std::make_shared<query::Expr>(*expr);
  // Parentheses stay, since another node may get the query as text.
  if (auto* paren = std::get_if<query::Paren>(&copy->node)) {
    paren->inner = WithoutAbsence(paren->inner);
    return paren->inner == nullptr ? nullptr : copy;
  }
  const auto* binary = expr->As<query::Binary>();
  if (binary == nullptr || binary->op == BinaryOp::kUnless) return nullptr;
  query::Binary pruned = *binary;
  pruned.fill = {};
  pruned.left = WithoutAbsence(binary->left);
  pruned.right = HasStandIn(*binary) ? nullptr : WithoutAbsence(binary->right);
  if (pruned.left == nullptr || pruned.right == nullptr) {
    if (binary->op != BinaryOp::kOr) return nullptr;
    return pruned.left != nullptr ? pruned.left : pruned.right;
  }
  copy->node = std::move(pruned);
  return copy;
}

absl::StatusOr<query::ExprPtr> ReadExpr(const YamlNode& node, Rule& rule) {
  ASSIGN_OR_RETURN(const std::string text, ReadName(node));
  absl::StatusOr<query::ExprPtr> expr = query::ParseExpr(text);
  if (!expr.ok()) return node.Locate(WithContext(expr.status(), "expr of " + Quote(rule.name)));
  const query::ValueType type = (*expr)->type;
  if (type != query::ValueType::kVector && type != query::ValueType::kScalar) {
    return node.Error(R"("expr" gives a {}; a rule needs an instant vector or a scalar)",
                      query::Describe(type));
  }
  rule.query = query::Format(**expr);
  return expr;
}

}  // namespace

absl::Status CompileRecordingRule(Rule& rule) {
  const YamlNode& node = rule.source;
  rule.kind = RuleKind::kRecording;
  if (rule.name.find_first_of("{}") != std::string::npos) {
    return node["record"].Error(R"("record" takes a metric name, not {}; PromQL goes in "expr")",
                                Quote(rule.name));
  }
  ASSIGN_OR_RETURN(const query::ExprPtr expr, ReadExpr(node["expr"], rule));
  rule.measures.push_back({expr, expr, ""});
  ASSIGN_OR_RETURN(rule.unit, node["unit"].StringOr(""));
  ASSIGN_OR_RETURN(rule.help, node["help"].StringOr(""));
  return absl::OkStatus();
}

absl::Status CompilePromqlRule(Rule& rule, std::vector<std::string>& warnings) {
  const YamlNode& node = rule.source;
  if (node["anomaly"].present()) {
    return node["anomaly"].Error(
        R"("anomaly" needs "metric"; give this "expr" to a recording rule, and name its series)");
  }
  for (const std::string_view key : ThresholdKeys()) {
    if (!node[key].present()) continue;
    return node[key].Error(R"({} is for threshold rules, and this rule has "expr")", Quote(key));
  }
  ASSIGN_OR_RETURN(query::ExprPtr expr, ReadExpr(node["expr"], rule));
  Trigger& trigger = rule.triggers.emplace_back();
  ASSIGN_OR_RETURN(trigger.times, ReadTimes(node["times"]));
  Condition& condition = trigger.conditions.emplace_back();
  expr = SplitComparison(expr, condition);
  rule.measures.push_back({expr, WithoutAbsence(expr), ""});
  for (const std::string_view key : {"on_no_data", "forget_after", "recovery_threshold"}) {
    if (rule.compares() || !node[key].present()) continue;
    return node[key].Error(
        R"({} needs an "expr" that compares with a number at its top level, such as x > 90: )"
        "only then can healthy series be seen",
        Quote(key));
  }
  const YamlNode severity = node["labels"]["severity"];
  if (const std::string text = severity.String().value_or("");
      !ParseLevel(text) &&
      ParseLevel(NormalWord(text)).value_or(Level::kWarning) != Level::kWarning) {
    AddWarning(severity,
               fmt::format("the severity {} counts as warning; for that level write {}",
                           Quote(text), NormalWord(text)),
               warnings);
  }
  return ReadRecoveryThreshold(node["recovery_threshold"], false, condition);
}

}  // namespace tocsin::rules
