#include "rules/anomaly/series_history.h"

#include <algorithm>
#include <cmath>

namespace tocsin::rules {

void SeriesHistory::Cover(int64_t first, int64_t end) {
  if (ranges_.empty()) first_hour_ = first;
  first = std::min(first, first_hour_);
  const auto size = static_cast<size_t>(std::max(end, end_hour()) - first);
  ranges_.reserve(size);  // and no more than that
  ranges_.insert(ranges_.begin(), static_cast<size_t>(first_hour_ - first), HourRange());
  ranges_.resize(size);
  first_hour_ = first;
}

void SeriesHistory::Add(SampleSpan samples) {
  if (samples.empty()) return;
  Cover(HourOf(samples.times.front()), HourOf(samples.times.back()) + 1);
  for (size_t i = 0; i < samples.size(); ++i) {
    const double value = samples.values[i];
    if (!std::isfinite(value)) continue;
    HourRange& range = ranges_[HourOf(samples.times[i]) - first_hour_];
    range = range.empty()
                ? HourRange{value, value}
                : HourRange{std::min(range.lowest, value), std::max(range.highest, value)};
  }
  band_hour_.reset();
}

void SeriesHistory::Forget(int64_t first, int64_t end) {
  first = std::max(first, first_hour_);
  end = std::min(end, end_hour());
  if (first >= end) return;
  std::fill_n(ranges_.begin() + (first - first_hour_), end - first, HourRange());
  while (!ranges_.empty() && ranges_.back().empty()) ranges_.pop_back();
  const auto with_data = std::ranges::find_if_not(ranges_, &HourRange::empty);
  first_hour_ += with_data - ranges_.begin();
  ranges_.erase(ranges_.begin(), with_data);
  band_hour_.reset();
}

bool SeriesHistory::Has(int64_t hour) const {
  return hour >= first_hour_ && hour < end_hour() && !ranges_[hour - first_hour_].empty();
}

Band SeriesHistory::BandAt(int64_t hour, double margin) {
  if (band_hour_ == hour || ranges_.empty()) return ranges_.empty() ? Band() : band_;
  std::vector<HourRange> past = ranges_;
  past.resize(static_cast<size_t>(hour - first_hour_));
  band_ = ExpectedBand(past, margin);
  band_hour_ = hour;
  return band_;
}

}  // namespace tocsin::rules
