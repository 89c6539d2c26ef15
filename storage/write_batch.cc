#include "storage/write_batch.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

namespace tocsin {

void WriteBatch::Reset(uint64_t seed, std::string_view workspace, Dialect dialect) {
  workspace_ = workspace;
  seed_ = XXH3_64bits_withSeed(workspace.data(), workspace.size(),
                               seed + static_cast<uint64_t>(dialect));
  entries_.clear();
  samples_.clear();
  // In time, each histogram that is kept for its memory grows to the size of the largest.
  constexpr size_t kMaxKeptBuckets = size_t{4} << 20;
  if (histograms_.size() * largest_histogram_ > kMaxKeptBuckets) {
    histograms_.clear();
    largest_histogram_ = 0;
  }
  histogram_count_ = 0;
  is_local_ = false;
  exemplars_.clear();
  origin_changes_.clear();
}

void WriteBatch::SetOrigin(SeriesOrigin origin) {
  if (origin != OriginOf(entries_.size())) origin_changes_.push_back(entries_.size());
}

SeriesOrigin WriteBatch::OriginOf(size_t entry) const {
  const auto changes = std::ranges::upper_bound(origin_changes_, entry) - origin_changes_.begin();
  return changes % 2 == 0 ? SeriesOrigin::kSender : SeriesOrigin::kTocsin;
}

void WriteBatch::AddSeries(std::string_view raw_labels) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(raw_labels.data(), raw_labels.size(), seed_);
  StartEntry({hash.low64, hash.high64});
}

void WriteBatch::AddHistogram(Millis time, const Histogram& histogram) {
  if (histogram_count_ == histograms_.size()) histograms_.emplace_back();
  HistogramSample& added = histograms_[histogram_count_++];
  added.sample = static_cast<uint32_t>(samples_.size());
  added.histogram = histogram;
  largest_histogram_ =
      std::max(largest_histogram_, histogram.bucket_count() + histogram.custom_bounds.size());
  AddSample({time, HistogramMarker()});
}

void WriteBatch::AddExemplar(Exemplar exemplar) {
  exemplars_.push_back({static_cast<uint32_t>(entries_.size() - 1), std::move(exemplar)});
}

std::span<const WriteBatch::HistogramSample> WriteBatch::histograms(const Entry& entry) const {
  const auto from = [all = histograms()](uint32_t sample) {
    return std::ranges::lower_bound(all, sample, {}, &HistogramSample::sample);
  };
  return {from(entry.first_sample), from(entry.first_sample + entry.sample_count)};
}

}  // namespace tocsin
