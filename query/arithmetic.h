// What PromQL's binary operators do to two numbers.
#pragma once

#include <cmath>

#include "query/ast.h"

namespace tocsin::query {

// A comparison gives 1 or 0. `op` must not be a trim or a set operator.
inline double Calculate(BinaryOp op, double left, double right) {
  switch (op) {
    case BinaryOp::kAdd:
      return left + right;
    case BinaryOp::kSub:
      return left - right;
    case BinaryOp::kMul:
      return left * right;
    case BinaryOp::kDiv:
      return left / right;
    case BinaryOp::kMod:
      return std::fmod(left, right);
    case BinaryOp::kPow:
      return std::pow(left, right);
    case BinaryOp::kAtan2:
      return std::atan2(left, right);
    default:
      return Compare(op, left, right) ? 1 : 0;
  }
}

}  // namespace tocsin::query
