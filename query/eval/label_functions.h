// The functions that make labels.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <string_view>

#include "query/ast.h"
#include "query/eval/vector.h"

namespace tocsin::query {

// `function` is for the error.
absl::Status CheckLabelName(std::string_view name, std::string_view function);

// `arguments` are the function's strings: destination, replacement, source and pattern.
absl::StatusOr<Vector> LabelReplace(Context& context, Vector input,
                                    std::span<const std::string_view> arguments);

// `arguments` are the function's strings: destination, separator and any sources.
absl::StatusOr<Vector> LabelJoin(Context& context, Vector input,
                                 std::span<const std::string_view> arguments);

// The labels that absent() and absent_over_time() give for this argument.
Labels LabelsOfAbsent(const Expr& argument);

}  // namespace tocsin::query
