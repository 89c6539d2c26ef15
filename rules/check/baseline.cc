#include "rules/check/baseline.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/status.h"
#include "base/strings.h"

namespace tocsin::rules {
namespace {

// Of one query for the past.
constexpr int64_t kMaxBaselineSteps = 10'000;
constexpr int64_t kMaxBaselineValues = 4'000'000;

// The past is measured at the times of the checks. Some are left out where their periods overlap so
// much that they would give nearly the same value.
Cadence HistorySteps(Millis period, Millis interval, Millis check_time) {
  constexpr Millis kShortestStep = 5 * kSecond;
  constexpr int kStepsInPeriod = 5;
  const Millis wanted = std::clamp(period / kStepsInPeriod, kShortestStep, kHour);
  const Millis step = std::min(std::max<Millis>(wanted / interval, 1) * interval, kHour);
  return {step, check_time - FloorDiv(check_time, interval) * interval};
}

}  // namespace

absl::StatusOr<bool> Baseline::CatchUp(const Rule& rule, const query::Request& request,
                                       Millis interval, Observer& observer,
                                       const std::function<bool()>& pause) {
  const int64_t hour = HourOf(request.timing.start);
  const Cadence steps = HistorySteps(rule.anomaly->period, interval, request.timing.start);
  std::string key = fmt::format("{} {} {} {}", rule.query, rule.anomaly->margin, rule.scope.all,
                                Join(rule.scope.workspaces, ","));
  if (key != key_ || steps != steps_ || hour < hour_) {
    ASSIGN_OR_RETURN(const MeasuredSeries present, observer.MeasurePast(rule, request));
    *this = Baseline();
    first_series_ = present.series.size();
    key_ = std::move(key);
    steps_ = steps;
    hour_ = refreshed_at_ = hour;
    next_hour_ = hour - kHistoryHours;
  }
  if (hour > hour_) {
    // The last hours are read once more, for the samples that came late.
    next_hour_ = std::max(std::min(next_hour_, hour_ - kSettlingHours), hour - kHistoryHours);
    hour_ = hour;
    RETURN_IF_ERROR(Trim());
  }
  RETURN_IF_ERROR(ReadFrom(next_hour_, rule, request, observer, pause));
  return next_hour_ == hour_;
}

absl::Status Baseline::Refresh(const Rule& rule, const query::Request& request, bool learning,
                               Observer& observer, const std::function<bool()>& pause) {
  if (!next_to_refresh_) {
    bool due = hour_ - refreshed_at_ >= kDay / kHour;
    if (!due && learning) {
      ASSIGN_OR_RETURN(due, LacksStoredSeries(rule, request, observer));
    }
    if (!due) return absl::OkStatus();
    refreshed_at_ = hour_;
  }
  const int64_t oldest = hour_ - kHistoryHours;
  next_to_refresh_ = std::max(next_to_refresh_.value_or(oldest), oldest);
  RETURN_IF_ERROR(ReadFrom(*next_to_refresh_, rule, request, observer, pause));
  if (next_to_refresh_ == hour_) next_to_refresh_.reset();
  return absl::OkStatus();
}

absl::StatusOr<bool> Baseline::LacksStoredSeries(const Rule& rule, const query::Request& request,
                                                 Observer& observer) const {
  const Millis time = steps_.AtOrBefore((hour_ - kSettlingHours) * kHour - 1);
  ASSIGN_OR_RETURN(const MeasuredSeries stored, Measure(rule, request, time, time, observer));
  for (size_t i = 0; i < stored.series.size(); ++i) {
    if (!std::isfinite(stored.samples[i].values.front())) continue;
    const auto known = series_.find(stored.series[i]);
    if (known == series_.end() || !known->second.Has(HourOf(time))) return true;
  }
  return false;
}

absl::StatusOr<MeasuredSeries> Baseline::Measure(const Rule& rule, query::Request request,
                                                 Millis start, Millis end,
                                                 Observer& observer) const {
  request.timing = query::Timing::Range(steps_.AtOrAfter(start), end, steps_.interval);
  request.max_steps = kMaxBaselineSteps;
  return observer.MeasurePast(rule, request);
}

absl::Status Baseline::ReadFrom(int64_t& next, const Rule& rule, const query::Request& request,
                                Observer& observer, const std::function<bool()>& pause) {
  const int64_t steps_an_hour = kHour / steps_.interval + 1;
  while (next < hour_) {
    const int64_t end = std::min(next + slice_hours_, hour_);
    const absl::StatusOr<MeasuredSeries> measured =
        Measure(rule, request, next * kHour, end * kHour - 1, observer);
    if (absl::IsResourceExhausted(measured.status()) && end - next > 1) {
      slice_hours_ = std::max<int64_t>((end - next) / 4, 1);
      continue;
    }
    RETURN_IF_ERROR(WithContext(measured.status(), "cannot read the past of its series"));
    for (auto& [labels, history] : series_) history.Forget(next, end);
    for (size_t i = 0; i < measured->series.size(); ++i) {
      series_[measured->series[i]].Add(measured->samples[i]);
    }
    RETURN_IF_ERROR(Trim());
    next = end;
    // A slice that was empty says nothing of the next, so they grow only by steps.
    const auto series =
        static_cast<int64_t>(std::max<size_t>({measured->series.size(), first_series_, 1}));
    const int64_t fitting = std::min(kMaxBaselineValues / series, kMaxBaselineSteps);
    slice_hours_ = std::clamp<int64_t>(fitting / steps_an_hour, 1, slice_hours_ * 4);
    if (pause && pause()) break;
  }
  return absl::OkStatus();
}

absl::Status Baseline::Trim() {
  size_t hours = 0;
  for (auto& [labels, history] : series_) {
    history.Forget(std::numeric_limits<int64_t>::min(), hour_ - kHistoryHours);
    hours += history.hours();
  }
  absl::erase_if(series_, [](const auto& entry) { return entry.second.hours() == 0; });
  if (hours <= kMaxBaselineHours) return absl::OkStatus();
  return FailedPrecondition(
      R"(its {} series have over {} hours of history; narrow "metric", or combine them with "by")",
      series_.size(), kMaxBaselineHours);
}

Band Baseline::BandOf(const Rule& rule, const Labels& series, double value) {
  const auto found = series_.find(series);
  if (found == series_.end()) return {};
  return found->second.BandAt(hour_, rule.anomaly->margin).ShownFor(value);
}

size_t Baseline::AddBands(const Rule& rule, Observations& observations) {
  size_t learning = 0;
  observations.AddBands([&](const Labels& series, double value) {
    const Band band = BandOf(rule, series, value);
    if (!band.known()) ++learning;
    return band;
  });
  return learning;
}

}  // namespace tocsin::rules
