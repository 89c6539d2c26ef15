// The references by which a node's writes name their series in the log.
//
// A part defines each reference that it uses, until a record with the definition is acknowledged.
// So whoever applies the log in order, from its start or from a checkpoint, can resolve every part.
// A dictionary ends at a record whose number is fixed when it is made. Owners can therefore forget
// it without being told, and a writer sees from the number of its record whether it came too late.
#pragma once

#include <absl/synchronization/mutex.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "server/cluster/record_builder.h"
#include "storage/raw_labels_table.h"
#include "storage/write_batch.h"

namespace tocsin::server::cluster {

// Thread-safe.
class WriterDictionary {
 public:
  // What a dictionary should last, and hold.
  struct Aim {
    Millis age = 0;
    size_t series = 0;
  };

  // `newest` is the number of a recent record of the log.
  WriterDictionary(int partitions, uint64_t newest, Millis now, uint64_t records = kFewestRecords);

  const DictionaryId& id() const { return id_; }

  // Null while this one may still be used. Otherwise an empty one, which lasts as many records as
  // will meet the aim if the log and the series grow as they did.
  std::shared_ptr<WriterDictionary> Successor(uint64_t newest, Millis now, Aim aim) const;

  // For each entry, its reference if the owners have its definition.
  std::vector<std::optional<Reference>> Find(std::span<const WriteBatch::Entry> entries) const;
  // One that no series has had.
  Reference Allocate(int partition);
  // Call it once records that define these are acknowledged.
  void NoteDefined(std::span<const std::pair<SeriesKey, Reference>> defined);

 private:
  static constexpr uint64_t kFewestRecords = 20'000;

  const uint32_t partitions_;
  const uint64_t first_record_;
  const Millis made_at_;
  const DictionaryId id_;

  mutable absl::Mutex mutex_;
  // A slot here is a reference's number times the partitions, plus its partition.
  std::array<RawLabelsTable, kTableParts> tables_ ABSL_GUARDED_BY(mutex_);
  std::vector<uint32_t> next_numbers_ ABSL_GUARDED_BY(mutex_);  // by partition
  uint32_t highest_number_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t allocated_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace tocsin::server::cluster
