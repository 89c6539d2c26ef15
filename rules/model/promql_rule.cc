#include "rules/model/promql_rule.h"

#include <memory>

namespace tocsin::rules {
namespace {

using query::BinaryOp;

BinaryOp Mirror(BinaryOp op) {
  switch (op) {
    case BinaryOp::kGreater:
      return BinaryOp::kLess;
    case BinaryOp::kLess:
      return BinaryOp::kGreater;
    case BinaryOp::kGreaterEqual:
      return BinaryOp::kLessEqual;
    case BinaryOp::kLessEqual:
      return BinaryOp::kGreaterEqual;
    default:
      return op;
  }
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
    if (binary->op == BinaryOp::kUnless || HasStandIn(*binary)) return true;
  }
  bool relies = false;
  query::ForEachChild(expr, [&](const query::Expr& child) { relies |= ReliesOnAbsence(child); });
  return relies;
}

}  // namespace

std::optional<TopComparison> SplitComparison(const query::ExprPtr& expr) {
  const auto* binary = query::SkipParens(*expr).As<query::Binary>();
  if (binary == nullptr || !query::IsComparison(binary->op) || binary->return_bool) {
    return std::nullopt;
  }
  if (const std::optional<double> number = query::ConstantValue(*binary->right)) {
    return TopComparison{binary->left, binary->op, *number};
  }
  if (const std::optional<double> number = query::ConstantValue(*binary->left)) {
    return TopComparison{binary->right, Mirror(binary->op), *number};
  }
  return std::nullopt;
}

query::ExprPtr WithoutAbsence(const query::ExprPtr& expr) {
  if (!ReliesOnAbsence(*expr)) return expr;
  const query::Expr& inner = query::SkipParens(*expr);
  const auto* binary = inner.As<query::Binary>();
  if (binary == nullptr || binary->op == BinaryOp::kUnless) return nullptr;
  query::Binary pruned = *binary;
  pruned.left = WithoutAbsence(binary->left);
  pruned.right = HasStandIn(*binary) ? nullptr : WithoutAbsence(binary->right);
  if (pruned.left == nullptr || pruned.right == nullptr) {
    if (binary->op != BinaryOp::kOr) return nullptr;
    return pruned.left != nullptr ? pruned.left : pruned.right;
  }
  auto copy = std::make_shared<query::Expr>(inner);
  copy->node = std::move(pruned);
  return copy;
}

}  // namespace tocsin::rules
