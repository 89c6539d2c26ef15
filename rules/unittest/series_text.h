// How a rule test writes series and their values.
#pragma once

#include <absl/status/statusor.h>

#include <string_view>
#include <vector>

#include "storage/labels.h"
#include "storage/sample.h"

namespace tocsin::rules {

// `up{job="node"}`. An empty text, or `{}`, is the empty set.
absl::StatusOr<Labels> ParseSeriesLabels(std::string_view text);

// Expands terms such as `1 2+3x4 5x2 _ _x3 stale` into samples, `interval` apart from `start` on.
// Fails if they would take more than `max_steps` intervals, or reach beyond the year 9999.
absl::StatusOr<std::vector<Sample>> ExpandSeriesValues(std::string_view text, Millis start,
                                                       Millis interval, size_t max_steps);

}  // namespace tocsin::rules
