// Estimates from native histograms, and from classic ones: series of cumulative counts that differ
// in their `le` label.
#pragma once

#include <absl/status/statusor.h>

#include "query/ast.h"
#include "query/eval/vector.h"

namespace tocsin::query {

// `position` is that of the buckets' expression, for warnings.
absl::StatusOr<Vector> HistogramQuantile(Context& context, Scalar q, const Vector& buckets,
                                         Position position);

absl::StatusOr<Vector> HistogramFraction(Context& context, Scalar lower, Scalar upper,
                                         const Vector& buckets, Position position);

// The observations in the buckets that lie wholly above `limit`: all of them for -Inf.
absl::StatusOr<Vector> HistogramCountAbove(Context& context, Scalar limit, const Vector& buckets,
                                           Position position);

}  // namespace tocsin::query
