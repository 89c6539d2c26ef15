// PromQL text to syntax trees and back. All functions are thread-safe.
#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "query/ast.h"
#include "storage/matcher.h"

namespace tocsin::query {

struct ParseLimits {
  // The highest `max_depth` that takes effect: recursion this deep fits in a thread's stack.
  static constexpr int kDeepest = 1000;

  size_t max_length = 256 << 10;  // --query.max-length, in bytes
  int max_depth = 500;            // --query.max-depth; each operator of a chain is one level
};

// Checks the syntax and the types. Errors are InvalidArgument, and read like
// `1:18: parse error: unexpected end of input, expected ")"`.
absl::StatusOr<ExprPtr> ParseExpr(std::string_view text, const ParseLimits& limits = {});

// One selector such as `up{job="node"}`, without range, offset or @. As in a query, at least one
// matcher must fail on the empty string.
absl::StatusOr<std::vector<Matcher>> ParseSelector(std::string_view text,
                                                   const ParseLimits& limits = {});

// On one line, as Prometheus prints a rule. Parsing the text gives an equivalent tree.
std::string Format(const Expr& expr);

// The same, but split and indented where a part is over 100 characters: /api/v1/format_query.
std::string FormatPretty(const Expr& expr);

}  // namespace tocsin::query
