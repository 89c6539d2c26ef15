// Works out the band of a series from the lowest and the highest value of each past hour.
//
// Each end of the band is forecast in four ways: as a constant, from the recent level, from the
// same hour of past days, and from the same hour of past weeks. Each forecast is widened by the
// largest error that it has made lately, and by a margin. The tightest wins, so a forecast that
// does not suit the series has no effect. docs/rules.md has the figures.
#pragma once

#include <cmath>
#include <limits>
#include <span>

#include "rules/anomaly/band.h"

namespace tocsin::rules {

// How many hours a band is made from.
inline constexpr int kHistoryHours = 21 * 24;
// The errors of the latest hours do not count, or a fault would at once become the norm.
inline constexpr int kSettlingHours = 2;
// With fewer hours of data there is no band.
inline constexpr int kLearningHours = 3;

// Both are finite, or both are NaN for an hour without data.
struct HourRange {
  double lowest = std::numeric_limits<double>::quiet_NaN();
  double highest = std::numeric_limits<double>::quiet_NaN();

  bool empty() const { return std::isnan(lowest); }
};

// The band of the hour that follows `past`, which has at most kHistoryHours hours, oldest first.
// `margin` scales the room for error: 1 is the default.
Band ExpectedBand(std::span<const HourRange> past, double margin);

}  // namespace tocsin::rules
