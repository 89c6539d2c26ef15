// The past of one series, an hour at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "rules/anomaly/detector.h"
#include "storage/sample.h"

namespace tocsin::rules {

// Hours are counted from 1970, in UTC.
constexpr int64_t HourOf(Millis time) { return FloorDiv(time, kHour); }

// It takes 16 bytes an hour, from its first hour with data to its last. Not thread-safe.
class SeriesHistory {
 public:
  // Values that are not finite are left out.
  void Add(SampleSpan samples);
  // Forgets the hours from `first` up to, but not including, `end`.
  void Forget(int64_t first, int64_t end);

  bool Has(int64_t hour) const;
  size_t hours() const { return ranges_.size(); }

  // It must hold only the kHistoryHours before `hour`. The band is kept for the next call, which
  // must have the same `margin`.
  Band BandAt(int64_t hour, double margin);

 private:
  int64_t end_hour() const { return first_hour_ + static_cast<int64_t>(ranges_.size()); }
  void Cover(int64_t first, int64_t end);

  int64_t first_hour_ = 0;
  std::vector<HourRange> ranges_;
  std::optional<int64_t> band_hour_;
  Band band_;
};

}  // namespace tocsin::rules
