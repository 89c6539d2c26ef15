#include "rules/anomaly/detector.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>
#include <vector>

namespace tocsin::rules {
namespace {

constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();
constexpr int kHoursInDay = 24;
constexpr int kHoursInWeek = 7 * kHoursInDay;

// The errors of so many hours count. What happens every week is in them twice, even if it is late.
constexpr int kErrorHours = 2 * kHoursInWeek + 2;
// A forecast other than the constant is used once it has been tried on so many hours.
constexpr int kTrialHours = 2 * kHoursInDay;
// The largest error counts as at most this multiple of one that was made twice, so many hours
// apart. Otherwise one incident would hide the next. A change that lasts longer becomes the norm.
// It takes some days of history to tell an incident from a habit.
constexpr int kIncidentHours = 12;
constexpr double kIncidentCap = 2;
constexpr int kHoursToCapIncidents = 3 * kHoursInDay;
// The margin beyond the largest error, as a share of the band's width.
constexpr double kWidthShare = 0.075;
// The least room for error, in interquartile ranges of the errors and as a share of the value.
constexpr double kLeastQuartileRanges = 2.5;
constexpr double kLeastValueShare = 0.001;
// Plain noise sets a new record every week or two. So the room is also as wide as a usual hour's
// range, up to so many interquartile ranges.
constexpr double kNoiseQuartileRanges = 5;

// One end of each hour's range, NaN where it is not known. The lower end is negated, so that the
// same code serves both. The last item is the hour to be judged.
using Peaks = std::vector<double>;

int LastHour(const Peaks& peaks) { return static_cast<int>(peaks.size()) - 1; }
int FirstErrorHour(const Peaks& peaks) { return std::max(LastHour(peaks) - kErrorHours, 0); }
double PeakAt(const Peaks& peaks, int hour) { return hour < 0 ? kNoValue : peaks[hour]; }

// A daily job may start a little early or late, and clocks change for the summer.
double PeakAround(const Peaks& peaks, int hour) {
  return std::fmax(PeakAt(peaks, hour),
                   std::fmax(PeakAt(peaks, hour - 1), PeakAt(peaks, hour + 1)));
}

// The forecasts each give a value for every hour from FirstErrorHour on, using only its past.

Peaks ConstantForecast(const Peaks& peaks) { return Peaks(peaks.size(), 0); }

// The median of the last half day.
Peaks LevelForecast(const Peaks& peaks) {
  constexpr int kLevelHours = kHoursInDay / 2;
  constexpr size_t kFewestHours = 3;
  Peaks forecast(peaks.size(), kNoValue);
  std::vector<double> sorted;
  const int first = std::max(FirstErrorHour(peaks) - kLevelHours, 0);
  for (int newest = first; newest < LastHour(peaks); ++newest) {
    if (const int old = newest - kLevelHours; old >= first && !std::isnan(peaks[old])) {
      sorted.erase(std::ranges::lower_bound(sorted, peaks[old]));
    }
    if (const double peak = peaks[newest]; !std::isnan(peak)) {
      sorted.insert(std::ranges::upper_bound(sorted, peak), peak);
    }
    if (sorted.size() < kFewestHours) continue;
    forecast[newest + 1] =
        std::midpoint(sorted[(sorted.size() - 1) / 2], sorted[sorted.size() / 2]);
  }
  return forecast;
}

// The second highest of seven days, which allows for a weekend but not for one odd day.
Peaks DailyForecast(const Peaks& peaks) {
  Peaks around(peaks.size(), kNoValue);
  for (int hour = 0; hour < LastHour(peaks); ++hour) around[hour] = PeakAround(peaks, hour);
  Peaks forecast(peaks.size(), kNoValue);
  for (int hour = FirstErrorHour(peaks); hour <= LastHour(peaks); ++hour) {
    double highest = -HUGE_VAL;
    double second = -HUGE_VAL;
    for (int back = kHoursInDay; back <= std::min(kHoursInWeek, hour); back += kHoursInDay) {
      const double peak = around[hour - back];
      if (std::isnan(peak)) continue;
      second = std::max(second, std::min(highest, peak));
      highest = std::max(highest, peak);
    }
    if (second > -HUGE_VAL) forecast[hour] = second;
  }
  return forecast;
}

// The higher of two weeks, so that a holiday or an outage is not expected again.
Peaks WeeklyForecast(const Peaks& peaks) {
  Peaks forecast(peaks.size(), kNoValue);
  for (int hour = 2 * kHoursInWeek; hour <= LastHour(peaks); ++hour) {
    const double last = PeakAround(peaks, hour - kHoursInWeek);
    const double before = PeakAround(peaks, hour - 2 * kHoursInWeek);
    if (!std::isnan(last) && !std::isnan(before)) forecast[hour] = std::max(last, before);
  }
  return forecast;
}

// What a forecast says of the hour to be judged, and how wrong it has been.
struct Fit {
  int hours = 0;  // on which it was tried
  double forecast = kNoValue;
  double expected = kNoValue;  // the forecast, corrected by its median error
  double largest_error = 0;    // beyond the median
  double quartile_range = 0;
};

Fit FitForecast(const Peaks& peaks, const Peaks& forecast) {
  if (std::isnan(forecast.back())) return {};
  const int first = FirstErrorHour(peaks);
  const int end = LastHour(peaks) - kSettlingHours;
  std::vector<double> errors;
  errors.reserve(kErrorHours);
  double worst = -HUGE_VAL;
  double worst_earlier = -HUGE_VAL;  // than the present hour's incident could have begun
  double worst_twice = -HUGE_VAL;    // that two incidents have reached
  const auto error_at = [&](int hour) { return peaks[hour] - forecast[hour]; };
  for (int hour = first; hour < end; ++hour) {
    if (hour - kIncidentHours >= first && error_at(hour - kIncidentHours) > worst_earlier) {
      worst_earlier = error_at(hour - kIncidentHours);
    }
    const double error = error_at(hour);
    if (!std::isfinite(error)) continue;
    errors.push_back(error);
    worst = std::max(worst, error);
    worst_twice = std::max(worst_twice, std::min(error, worst_earlier));
  }
  if (errors.empty()) return {};

  const auto quartile = [&](int which) {
    const auto place = errors.begin() + (std::ssize(errors) - 1) * which / 4;
    std::ranges::nth_element(errors, place);
    return *place;
  };
  const double median = quartile(2);
  Fit fit = {static_cast<int>(errors.size()), forecast.back(), forecast.back() + median,
             worst - median, quartile(3) - quartile(1)};
  if (fit.hours >= kHoursToCapIncidents) {
    fit.largest_error = std::clamp(kIncidentCap * (worst_twice - median), 0.0, fit.largest_error);
  }
  return fit;
}

// For the upper end and the lower one.
template <typename Value>
using BothEnds = std::array<Value, 2>;

// The limits that one forecast sets; NaN if it sets none.
BothEnds<double> LimitsBy(Peaks (*forecast)(const Peaks&), const BothEnds<Peaks>& peaks,
                          double margin) {
  const BothEnds<Fit> fits = {FitForecast(peaks[0], forecast(peaks[0])),
                              FitForecast(peaks[1], forecast(peaks[1]))};
  const bool is_constant = forecast == ConstantForecast;
  const int hours = std::min(fits[0].hours, fits[1].hours);
  if (hours < (is_constant ? kLearningHours : kTrialHours)) return {kNoValue, kNoValue};

  double width = 0;
  for (const Fit& fit : fits) width += fit.expected + fit.largest_error;
  // The hours of the day that a new series has not shown yet may be quite unlike the others.
  const double unseen = std::max(static_cast<double>(kHoursInDay) / hours - 1, 0.0);
  const double beyond = std::max(width, 0.0) * (margin * kWidthShare + unseen);
  const double usual_range = fits[0].expected + fits[1].expected;
  const auto limit = [&](const Fit& fit) {
    const double noise = std::clamp(usual_range, kLeastQuartileRanges * fit.quartile_range,
                                    kNoiseQuartileRanges * fit.quartile_range);
    const double room = std::max({fit.largest_error + beyond, margin * noise,
                                  margin * kLeastValueShare * std::abs(fit.expected)});
    if (is_constant) return fit.expected + room;
    // When a forecast catches up with a change of level, its correction is out of date.
    return std::max(fit.expected + room, fit.forecast + room / 2);
  };
  return {limit(fits[0]), limit(fits[1])};
}

double HighestOfLastDay(const Peaks& peaks) {
  double highest = kNoValue;
  for (int back = 1; back <= kHoursInDay; ++back) {
    highest = std::fmax(highest, PeakAt(peaks, LastHour(peaks) - kSettlingHours - back));
  }
  return highest;
}

}  // namespace

Band ExpectedBand(std::span<const HourRange> past, double margin) {
  BothEnds<Peaks> peaks;
  for (Peaks& end : peaks) end.assign(past.size() + 1, kNoValue);
  for (size_t hour = 0; hour < past.size(); ++hour) {
    peaks[0][hour] = past[hour].highest;
    peaks[1][hour] = -past[hour].lowest;
  }
  BothEnds<double> limits = LimitsBy(ConstantForecast, peaks, margin);
  if (std::isnan(limits[0]) || std::isnan(limits[1])) return {};
  for (const auto forecast : {LevelForecast, DailyForecast, WeeklyForecast}) {
    const BothEnds<double> others = LimitsBy(forecast, peaks, margin);
    for (size_t end = 0; end < limits.size(); ++end) {
      double other = others[end];
      // A median lags behind the series, which may go back to where it was earlier in the day.
      if (forecast == LevelForecast) other = std::max(other, HighestOfLastDay(peaks[end]));
      limits[end] = std::fmin(limits[end], other);
    }
  }
  // Just after a change of level, forecasts may disagree so much that the ends cross.
  return {std::min(-limits[1], limits[0]), std::max(-limits[1], limits[0]),
          std::ranges::none_of(past, [](const HourRange& range) { return range.lowest < 0; })};
}

}  // namespace tocsin::rules
