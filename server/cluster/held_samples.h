// What a check of a rule group has recorded, but not yet stored.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/strings.h"
#include "storage/chunk_set.h"
#include "storage/write_batch.h"

namespace tocsin::server::cluster {

// Floats of one workspace. Later rules read them from here, so that one write stores them all.
class HeldSamples {
 public:
  using ByPartition = std::map<int, std::vector<const LabelledSample*>>;

  HeldSamples(std::string workspace, int partitions)
      : workspace_(std::move(workspace)), partitions_(partitions) {}

  size_t size() const { return samples_.size(); }
  void Add(std::span<const LabelledSample> samples);
  // All, in the order in which they came. Empties it.
  std::vector<LabelledSample> Take();

  // In the same order. They last until the next Add or Take.
  ByPartition Select(const Selection& selection);

 private:
  using Indexes = std::vector<uint32_t>;  // into `samples_`, ascending
  struct Metric {
    Indexes all;
    StringMap<StringMap<Indexes>>
        by_label;  // by name and value; only the names that were asked for
  };

  Indexes Matching(Metric& metric, const Matcher& matcher);

  const std::string workspace_;
  const int partitions_;
  std::vector<LabelledSample> samples_;
  std::vector<int> partition_of_;  // -1 until it is needed
  std::map<std::string, Metric, std::less<>> by_metric_;
};

// Whether the selection can include series of that metric.
bool MaySelect(const Selection& selection, std::string_view workspace, std::string_view metric);

// Adds floats to a partition's set, as writes that came after all of its own.
void AddLaterWrites(std::span<const LabelledSample* const> samples, ChunkSet& set);

}  // namespace tocsin::server::cluster
