#include "server/cluster/record_builder.h"

#include <snappy.h>
#include <xxhash.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/bytes.h"
#include "server/cluster/logs.h"
#include "server/cluster/messages.h"
#include "storage/exemplars/encoding.h"

namespace tocsin::server::cluster {
namespace {

// An owner keeps each list compressed, and unpacks it whole to find one series.
constexpr size_t kDefinitionListBytes = size_t{16} << 10;

size_t MostBytesOf(const Histogram* histogram) {
  constexpr size_t kOfSample = 24;
  if (histogram == nullptr) return kOfSample;
  const size_t numbers = histogram->bucket_count() + histogram->custom_bounds.size() +
                         histogram->positive.spans.size() + histogram->negative.spans.size();
  return kOfSample + 100 + 12 * numbers;
}

}  // namespace

int PartitionOf(std::string_view workspace, const Labels& labels, int partitions) {
  const Labels rest = labels.Without(kMetricNameLabel);
  const uint64_t seed = XXH3_64bits(workspace.data(), workspace.size());
  return static_cast<int>(XXH3_64bits_withSeed(rest.packed().data(), rest.packed().size(), seed) %
                          partitions);
}

RecordBuilder::RecordBuilder(std::string_view workspace, int partitions, DictionaryId dictionary)
    : workspace_(workspace), dictionary_(dictionary), drafts_(partitions) {}

void RecordBuilder::ExpectSamples(size_t count) {
  const size_t share = std::min(count / drafts_.size() * 2, kMaxRecordBytes / MostBytesOf(nullptr));
  for (Draft& draft : drafts_) draft.samples.samples.reserve(share);
}

void RecordBuilder::AddSample(Reference reference, Sample sample, const Histogram* histogram) {
  Put(RoomIn(reference.partition, MostBytesOf(histogram)), reference.number, sample, histogram);
}

void RecordBuilder::AddSample(NewSeries& series, Sample sample, const Histogram* histogram) {
  const auto [partition, number] = series.reference;
  const size_t of_definition = series.labels.packed().size() + 16;
  Draft& draft = RoomIn(partition, MostBytesOf(histogram) + of_definition);
  if (std::exchange(series.defined_in, draft.serial) == draft.serial) {
    draft.bytes -= of_definition;
  } else {
    PutVarint(draft.definitions, number);
    PutString(draft.definitions, series.labels.packed());
    if (draft.definitions.size() >= kDefinitionListBytes) CompressDefinitions(draft);
  }
  Put(draft, number, sample, histogram);
}

void RecordBuilder::Put(Draft& draft, uint32_t number, Sample sample, const Histogram* histogram) {
  JournalRecord& record = draft.samples;
  if (histogram != nullptr) {
    record.histograms.resize(record.samples.size());
    record.histograms.push_back(histogram);
    sample.value = 0;
  }
  record.samples.push_back({number, sample});
}

void RecordBuilder::CompressDefinitions(Draft& draft) {
  snappy::Compress(draft.definitions.data(), draft.definitions.size(),
                   draft.part.add_definitions());
  draft.definitions.clear();
}

void RecordBuilder::AddExemplars(const SeriesExemplars& series) {
  constexpr size_t kMostAtOnce = 256;
  const int partition = PartitionOf(workspace_, series.series, static_cast<int>(drafts_.size()));
  const std::span<const Exemplar> all = series.exemplars;
  for (size_t at = 0; at < all.size(); at += kMostAtOnce) {
    std::string bytes;
    EncodeExemplars(series.series, all.subspan(at, std::min(kMostAtOnce, all.size() - at)), bytes);
    RoomIn(partition, bytes.size()).part.mutable_exemplars()->append(bytes);
  }
}

void RecordBuilder::AddMetadata(const MetricMetadata& metadata) {
  wire::Metadata message = ToWire(metadata);
  Draft& draft = RoomIn(kMetadataPartition, message.ByteSizeLong() + 8);
  *draft.part.add_metadata() = std::move(message);
}

void RecordBuilder::AddDeletion(const Selection& selection) {
  const wire::Selection message = ToWire(selection);
  for (size_t partition = 0; partition < drafts_.size(); ++partition) {
    *RoomIn(partition, message.ByteSizeLong() + 8).part.add_deletions() = message;
  }
}

void RecordBuilder::AddDeletedThrough(uint64_t record) {
  for (size_t partition = 0; partition < drafts_.size(); ++partition) {
    RoomIn(partition, 16).part.set_deleted_through(record);
  }
}

RecordBuilder::Draft& RecordBuilder::RoomIn(size_t partition, size_t bytes) {
  Draft& draft = drafts_[partition];
  if (draft.bytes + bytes > kMaxRecordBytes) [[unlikely]]
    Close(partition);
  draft.bytes += bytes;
  return draft;
}

void RecordBuilder::Close(size_t partition) {
  Draft& draft = drafts_[partition];
  if (draft.bytes == 0) return;
  draft.part.set_workspace(workspace_);
  if (JournalRecord& samples = draft.samples; !samples.samples.empty()) {
    draft.part.set_dictionary(dictionary_.random);
    draft.part.set_last_record(dictionary_.last_record);
    if (!draft.definitions.empty()) CompressDefinitions(draft);
    if (!samples.histograms.empty()) samples.histograms.resize(samples.samples.size());
    samples.Encode(*draft.part.mutable_samples());
    samples.samples.clear();
    samples.histograms.clear();
  }
  const size_t bytes = draft.part.ByteSizeLong();
  if (records_.empty() || records_.back().size() + bytes > kMaxRecordBytes) records_.emplace_back();
  PutVarint(records_.back(), partition);
  PutVarint(records_.back(), bytes);
  draft.part.AppendToString(&records_.back());
  draft.part.Clear();
  draft.bytes = 0;
  ++draft.serial;
}

std::vector<std::string> RecordBuilder::Take() {
  for (size_t partition = 0; partition < drafts_.size(); ++partition) Close(partition);
  return std::exchange(records_, {});
}

}  // namespace tocsin::server::cluster
