// Turns the value of a whole query into a Result.
#pragma once

#include <absl/status/statusor.h>

#include "query/eval/vector.h"
#include "query/eval/windows.h"
#include "query/result.h"

namespace tocsin::query {

// Rows without values are left out.
absl::StatusOr<Result> ResultOfVector(Context& context, ValueType type, Vector vector);

// For a range vector with one step.
absl::StatusOr<Result> ResultOfRange(Context& context, const RangeVector& range);

}  // namespace tocsin::query
