#include "query/syntax/signatures.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "base/status.h"
#include "base/strings.h"

namespace tocsin::query {
namespace {

constexpr Signature kSignatures[] = {
    {"abs", "v"},
    {"absent", "v"},
    {"absent_over_time", "m"},
    {"acos", "v"},
    {"acosh", "v"},
    {"asin", "v"},
    {"asinh", "v"},
    {"atan", "v"},
    {"atanh", "v"},
    {"avg_over_time", "m"},
    {"ceil", "v"},
    {"changes", "m"},
    {"clamp", "vss"},
    {"clamp_max", "vs"},
    {"clamp_min", "vs"},
    {"cos", "v"},
    {"cosh", "v"},
    {"count_over_time", "m"},
    {"day_of_month", "v?"},
    {"day_of_week", "v?"},
    {"day_of_year", "v?"},
    {"days_in_month", "v?"},
    {"deg", "v"},
    {"delta", "m"},
    {"deriv", "m"},
    {"exp", "v"},
    {"floor", "v"},
    {"histogram_avg", "v"},
    {"histogram_count", "v"},
    {"histogram_fraction", "ssv"},
    {"histogram_quantile", "sv"},
    {"histogram_stddev", "v"},
    {"histogram_stdvar", "v"},
    {"histogram_sum", "v"},
    {"hour", "v?"},
    {"idelta", "m"},
    {"increase", "m"},
    {"irate", "m"},
    {"label_join", "vttt*"},
    {"label_replace", "vtttt"},
    {"last_over_time", "m"},
    {"ln", "v"},
    {"log10", "v"},
    {"log2", "v"},
    {"max_over_time", "m"},
    {"min_over_time", "m"},
    {"minute", "v?"},
    {"month", "v?"},
    {"pi", "", ValueType::kScalar},
    {"predict_linear", "ms"},
    {"present_over_time", "m"},
    {"quantile_over_time", "sm"},
    {"rad", "v"},
    {"rate", "m"},
    {"resets", "m"},
    {"round", "vs?"},
    {"scalar", "v", ValueType::kScalar},
    {"sgn", "v"},
    {"sin", "v"},
    {"sinh", "v"},
    {"sort", "v"},
    {"sort_desc", "v"},
    {"sqrt", "v"},
    {"stddev_over_time", "m"},
    {"stdvar_over_time", "m"},
    {"sum_over_time", "m"},
    {"tan", "v"},
    {"tanh", "v"},
    {"time", "", ValueType::kScalar},
    {"timestamp", "v"},
    {"vector", "s"},
    {"year", "v?"},
};
static_assert(std::ranges::is_sorted(kSignatures, {}, &Signature::name));

constexpr std::string_view kExperimental[] = {"double_exponential_smoothing",
                                              "end",
                                              "first_over_time",
                                              "histogram_quantiles",
                                              "info",
                                              "limit_ratio",
                                              "limitk",
                                              "mad_over_time",
                                              "max_of",
                                              "min_of",
                                              "range",
                                              "sort_by_label",
                                              "sort_by_label_desc",
                                              "start",
                                              "start_timestamp",
                                              "step",
                                              "ts_of_first_over_time",
                                              "ts_of_last_over_time",
                                              "ts_of_max_over_time",
                                              "ts_of_min_over_time"};

constexpr int kAggregateOps = static_cast<int>(AggregateOp::kQuantile) + 1;

size_t CountParameters(std::string_view parameters) {
  return std::min(parameters.find_first_of("?*"), parameters.size());
}

}  // namespace

size_t Signature::min_arguments() const {
  const size_t count = CountParameters(parameters);
  return count < parameters.size() ? count - 1 : count;
}

size_t Signature::max_arguments() const {
  return parameters.ends_with('*') ? std::numeric_limits<size_t>::max()
                                   : CountParameters(parameters);
}

ValueType Signature::TypeOfArgument(size_t index) const {
  const char letter = parameters[std::min(index, CountParameters(parameters) - 1)];
  return static_cast<ValueType>(std::string_view("svmt").find(letter));
}

std::span<const Signature> Signatures() { return kSignatures; }

absl::StatusOr<const Signature*> FindSignature(std::string_view name) {
  const Signature* found = std::ranges::lower_bound(kSignatures, name, {}, &Signature::name);
  if (found != std::end(kSignatures) && found->name == name) return found;
  if (IsExperimental(name)) {
    return InvalidArgument(
        "function {} is not supported: Prometheus has it only behind a feature flag", Quote(name));
  }
  if (name == "holt_winters") {
    return InvalidArgument("function {} is not supported: Prometheus 3 removed it", Quote(name));
  }
  std::vector<std::string_view> known;
  for (const Signature& signature : kSignatures) known.push_back(signature.name);
  for (int op = 0; op < kAggregateOps; ++op) known.push_back(Name(static_cast<AggregateOp>(op)));
  const std::string_view shown = TruncateUtf8(name, 100);
  // Of equally near names, one that was merely cut short is the likeliest: "rat" is not "rad".
  std::ranges::stable_partition(known,
                                [&](std::string_view one) { return one.starts_with(shown); });
  const std::optional<std::string_view> nearest = Nearest(ToLower(shown), known);
  return InvalidArgument("unknown function with name {}{}", Quote(shown),
                         nearest ? fmt::format("; did you mean {}?", Quote(*nearest)) : "");
}

std::optional<AggregateOp> FindAggregateOp(std::string_view name) {
  for (int i = 0; i < kAggregateOps; ++i) {
    const auto op = static_cast<AggregateOp>(i);
    if (absl::EqualsIgnoreCase(ToAbsl(name), ToAbsl(Name(op)))) return op;
  }
  return std::nullopt;
}

bool IsExperimental(std::string_view name) {
  return std::ranges::find(kExperimental, name) != std::end(kExperimental);
}

}  // namespace tocsin::query
