// The binary operators between two vectors. `binary` must outlive the result.
#pragma once

#include <absl/status/statusor.h>

#include "query/ast.h"
#include "query/eval/vector.h"

namespace tocsin::query {

// Arithmetic and comparisons.
absl::StatusOr<Vector> JoinVectors(Context& context, const Binary& binary, Vector left,
                                   Vector right);

// and, or, unless.
absl::StatusOr<Vector> ApplySetOperator(Context& context, const Binary& binary, Vector left,
                                        Vector right);

}  // namespace tocsin::query
