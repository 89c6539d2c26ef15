#include "rules/insight/bands.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "base/unicode.h"
#include "rules/check/baseline.h"
#include "rules/replay/forwarding_source.h"
#include "rules/replay/replay_limits.h"

namespace tocsin::rules {
namespace {

// Leaves out most of the stored series from which a few series of a threshold rule are not made.
// Their labels are all labels of the stored series, so they can be matched there.
class NarrowedSource final : public ForwardingSource {
 public:
  NarrowedSource(const SeriesSource& stored, std::span<const Labels> wanted)
      : ForwardingSource(stored) {
    constexpr size_t kMostNamed = 100;
    if (wanted.empty() || wanted.size() > kMostNamed) return;
    for (const Label label : wanted.front()) {
      // A rule with a scope sets the one and renames the other.
      if (label.name == kMetricNameLabel || label.name.ends_with(kWorkspaceLabel)) continue;
      std::set<std::string> values;
      for (const Labels& series : wanted) {
        values.insert(RE2::QuoteMeta(std::string(series.Get(label.name))));
      }
      absl::StatusOr<Matcher> matcher =
          values.size() == 1
              ? Matcher::Equal(label.name, label.value)
              : Matcher::Create(std::string(label.name), MatchOp::kRegex, Join(values, "|"));
      if (matcher.ok()) matchers_.push_back(*std::move(matcher));
    }
  }

  absl::StatusOr<std::unique_ptr<SeriesSet>> Select(const Selection& selection,
                                                    ReadBudget& budget) const override {
    Selection narrowed = selection;
    narrowed.matchers.insert(narrowed.matchers.end(), matchers_.begin(), matchers_.end());
    return inner().Select(narrowed, budget);
  }

 private:
  std::vector<Matcher> matchers_;
};

// The baseline of a few series, at one check after another.
class PastBands {
 public:
  PastBands(const AlertingEnvironment& environment, std::span<const Labels> wanted,
            const ReplayLimits& limits)
      : source_(environment.source, wanted),
        querier_(environment.engine, source_, environment.workspaces),
        limits_(limits) {}

  absl::Status MoveTo(const Rule& rule, query::Request check, Millis interval) {
    for (bool done = false; !done;) {
      RETURN_IF_ERROR(limits_.Check());
      check.read = limits_.Read();
      ASSIGN_OR_RETURN(done,
                       baseline_.CatchUp(rule, check, interval, querier_, [] { return true; }));
    }
    return absl::OkStatus();
  }

  RuleQuerier& querier() { return querier_; }
  Baseline& baseline() { return baseline_; }

 private:
  const NarrowedSource source_;
  RuleQuerier querier_;
  const ReplayLimits& limits_;
  Baseline baseline_;
};

// At most `most` of the checks from `start` to `end`, the last one among them.
query::Timing SomeChecks(const Cadence& checks, Millis start, Millis end, int64_t most) {
  const Millis last = checks.AtOrBefore(end);
  const Millis length = std::max<Millis>(last - start, 0);
  const Millis step = (length / checks.interval / most + 1) * checks.interval;
  return query::Timing::Range(last - length / step * step, last, step);
}

// The series that pass the matchers, in order. If the rule has many, only those that a few of the
// checks in `request` see.
absl::StatusOr<std::vector<Labels>> FindChartSeries(const RuleQuerier& querier, const Rule& rule,
                                                    const query::Request& request,
                                                    const query::Timing& few_checks,
                                                    std::span<const Matcher> matchers) {
  constexpr size_t kManySeries = 50;
  query::Request quick = request;
  quick.timing = few_checks;
  ASSIGN_OR_RETURN(MeasuredSeries measured, querier.Measure(rule, quick, nullptr));
  if (measured.series.size() < kManySeries) {
    ASSIGN_OR_RETURN(measured, querier.Measure(rule, request, nullptr));
  }
  std::erase_if(measured.series, [&](const Labels& one) { return !MatchesAll(matchers, one); });
  std::ranges::sort(measured.series);
  return std::move(measured.series);
}

// Of the checks that one step of a chart stands for, the one to show.
struct ChartPoint {
  double value = NAN;
  Band band;

  // Negative inside the band. Without a band, the first check is shown.
  double excess() const {
    return band.known() ? std::max(value - band.upper, band.lower - value) : -HUGE_VAL;
  }
  void Offer(const ChartPoint& other) {
    if (std::isnan(value) || other.excess() > excess()) *this = other;
  }
};

void ShowChartSeries(const Labels& labels, std::span<const ChartPoint> points,
                     v1::GetBandsResponse::Series& out) {
  for (const auto [name, value] : labels) {
    (*out.mutable_labels())[ValidUtf8(name)] = ValidUtf8(value);
  }
  for (const ChartPoint& point : points) {
    out.add_values(point.value);
    out.add_lower(point.band.lower);
    out.add_upper(point.band.upper);
  }
}

}  // namespace

absl::StatusOr<v1::GetBandsResponse> BandsOver(const Alerting& alerting,
                                               const BandsRequest& request) {
  const auto found = std::ranges::find_if(request.group.rules, &Rule::alerting);
  if (found == request.group.rules.end() || !(*found)->anomaly) {
    return InvalidArgument(R"(only a rule with "anomaly" has bands)");
  }
  const Rule& rule = **found;
  const AlertingEnvironment& environment = alerting.environment();
  const Millis end = std::min(request.end, environment.clock.Now());
  RETURN_IF_ERROR(CheckReplaySpan("the range", request.start, end));
  if (end - request.start > BandsRequest::kLongestRange) {
    return InvalidArgument("the range is {} long; the limit is {}",
                           FormatDuration(end - request.start),
                           FormatDuration(BandsRequest::kLongestRange));
  }
  RuleGroup group = request.group;
  group.interval = group.interval.value_or(alerting.config()->evaluation_interval);
  Cadence checks = CadenceOf(group, alerting.options().spread);
  const Millis offset = group.query_offset.value_or(alerting.config()->query_offset);
  checks.phase -= offset;
  const auto some_checks = [&](int64_t most) {
    return SomeChecks(checks, request.start, end - offset, most);
  };

  constexpr int64_t kStepsToFindSeries = 200;
  constexpr int64_t kMaxChecksRead = 50'000;
  const ReplayLimits limits(environment.engine.options(), request.read, "reading the bands");
  const query::Request query = {.workspace = group.workspace,
                                .timing = some_checks(kMaxChecksRead),
                                .read = limits.Read(),
                                .max_steps = kMaxChecksRead + 1};
  const RuleQuerier everything(environment.engine, environment.source, environment.workspaces);
  ASSIGN_OR_RETURN(
      std::vector<Labels> series,
      FindChartSeries(everything, rule, query, some_checks(kStepsToFindSeries), request.matchers));
  v1::GetBandsResponse response;
  if (series.size() > BandsRequest::kMaxSeries) {
    response.set_series_left_out(static_cast<int32_t>(series.size() - BandsRequest::kMaxSeries));
    series.resize(BandsRequest::kMaxSeries);
  }
  const query::Timing shown = some_checks(BandsRequest::kMaxSteps);
  response.set_start_ms(shown.start);
  response.set_step_ms(*shown.step);
  if (series.empty()) return response;

  PastBands past(environment, series, limits);
  ASSIGN_OR_RETURN(const MeasuredSeries measured, past.querier().Measure(rule, query, nullptr));
  std::vector<SampleSpan> samples(series.size());
  for (size_t i = 0; i < measured.series.size(); ++i) {
    const auto place = std::ranges::find(series, measured.series[i]);
    if (place != series.end()) samples[place - series.begin()] = measured.samples[i];
  }
  const auto step_of = [&](Millis time) {
    return static_cast<size_t>(FloorDiv(time - shown.start + *shown.step - 1, *shown.step));
  };
  std::vector points(series.size(), std::vector<ChartPoint>(step_of(shown.end) + 1));
  for (Millis time = query.timing.start; time <= shown.end;) {
    const Millis next_hour = (HourOf(time) + 1) * kHour;
    RETURN_IF_ERROR(
        past.MoveTo(rule, {group.workspace, query::Timing::Instant(time)}, checks.interval));
    for (size_t i = 0; i < series.size(); ++i) {
      const SampleSpan in_hour = samples[i].Between(time, next_hour - 1);
      for (size_t j = 0; j < in_hour.size(); ++j) {
        const double value = in_hour.values[j];
        if (std::isnan(value)) continue;
        points[i][step_of(in_hour.times[j])].Offer(
            {value, past.baseline().BandOf(rule, series[i], value)});
      }
    }
    time = checks.AtOrAfter(next_hour);
  }
  for (size_t i = 0; i < series.size(); ++i) {
    ShowChartSeries(series[i], points[i], *response.add_series());
  }
  return response;
}

absl::Status AddPastBands(const AlertingEnvironment& environment, const Rule& rule, Millis interval,
                          const query::Request& check, std::span<const Labels> wanted,
                          Observations& observations) {
  const ReplayLimits limits(environment.engine.options(), check.read, "reading the bands");
  PastBands past(environment, wanted, limits);
  if (!wanted.empty()) RETURN_IF_ERROR(past.MoveTo(rule, check, interval));
  past.baseline().AddBands(rule, observations);
  return absl::OkStatus();
}

}  // namespace tocsin::rules
