// Reads back series that are known by their labels, for the parts of the write path that need to.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <span>
#include <string_view>
#include <vector>

#include "storage/series_source.h"

namespace tocsin::server {

// ReadStoredSeries makes one selection, so give it no more than this.
inline constexpr size_t kStoredSeriesAtOnce = 256;

// Every one of `series`, which must not be empty, passes them, and few others do.
std::vector<Matcher> MatchersFor(std::span<const Labels* const> series);

// Calls `visit` with the index of each of `series` that is stored, and its samples from `min_time`
// to `max_time`. `series` must not be empty.
absl::Status ReadStoredSeries(const SeriesSource& source, std::string_view workspace,
                              std::span<const Labels* const> series, Millis min_time,
                              Millis max_time, absl::FunctionRef<void(size_t, SampleSpan)> visit);

}  // namespace tocsin::server
