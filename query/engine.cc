#include "query/engine.h"

#include <algorithm>
#include <utility>

#include "base/log_format.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "base/wakeup.h"
#include "query/admission.h"
#include "query/durations.h"
#include "query/eval/edges.h"
#include "query/eval/evaluator.h"
#include "query/eval/extremes.h"
#include "query/eval/output.h"
#include "query/eval/partial.h"
#include "query/eval/profiler.h"
#include "query/parser.h"
#include "query/push_down.h"

namespace tocsin::query {
namespace {

// Far beyond any data, and far enough from the ends of Millis that no sum of times overflows.
constexpr Millis kFarthestTime = Millis{1} << 60;

absl::StatusOr<Steps> CheckTiming(const Timing& timing, ValueType type, int64_t max_steps) {
  for (const Millis time : {timing.start, timing.end}) {
    if (time < -kFarthestTime || time > kFarthestTime) {
      return InvalidArgument("the time {} is too far from 1970", ToSeconds(time));
    }
  }
  if (!timing.step) return Steps{.start = timing.start};
  if (type != ValueType::kScalar && type != ValueType::kVector) {
    return InvalidArgument(
        R"(invalid expression type "{}" for range query, must be scalar or instant vector)",
        Describe(type));
  }
  if (*timing.step <= 0) {
    return InvalidArgument("the step is {}; it must be at least 1ms", FormatDuration(*timing.step));
  }
  if (timing.end < timing.start) return InvalidArgument("the end must not be before the start");
  return MakeSteps(timing.start, timing.end, *timing.step, max_steps, "query");
}

absl::Status CheckExtremes(const Request& request, const Steps& steps, int64_t max_steps) {
  const Millis step = request.timing.step.value_or(0);
  const Millis resolution = request.extremes.value_or(0);
  if (request.with_stats) return InvalidArgument("extremes and stats cannot be asked for together");
  if (resolution <= 0 || step == 0 || step > kFarthestTime || step % resolution != 0) {
    return InvalidArgument("extremes is {}; it must divide the step of a range query",
                           FormatDuration(resolution));
  }
  return MakeSteps(steps.start - step + resolution, steps.last(), resolution, max_steps,
                   "search for extremes")
      .status();
}

// A setting of the request, unless it is missing or not positive.
Millis DurationOr(std::optional<Millis> requested, Millis otherwise) {
  return std::clamp<Millis>(requested > 0 ? *requested : otherwise, 1, kFarthestTime);
}

Environment EnvironmentOf(const SeriesSource& source, const Request& request,
                          const EngineOptions& options) {
  return {.source = source,
          .workspace = request.workspace,
          .start = request.timing.start,
          .end = request.timing.end,
          .lookback = DurationOr(request.lookback, options.lookback),
          .subquery_step = DurationOr(request.subquery_step, options.subquery_step),
          .max_steps = request.max_steps.value_or(options.max_steps),
          .priority = request.read.priority};
}

void LogSlowQuery(const Expr& expr, const Request& request, Millis took,
                  const absl::StatusOr<Result>& result) {
  constexpr size_t kShownBytes = 4096;
  LogWithFields(LogLevel::kWarning, "slow query",
                {{"seconds", ToSeconds(took)},
                 {"workspace", request.workspace},
                 {"rule_group", request.origin},
                 {"query", TruncateUtf8(Format(expr), kShownBytes)},
                 {"start", ToSeconds(request.timing.start)},
                 {"end", ToSeconds(request.timing.end)},
                 {"step", ToSeconds(request.timing.step.value_or(0))},
                 {"series", result.ok() ? static_cast<double>(result->series.size()) : 0},
                 {"error", Message(result.status())}});
}

absl::StatusOr<Result> EvaluateQuery(Context& context, const Environment& environment,
                                     const Expr& expr, const Steps& steps, const Request& request) {
  const std::optional<Millis> step = request.timing.step;
  if (step && request.extremes) {
    ASSIGN_OR_RETURN(std::optional<Result> extremes,
                     EvaluateExtremes(context, environment, expr, steps, *step, *request.extremes));
    if (extremes) return *std::move(extremes);
  }
  Evaluator evaluator(context, environment);
  if (expr.type == ValueType::kString) {
    return Result{.type = ValueType::kString, .text = std::string(EvaluateString(expr))};
  }
  if (expr.type == ValueType::kMatrix) {
    ASSIGN_OR_RETURN(RangeVector range, evaluator.EvaluateRange(expr, steps));
    return ResultOfRange(context, WithEdgeSamples(context, std::move(range)));
  }
  Vector vector;
  if (expr.type == ValueType::kScalar) {
    ASSIGN_OR_RETURN(Scalar scalar, evaluator.EvaluateScalar(expr, steps));
    ASSIGN_OR_RETURN(vector, SingleRow(context, steps, {}, std::move(scalar)));
  } else {
    ASSIGN_OR_RETURN(vector, evaluator.EvaluateVector(expr, steps));
  }
  return ResultOfVector(context, step ? ValueType::kMatrix : expr.type, std::move(vector));
}

}  // namespace

Engine::Engine(const EngineOptions& options, ThreadPool* pool)
    : admission_(std::make_unique<Admission>(options)), pool_(pool) {}

Engine::~Engine() = default;

absl::StatusOr<Result> Engine::Query(const SeriesSource& source, const Expr& expr,
                                     const Request& request) const {
  const Millis began = SteadyNow();
  absl::StatusOr<Result> result = Run(source, expr, request);
  const Millis took = SteadyNow() - began;
  if (options().slow_threshold > 0 && took >= options().slow_threshold) {
    ++slow_;
    LogSlowQuery(expr, request, took, result);
  }
  return result;
}

absl::StatusOr<PartialAggregate> Engine::AggregatePart(const SeriesSource& part,
                                                       const PartRequest& request) const {
  ASSIGN_OR_RETURN(const ExprPtr expr, ParseExpr(request.text, options().parse));
  const auto* aggregation = expr->As<Aggregation>();
  if (aggregation == nullptr || !CanAggregateInParts(*aggregation) || CallsQueryTimes(*expr) ||
      request.step_count == 0) {
    return Unimplemented("this node cannot evaluate that expression in parts");
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<Ticket> ticket,
                   admission_->Admit(request.request.read, request.request.workspace));
  Context context(*ticket, pool_);
  Evaluator evaluator(context, EnvironmentOf(part, request.request, options()));
  const Steps steps = {request.first_step, request.interval, request.step_count};
  ASSIGN_OR_RETURN(Vector input, evaluator.EvaluateVector(*aggregation->inner, steps));
  ASSIGN_OR_RETURN(auto groups, AggregatePartly(context, *aggregation, std::move(input)));
  Result notes;
  context.CopyNotesTo(notes);
  return PartialAggregate{std::move(groups), std::move(notes.warnings), std::move(notes.infos),
                          notes.read_histograms};
}

absl::StatusOr<Result> Engine::Run(const SeriesSource& source, const Expr& expr,
                                   const Request& request) const {
  const Timing& timing = request.timing;
  const std::unique_ptr<SeriesSource> own =
      source.push_down() != nullptr ? source.push_down()->SourceFor(request) : nullptr;
  Environment environment = EnvironmentOf(own != nullptr ? *own : source, request, options());
  if (!request.with_stats) environment.push_down = environment.source.push_down();
  if (environment.push_down != nullptr && !request.origin.empty()) {
    if (auto result = environment.push_down->Delegate(expr, request)) return *std::move(result);
  }
  ASSIGN_OR_RETURN(const Steps steps, CheckTiming(timing, expr.type, environment.max_steps));
  if (request.extremes) RETURN_IF_ERROR(CheckExtremes(request, steps, environment.max_steps));
  ExprPtr bound;
  if (CallsQueryTimes(expr)) {
    ASSIGN_OR_RETURN(bound,
                     BindQueryTimes(expr, {timing.start, timing.end, timing.step.value_or(0)}));
  }
  const auto profiler = request.with_stats ? std::make_unique<Profiler>(steps) : nullptr;
  const ListedQuery listed = {expr, request};
  ASSIGN_OR_RETURN(const std::unique_ptr<Ticket> ticket,
                   admission_->Admit(request.read, request.workspace, &listed));
  if (profiler != nullptr) profiler->Begin(Profiler::Stage::kInner);
  Context context(*ticket, pool_, profiler.get());
  absl::StatusOr<Result> result =
      EvaluateQuery(context, environment, bound ? *bound : expr, steps, request);
  if (!result.ok()) return ticket->NoteFailure(result.status());
  context.CopyNotesTo(*result);
  if (profiler != nullptr) {
    result->stats = std::make_shared<QueryStats>(profiler->Finish(*result));
  }
  return result;
}

absl::StatusOr<Result> Engine::Query(const SeriesSource& source, std::string_view text,
                                     const Request& request) const {
  ASSIGN_OR_RETURN(const ExprPtr expr, ParseExpr(text, options().parse));
  return Query(source, *expr, request);
}

absl::StatusOr<std::unique_ptr<Ticket>> Engine::Admit(const ReadOptions& options) const {
  return admission_->Admit(options);
}

const EngineOptions& Engine::options() const { return admission_->options(); }

Activity& Engine::activity() const { return admission_->activity(); }

EngineStats Engine::stats() const {
  return {admission_->running(), admission_->waiting(), admission_->memory_bytes(), slow_};
}

}  // namespace tocsin::query
