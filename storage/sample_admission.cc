#include "storage/sample_admission.h"

#include <utility>

#include "base/status.h"
#include "storage/histogram_admission.h"

namespace tocsin {

SampleAdmission::SampleAdmission(const WriteBatch& batch, const AcceptedTimes& times)
    : batch_(batch), times_(times) {
  if (batch.histograms().empty()) return;
  histograms_.resize(batch.sample_count());
  for (const auto& [index, histogram] : batch.histograms()) {
    histograms_[index] = &histogram;
    absl::Status status = ValidateHistogram(histogram);
    if (status.ok() && !IsWithinLimits(histogram)) {
      histograms_[index] = &reduced_.emplace_front(histogram);
      status = ReduceToLimits(reduced_.front());
    }
    if (!status.ok()) refusals_[index] = std::move(status);
  }
}

size_t SampleAdmission::CountAccepted(const WriteBatch::Entry& entry) const {
  size_t count = 0;
  ForEachAccepted(entry, [&](Sample, const Histogram*) { ++count; });
  return count;
}

std::string SampleAdmission::WhyNot(const WriteBatch::Entry& entry) const {
  size_t index = entry.first_sample;
  for (const Sample& sample : batch_.samples(entry)) {
    if (!times_.Contains(sample.time)) return times_.WhyNot(sample.time);
    if (const auto refusal = refusals_.find(index++); refusal != refusals_.end()) {
      return fmt::format("the histogram at {} is refused: {}", sample.time,
                         Message(refusal->second));
    }
  }
  return "";
}

size_t SampleAdmission::CountLostWithoutRoom(const WriteBatch::Entry& entry) const {
  size_t count = 0;
  ForEachAccepted(entry,
                  [&](Sample sample, const Histogram*) { count += IsStale(sample.value) ? 0 : 1; });
  return count;
}

void SampleAdmission::ListUnwritten(const WriteBatch::Entry& entry, bool series_is_stored,
                                    std::vector<uint32_t>& indexes) const {
  uint32_t index = entry.first_sample;
  for (const Sample& sample : batch_.samples(entry)) {
    if (!series_is_stored || !times_.Contains(sample.time) || Refuses(index)) {
      indexes.push_back(index);
    }
    ++index;
  }
}

}  // namespace tocsin
