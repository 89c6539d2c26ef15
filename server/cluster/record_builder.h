// Making the records of the log of samples.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "storage/exemplar.h"
#include "storage/journal_record.h"
#include "storage/metadata.h"
#include "storage/series_source.h"
#include "tocsin/cluster/peer.pb.h"

namespace tocsin::server::cluster {

// The partition that holds the metadata of all metrics.
inline constexpr int kMetadataPartition = 0;

// This never changes: stored data depends on it. The metric name plays no part.
int PartitionOf(std::string_view workspace, const Labels& labels, int partitions);

// In the log a series is a reference: a number within its partition and one writer's dictionary.
struct Reference {
  uint32_t partition = 0;
  uint32_t number = 0;
};

struct DictionaryId {
  uint64_t random = 0;
  uint64_t last_record = 0;  // owners pass over a part that uses it in a later one
};

// A series whose reference the owners may not know. Each part that uses it defines it.
struct NewSeries {
  Labels labels;  // of at most RecordBuilder::kMaxLabelBytes
  Reference reference;
  size_t defined_in = 0;  // for RecordBuilder
};

// Sorts one workspace's changes into parts, and those into records that fit a message.
class RecordBuilder {
 public:
  static constexpr size_t kMaxLabelBytes = size_t{256} << 10;

  RecordBuilder(std::string_view workspace, int partitions, DictionaryId dictionary = {});

  // Makes room for about so many in all.
  void ExpectSamples(size_t count);
  // `histogram` is null for a float. Otherwise it must be within the store's limits, and last until
  // Take.
  void AddSample(Reference reference, Sample sample, const Histogram* histogram);
  void AddSample(NewSeries& series, Sample sample, const Histogram* histogram);
  // Their labels must be storable.
  void AddExemplars(const SeriesExemplars& series);
  void AddMetadata(const MetricMetadata& metadata);
  // These two go to every partition.
  void AddDeletion(const Selection& selection);
  void AddDeletedThrough(uint64_t record);

  // The records of all that was added since the last call.
  std::vector<std::string> Take();

 private:
  struct Draft {
    size_t serial = 1;  // of the part
    size_t bytes = 0;   // at most
    wire::LogPart part;
    JournalRecord samples;
    std::string definitions;  // not compressed yet
  };

  // The partition's open part, with room for `bytes` more.
  Draft& RoomIn(size_t partition, size_t bytes);
  static void Put(Draft& draft, uint32_t number, Sample sample, const Histogram* histogram);
  static void CompressDefinitions(Draft& draft);
  void Close(size_t partition);

  const std::string workspace_;
  const DictionaryId dictionary_;
  std::vector<Draft> drafts_;
  std::vector<std::string> records_;
};

}  // namespace tocsin::server::cluster
