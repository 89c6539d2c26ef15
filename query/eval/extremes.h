// Range queries that give each step's lowest and highest sample. See Request::extremes.
#pragma once

#include <absl/status/statusor.h>

#include <optional>

#include "query/ast.h"
#include "query/eval/context.h"
#include "query/eval/evaluator.h"
#include "query/result.h"

namespace tocsin::query {

// `expr` is a scalar or a vector. A step covers the `length` up to its time, which `resolution`
// divides. Gives nothing if the result has a native histogram, since those have no order.
absl::StatusOr<std::optional<Result>> EvaluateExtremes(Context& context,
                                                       const Environment& environment,
                                                       const Expr& expr, const Steps& steps,
                                                       Millis length, Millis resolution);

}  // namespace tocsin::query
