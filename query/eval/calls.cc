// The Evaluator's functions: evaluates their arguments and hands them to an operator.
#include <algorithm>

#include "base/strings.h"
#include "query/eval/aggregate.h"
#include "query/eval/edges.h"
#include "query/eval/evaluator.h"
#include "query/eval/histogram_values.h"
#include "query/eval/histograms.h"
#include "query/eval/info.h"
#include "query/eval/label_functions.h"
#include "query/eval/label_order.h"
#include "query/eval/pointwise.h"
#include "query/eval/quantile_labels.h"
#include "query/eval/ranking.h"
#include "query/eval/window_functions.h"

namespace tocsin::query {
namespace {

bool MayBeCounter(std::string_view name) {
  return name.empty() || name.ends_with("_total") || name.ends_with("_sum") ||
         name.ends_with("_count") || name.ends_with("_bucket");
}

// Adds an info for each metric in `rates` that has floats and is not named like a counter.
void NoteDoubtfulCounters(Context& context, Vector& rates, Position position) {
  if (rates.size() == 0) return;
  if (rates.labels.one_name() && MayBeCounter(rates.labels[0].Get(kMetricNameLabel))) return;
  rates.rows = MakeRows([&context, position, input = rates.rows, labels = rates.labels,
                         last_noted = std::vector<std::string_view>(context.workers())](
                            size_t row, size_t worker, std::span<double> out) mutable {
    RETURN_IF_ERROR(input->Read(row, worker, out));
    const std::string_view name = labels[row].Get(kMetricNameLabel);
    const auto is_float = [](double value) { return IsPresent(value) && !IsHistogram(value); };
    if (name != last_noted[worker] && !MayBeCounter(name) && std::ranges::any_of(out, is_float)) {
      last_noted[worker] = name;
      context.Inform(
          "metric might not be a counter, name does not end in _total/_sum/_count/_bucket: " +
              Quote(name),
          position);
    }
    return absl::OkStatus();
  });
}

// All but the first.
std::vector<std::string_view> StringArguments(const Call& call) {
  std::vector<std::string_view> strings(call.arguments.size() - 1);
  for (size_t i = 0; i < strings.size(); ++i) strings[i] = EvaluateString(*call.arguments[i + 1]);
  return strings;
}

}  // namespace

Evaluator::CallHandler Evaluator::FindHandler(std::string_view function) {
  constexpr std::pair<std::string_view, CallHandler> kByPrefix[] = {
      {"absent", &Evaluator::CallAbsent},
      {"clamp", &Evaluator::CallClamp},
      {"histogram_quantiles", &Evaluator::CallQuantiles},
      {"histogram_", &Evaluator::CallHistogram},
      {"info", &Evaluator::CallInfo},
      {"label_", &Evaluator::CallLabel},
      {"round", &Evaluator::CallRound},
      {"sort", &Evaluator::CallSort},

      {"timestamp", &Evaluator::CallTimestamp},
      {"vector", &Evaluator::CallVector},
  };
  for (const auto& [prefix, handler] : kByPrefix) {
    if (function.starts_with(prefix)) return handler;
  }
  if (FindWindowFunction(function)) return &Evaluator::CallWindow;
  TOCSIN_CHECK(FindMathFunction(function) != nullptr);
  return &Evaluator::CallMath;
}

absl::StatusOr<Vector> Evaluator::CallAbsent(const Expr&, const Call& call, const Steps& steps) {
  const Expr& argument = *call.arguments[0];
  if (argument.type == ValueType::kVector) {
    ASSIGN_OR_RETURN(const Vector input, EvaluateVector(argument, steps));
    return Absence(context_, input, LabelsOfAbsent(argument));
  }
  ASSIGN_OR_RETURN(RangeVector range, EvaluateRange(argument, steps));
  if (range.edges != Edges::kPlain) return FindEdgeFunction(call.function, range.edges).status();
  const WindowFunction presence = *FindWindowFunction("present_over_time");
  return Absence(context_, ApplyWindowFunction(context_, steps, std::move(range), presence),
                 LabelsOfAbsent(argument));
}

absl::StatusOr<Vector> Evaluator::CallClamp(const Expr&, const Call& call, const Steps& steps) {
  ASSIGN_OR_RETURN(Vector input, EvaluateVector(*call.arguments[0], steps));
  Scalar low;
  Scalar high;
  if (call.function != "clamp_max") {
    ASSIGN_OR_RETURN(low, EvaluateScalar(*call.arguments[1], steps));
  }
  if (call.function != "clamp_min") {
    ASSIGN_OR_RETURN(high, EvaluateScalar(*call.arguments.back(), steps));
  }
  return Clamp(context_, std::move(input), std::move(low), std::move(high));
}

absl::StatusOr<Vector> Evaluator::CallHistogram(const Expr&, const Call& call, const Steps& steps) {
  const Expr& argument = *call.arguments.back();
  const auto restore = context_.WarnOfResetsInScope(call.function == "histogram_count" ||
                                                    call.function == "histogram_sum" ||
                                                    call.function == "histogram_avg");
  ASSIGN_OR_RETURN(Vector buckets, EvaluateVector(argument, steps));
  if (call.function == "histogram_quantile") {
    ASSIGN_OR_RETURN(Scalar q, EvaluateQuantile(*call.arguments[0], steps));
    return HistogramQuantile(context_, std::move(q), buckets, argument.position);
  }
  if (call.function == "histogram_fraction") {
    ASSIGN_OR_RETURN(Scalar low, EvaluateScalar(*call.arguments[0], steps));
    ASSIGN_OR_RETURN(Scalar high, EvaluateScalar(*call.arguments[1], steps));
    return HistogramFraction(context_, std::move(low), std::move(high), buckets, argument.position);
  }
  if (call.function == "histogram_count_above") {
    ASSIGN_OR_RETURN(Scalar limit, EvaluateScalar(*call.arguments[0], steps));
    return HistogramCountAbove(context_, std::move(limit), buckets, argument.position);
  }
  return ApplyHistogramStatistic(context_, call.function, std::move(buckets));
}

absl::StatusOr<Vector> Evaluator::CallInfo(const Expr&, const Call& call, const Steps& steps) {
  ASSIGN_OR_RETURN(Vector input, EvaluateVector(*call.arguments[0], steps));
  if (input.size() == 0) return input;
  const auto& selector = std::get<VectorSelector>(call.arguments[1]->node);
  InfoSeries series;
  ASSIGN_OR_RETURN(series.values, SelectLatest(selector, LatestValue(), steps));
  ASSIGN_OR_RETURN(series.times, SelectLatest(selector, LatestTime(), steps));
  return AddInfoLabels(context_, std::move(input), series, selector.matchers);
}

absl::StatusOr<Vector> Evaluator::CallLabel(const Expr& expr, const Call&, const Steps& steps) {
  std::vector<LabelCall> calls;
  const Expr* inner = &expr;
  while (const auto* call = inner->As<Call>()) {
    if (!call->function.starts_with("label_")) break;
    calls.push_back({call->function, StringArguments(*call)});
    inner = &SkipParens(*call->arguments[0]);
  }
  std::ranges::reverse(calls);
  ASSIGN_OR_RETURN(Vector input, EvaluateVector(*inner, steps));
  return ChangeLabels(context_, std::move(input), calls);
}

absl::StatusOr<Vector> Evaluator::CallMath(const Expr& expr, const Call& call, const Steps& steps) {
  // The date functions default to vector(time()).
  ASSIGN_OR_RETURN(Vector input, call.arguments.empty()
                                     ? CallVector(expr, call, steps)
                                     : EvaluateVector(*call.arguments[0], steps));
  return ApplyMath(context_, std::move(input), FindMathFunction(call.function));
}

absl::StatusOr<Vector> Evaluator::CallQuantiles(const Expr&, const Call& call, const Steps& steps) {
  const Expr& argument = *call.arguments[0];
  const auto restore = context_.WarnOfResetsInScope(false);
  ASSIGN_OR_RETURN(Vector buckets, EvaluateVector(argument, steps));
  std::vector<Scalar> quantiles;
  for (const ExprPtr& q : std::span(call.arguments).subspan(2)) {
    ASSIGN_OR_RETURN(quantiles.emplace_back(), EvaluateQuantile(*q, steps));
  }
  return HistogramQuantiles(context_, EvaluateString(*call.arguments[1]), quantiles,
                            std::move(buckets), argument.position);
}

absl::StatusOr<Vector> Evaluator::CallRound(const Expr&, const Call& call, const Steps& steps) {
  ASSIGN_OR_RETURN(Vector input, EvaluateVector(*call.arguments[0], steps));
  ASSIGN_OR_RETURN(Scalar nearest, call.arguments.size() == 1
                                       ? MakeScalar(context_, steps, 1)
                                       : EvaluateScalar(*call.arguments[1], steps));
  return Round(context_, std::move(input), std::move(nearest));
}

absl::StatusOr<Vector> Evaluator::CallSort(const Expr& expr, const Call& call, const Steps& steps) {
  ASSIGN_OR_RETURN(Vector input, EvaluateVector(*call.arguments[0], steps));
  const bool by_label = call.function.starts_with("sort_by_label");
  if (!by_label) input = DropHistograms(context_, std::move(input));
  if (steps.count > 1) {
    context_.Warn(
        "sort is ineffective for range queries since results are always ordered by labels",
        expr.position);
    return input;
  }
  const bool descending = call.function.ends_with("_desc");
  if (!by_label) return SortByValue(context_, descending, std::move(input));
  return SortByLabels(context_, StringArguments(call), descending, std::move(input));
}

absl::StatusOr<Vector> Evaluator::CallTimestamp(const Expr&, const Call& call, const Steps& steps) {
  // Only a selector's values have times of their own; all others are made at the step.
  if (const auto* selector = SkipParens(*call.arguments[0]).As<VectorSelector>()) {
    ASSIGN_OR_RETURN(Vector times, SelectLatest(*selector, LatestTime(), steps));
    return DropNames(context_, std::move(times));
  }
  ASSIGN_OR_RETURN(Vector input, EvaluateVector(*call.arguments[0], steps));
  return DropNames(context_,
                   Transform(context_, std::move(input), [steps](std::span<double> values) {
                     for (size_t step = 0; step < values.size(); ++step) {
                       if (IsPresent(values[step])) values[step] = ToSeconds(steps.at(step));
                     }
                   }));
}

absl::StatusOr<Vector> Evaluator::CallVector(const Expr&, const Call& call, const Steps& steps) {
  ASSIGN_OR_RETURN(Scalar values, call.arguments.empty()
                                      ? StepTimes(context_, steps)
                                      : EvaluateScalar(*call.arguments[0], steps));
  return SingleRow(context_, steps, {}, std::move(values));
}

absl::StatusOr<Vector> Evaluator::CallWindow(const Expr&, const Call& call, const Steps& steps) {
  const bool is_quantile = call.function == "quantile_over_time";
  const Expr& argument = *call.arguments[is_quantile ? 1 : 0];
  ASSIGN_OR_RETURN(RangeVector range, EvaluateRange(argument, steps));
  WindowFunction function = *FindWindowFunction(call.function);
  if (range.edges != Edges::kPlain) {
    ASSIGN_OR_RETURN(function, FindEdgeFunction(call.function, range.edges));
  }
  Scalar parameter;
  if (call.arguments.size() > 1) {
    ASSIGN_OR_RETURN(parameter, is_quantile ? EvaluateQuantile(*call.arguments[0], steps)
                                            : EvaluateScalar(*call.arguments[1], steps));
  }
  if (call.arguments.size() > 2) {
    ASSIGN_OR_RETURN(const Scalar second, EvaluateScalar(*call.arguments[2], steps));
    for (const double value : second->span()) RETURN_IF_ERROR(parameter->Append(value));
  }
  Vector output =
      ApplyWindowFunction(context_, steps, std::move(range), function, std::move(parameter));
  if (call.function == "first_over_time" || call.function == "last_over_time") return output;
  if (call.function == "rate" || call.function == "increase") {
    NoteDoubtfulCounters(context_, output, argument.position);
  }
  return DropNames(context_, std::move(output));
}

}  // namespace tocsin::query
