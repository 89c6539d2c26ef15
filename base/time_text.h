// Durations and instants as people and Prometheus write them.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "base/clock.h"

namespace tocsin {

// Prometheus's syntax: whole numbers with the units y, w, d, h, m, s and ms, largest first, such
// as "1h30m"; or "0". At most 292 years.
absl::StatusOr<Millis> ParseDuration(std::string_view text);

// The inverse of ParseDuration; a negative duration starts with "-".
std::string FormatDuration(Millis duration);

// Such as "2024-05-15T00:00:00.5+09:00". Digits below a millisecond are dropped.
absl::StatusOr<Millis> ParseRfc3339(std::string_view text);

// In UTC, with only the needed decimals: "2024-05-15T00:00:00.5Z".
std::string FormatRfc3339(Millis time);

}  // namespace tocsin
