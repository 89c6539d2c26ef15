#include "query/syntax/signatures.h"

#include <absl/strings/match.h>

#include <algorithm>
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
    {"double_exponential_smoothing", "mss"},
    {"end", "", ValueType::kScalar},
    {"exp", "v"},
    {"first_over_time", "m"},
    {"floor", "v"},
    {"histogram_avg", "v"},
    {"histogram_count", "v"},
    {"histogram_count_above", "sv"},
    {"histogram_fraction", "ssv"},
    {"histogram_is_gauge", "v"},
    {"histogram_quantile", "sv"},
    {"histogram_quantiles", "vtss*", ValueType::kVector, 12},
    {"histogram_stddev", "v"},
    {"histogram_stdvar", "v"},
    {"histogram_sum", "v"},
    {"hour", "v?"},
    {"idelta", "m"},
    {"increase", "m"},
    {"info", "vv?"},
    {"irate", "m"},
    {"label_join", "vttt*"},
    {"label_replace", "vtttt"},
    {"last_over_time", "m"},
    {"ln", "v"},
    {"log10", "v"},
    {"log2", "v"},
    {"mad_over_time", "m"},
    {"max_of", "ss", ValueType::kScalar},
    {"max_over_time", "m"},
    {"min_of", "ss", ValueType::kScalar},
    {"min_over_time", "m"},
    {"minute", "v?"},
    {"month", "v?"},
    {"pi", "", ValueType::kScalar},
    {"predict_linear", "ms"},
    {"present_over_time", "m"},
    {"quantile_over_time", "sm"},
    {"rad", "v"},
    {"range", "", ValueType::kScalar},
    {"rate", "m"},
    {"resets", "m"},
    {"round", "vs?"},
    {"scalar", "v", ValueType::kScalar},
    {"sgn", "v"},
    {"sin", "v"},
    {"sinh", "v"},
    {"sort", "v"},
    {"sort_by_label", "vt*"},
    {"sort_by_label_desc", "vt*"},
    {"sort_desc", "v"},
    {"sqrt", "v"},
    {"start", "", ValueType::kScalar},
    {"stddev_over_time", "m"},
    {"stdvar_over_time", "m"},
    {"step", "", ValueType::kScalar},
    {"sum_over_time", "m"},
    {"tan", "v"},
    {"tanh", "v"},
    {"time", "", ValueType::kScalar},
    {"timestamp", "v"},
    {"ts_of_first_over_time", "m"},
    {"ts_of_last_over_time", "m"},
    {"ts_of_max_over_time", "m"},
    {"ts_of_min_over_time", "m"},
    {"vector", "s"},
    {"year", "v?"},
};
static_assert(std::ranges::is_sorted(kSignatures, {}, &Signature::name));

constexpr int kAggregateOps = static_cast<int>(AggregateOp::kLimitRatio) + 1;

size_t CountParameters(std::string_view parameters) {
  return std::min(parameters.find_first_of("?*"), parameters.size());
}

}  // namespace

size_t Signature::min_arguments() const {
  const size_t count = CountParameters(parameters);
  return count < parameters.size() ? count - 1 : count;
}

size_t Signature::max_arguments() const {
  return parameters.ends_with('*') ? most_with_repeats : CountParameters(parameters);
}

ValueType Signature::TypeOfArgument(size_t index) const {
  const char letter = parameters[std::min(index, CountParameters(parameters) - 1)];
  return static_cast<ValueType>(std::string_view("svmt").find(letter));
}

std::span<const Signature> Signatures() { return kSignatures; }

absl::StatusOr<const Signature*> FindSignature(std::string_view name) {
  const Signature* found = std::ranges::lower_bound(kSignatures, name, {}, &Signature::name);
  if (found != std::end(kSignatures) && found->name == name) return found;
  if (name == "holt_winters") {
    return InvalidArgument(
        R"(Prometheus 3 renamed the function "holt_winters" to "double_exponential_smoothing")");
  }
  if (name == "start_timestamp") {
    return InvalidArgument(
        R"("start_timestamp" is not supported: a start is stored as a sample of zero)");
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

}  // namespace tocsin::query
