// Which samples of a batch may be stored, and in what form.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/status.h>

#include <forward_list>
#include <string>
#include <vector>

#include "storage/admission.h"
#include "storage/write_batch.h"

namespace tocsin {

// A sample is refused for its time, or because it is an invalid histogram. A histogram that is too
// fine or has too many buckets is stored at a lower resolution, if it can be.
class SampleAdmission {
 public:
  // The batch must outlive it.
  SampleAdmission(const WriteBatch& batch, const AcceptedTimes& times);

  const AcceptedTimes& times() const { return times_; }
  bool has_histograms() const { return !histograms_.empty(); }
  bool refuses_histograms() const { return !refusals_.empty(); }

  // Calls `visit` with each accepted sample of the entry, and its histogram or null.
  template <typename Visit>
  void ForEachAccepted(const WriteBatch::Entry& entry, const Visit& visit) const {
    size_t index = entry.first_sample;
    for (const Sample& sample : batch_.samples(entry)) {
      if (times_.Contains(sample.time) && !Refuses(index)) {
        visit(sample, has_histograms() ? histograms_[index] : nullptr);
      }
      ++index;
    }
  }

  size_t CountAccepted(const WriteBatch::Entry& entry) const;
  // Of the entry's first refused sample.
  std::string WhyNot(const WriteBatch::Entry& entry) const;
  // The accepted samples that a series without room loses. A stale marker only ends a series that
  // was not stored.
  size_t CountLostWithoutRoom(const WriteBatch::Entry& entry) const;
  // Appends the batch's indexes of the entry's refused samples; of all, unless its series is
  // stored.
  void ListUnwritten(const WriteBatch::Entry& entry, bool series_is_stored,
                     std::vector<uint32_t>& indexes) const;

 private:
  bool Refuses(size_t index) const { return refuses_histograms() && refusals_.contains(index); }

  const WriteBatch& batch_;
  AcceptedTimes times_;
  // These two are by a sample's index in the batch.
  std::vector<const Histogram*> histograms_;
  absl::flat_hash_map<size_t, absl::Status> refusals_;
  std::forward_list<Histogram> reduced_;
};

}  // namespace tocsin
