// What an anomaly rule knows of the past of its series.
//
// It is only a cache of stored samples, and is never saved. So a backtest, a restarted server and a
// new leader all come to the same bands.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "rules/anomaly/series_history.h"
#include "rules/check/observer.h"
#include "rules/check/schedule.h"
#include "rules/model/rule.h"

namespace tocsin::rules {

// Of all the series of one rule: 400 MB, or about 50,000 series with a full past.
inline constexpr size_t kMaxBaselineHours = 25'000'000;

// Each call takes an anomaly rule, and the request of one of its checks. Not thread-safe.
class Baseline {
 public:
  // Reads what a check still lacks of the past, and returns whether that is done. It asks `pause`,
  // if set, after each slice of time; the next call goes on from there. `interval` is that of the
  // checks.
  absl::StatusOr<bool> CatchUp(const Rule& rule, const query::Request& request, Millis interval,
                               Observer& observer, const std::function<bool()>& pause = nullptr);

  // After CatchUp is done: reads the whole past again once a day, and at once if it finds that the
  // past of a series that is `learning` was written late. It pauses as CatchUp does.
  absl::Status Refresh(const Rule& rule, const query::Request& request, bool learning,
                       Observer& observer, const std::function<bool()>& pause);

  // After CatchUp is done, for a time in the same hour.
  Band BandOf(const Rule& rule, const Labels& series, double value);
  // Puts its band into each row, and returns how many series have none.
  size_t AddBands(const Rule& rule, Observations& observations);

 private:
  // Reads from `next` up to the present hour, moving `next` on.
  absl::Status ReadFrom(int64_t& next, const Rule& rule, const query::Request& request,
                        Observer& observer, const std::function<bool()>& pause);
  absl::StatusOr<MeasuredSeries> Measure(const Rule& rule, query::Request request, Millis start,
                                         Millis end, Observer& observer) const;
  absl::StatusOr<bool> LacksStoredSeries(const Rule& rule, const query::Request& request,
                                         Observer& observer) const;
  // Drops what is too old for `hour_`, and the series that are then empty.
  absl::Status Trim();

  // All on which the history and the bands depend, but for the samples.
  std::string key_;
  Cadence steps_;  // the times at which the past is measured
  absl::flat_hash_map<Labels, SeriesHistory> series_;
  int64_t hour_ = 0;       // of the last check
  int64_t next_hour_ = 0;  // the first that is yet to be read
  int64_t slice_hours_ = 1;
  size_t first_series_ = 0;                 // how many the first check saw
  int64_t refreshed_at_ = 0;                // the hour in which the whole past was last read
  std::optional<int64_t> next_to_refresh_;  // while it is read again
};

}  // namespace tocsin::rules
