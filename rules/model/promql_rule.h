// What a rule's PromQL says about how to check it.
#pragma once

#include <optional>

#include "query/ast.h"

namespace tocsin::rules {

// `measure op threshold`, with the number moved to the right.
struct TopComparison {
  query::ExprPtr measure;
  query::BinaryOp op = query::BinaryOp::kGreater;
  double threshold = 0;
};

// Nothing unless the top level of `expr` filters a vector by comparing it with a constant.
std::optional<TopComparison> SplitComparison(const query::ExprPtr& expr);

// `expr` without what missing data can add to its result: `absent`, `absent_over_time`, `unless`
// and `or vector(n)`. It is `expr` itself if there is no such part, and null if nothing else is.
query::ExprPtr WithoutAbsence(const query::ExprPtr& expr);

}  // namespace tocsin::rules
