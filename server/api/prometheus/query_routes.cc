// The routes of Prometheus's HTTP API that take PromQL.

#include <utility>

#include "base/status.h"
#include "query/parser.h"
#include "server/api/prometheus/prometheus_json.h"
#include "server/api/prometheus/prometheus_request.h"

namespace tocsin::server {
namespace {

absl::StatusOr<query::ExprPtr> QueryParameter(const ReadContext& context,
                                              const PrometheusRequest& request) {
  const absl::StatusOr<query::ExprPtr> expr =
      query::ParseExpr(request.params.Get("query"), context.engine.options().parse);
  return expr.ok() ? expr : BadParameter("query", expr.status());
}

absl::StatusOr<HttpResponse> AnswerQuery(const ReadContext& context,
                                         const PrometheusRequest& request,
                                         const query::Timing& timing) {
  ASSIGN_OR_RETURN(const size_t limit, request.Limit());
  ASSIGN_OR_RETURN(const Millis lookback, request.Duration("lookback_delta", 0));
  ASSIGN_OR_RETURN(const Millis extremes, request.Duration("extremes", 0));
  ASSIGN_OR_RETURN(const query::ExprPtr expr, QueryParameter(context, request));
  const std::string_view stats = request.params.Get("stats");
  ASSIGN_OR_RETURN(
      query::Result result,
      context.engine.Query(context.source, *expr,
                           {.workspace = request.call.workspace,
                            .timing = timing,
                            .read = ReadOptionsOf(request.call),
                            .lookback = lookback > 0 ? std::optional(lookback) : std::nullopt,
                            .with_stats = !stats.empty(),
                            .extremes = extremes != 0 ? std::optional(extremes) : std::nullopt}));
  if (limit > 0 && result.series.size() > limit) {
    result.series.resize(limit);
    result.warnings.emplace_back(kTruncationWarning);
  }
  // Extremes do not lie on the steps.
  const query::Timing layout = extremes != 0 ? query::Timing{timing.start, timing.end} : timing;
  return PrometheusResult(std::move(result), layout, /*stats_per_step=*/stats == "all");
}

}  // namespace

absl::StatusOr<HttpResponse> ServeInstantQuery(const ReadContext& context,
                                               const PrometheusRequest& request) {
  ASSIGN_OR_RETURN(const Millis time, request.Time("time", context.clock.Now()));
  return AnswerQuery(context, request, query::Timing::Instant(time));
}

absl::StatusOr<HttpResponse> ServeRangeQuery(const ReadContext& context,
                                             const PrometheusRequest& request) {
  constexpr int64_t kMaxPrometheusSteps = 11'000;
  ASSIGN_OR_RETURN(const Millis start, request.Time("start"));
  ASSIGN_OR_RETURN(const Millis end, request.Time("end"));
  if (end < start) {
    return BadParameter("end", InvalidArgument("end timestamp must not be before start time"));
  }
  ASSIGN_OR_RETURN(const Millis step, request.Duration("step"));
  if (step <= 0) {
    return BadParameter("step", InvalidArgument("zero or negative query resolution step widths are "
                                                "not accepted; the least is 1ms"));
  }
  if ((end - start) / step > kMaxPrometheusSteps) {
    return InvalidArgument(
        "exceeded maximum resolution of 11,000 points per timeseries; use a longer step, or "
        "/tocsin.v1.QueryService/QueryRange, whose limit is --query.max-steps");
  }
  return AnswerQuery(context, request, query::Timing::Range(start, end, step));
}

absl::StatusOr<HttpResponse> ServeFormatQuery(const ReadContext& context,
                                              const PrometheusRequest& request) {
  ASSIGN_OR_RETURN(const query::ExprPtr expr, QueryParameter(context, request));
  return PrometheusSuccess([expr](JsonWriter& json, BodyBuffer& /*body*/) {
    json.String(query::FormatPretty(*expr));
    return absl::OkStatus();
  });
}

}  // namespace tocsin::server
