// PromQL's type rules.
#pragma once

#include <absl/status/statusor.h>

#include "query/ast.h"

namespace tocsin::query {

// The type of `expr`'s node, given the types of its children; or the parse error that says why the
// node makes no sense.
absl::StatusOr<ValueType> InferType(const Expr& expr);

}  // namespace tocsin::query
