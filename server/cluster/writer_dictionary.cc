#include "server/cluster/writer_dictionary.h"

#include <algorithm>

#include "server/cluster/identity.h"

namespace tocsin::server::cluster {

WriterDictionary::WriterDictionary(int partitions, uint64_t newest, Millis now, uint64_t records)
    : partitions_(partitions),
      first_record_(newest),
      made_at_(now),
      id_{RandomNumber(), newest + records},
      next_numbers_(partitions) {}

std::shared_ptr<WriterDictionary> WriterDictionary::Successor(uint64_t newest, Millis now,
                                                              Aim aim) const {
  // For the records that are on their way.
  constexpr uint64_t kMargin = 1000;
  const absl::ReaderMutexLock lock(&mutex_);
  const double spent = std::max(
      {static_cast<double>(std::max(now - made_at_, kSecond)) / static_cast<double>(aim.age),
       static_cast<double>(allocated_) / static_cast<double>(aim.series),
       static_cast<double>(highest_number_) * partitions_ / (kNoSlot / 2.0)});
  if (spent < 1 && newest + kMargin < id_.last_record) return nullptr;
  const auto used = static_cast<double>(newest - std::min(newest, first_record_));
  return std::make_shared<WriterDictionary>(
      partitions_, newest, now, kFewestRecords + static_cast<uint64_t>(1.1 * used / spent));
}

std::vector<std::optional<Reference>> WriterDictionary::Find(
    std::span<const WriteBatch::Entry> entries) const {
  constexpr size_t kPrefetchDistance = 16;
  std::vector<std::optional<Reference>> found(entries.size());
  const absl::ReaderMutexLock lock(&mutex_);
  for (size_t i = 0; i < entries.size(); ++i) {
    if (i + kPrefetchDistance < entries.size()) {
      const SeriesKey ahead = entries[i + kPrefetchDistance].key;
      tables_[ahead.high % kTableParts].Prefetch(ahead);
    }
    const Slot slot = tables_[entries[i].key.high % kTableParts].Find(entries[i].key);
    if (slot != kNoSlot) found[i] = Reference{slot % partitions_, slot / partitions_};
  }
  return found;
}

Reference WriterDictionary::Allocate(int partition) {
  const absl::MutexLock lock(&mutex_);
  const uint32_t number = next_numbers_[partition]++;
  highest_number_ = std::max(highest_number_, number);
  ++allocated_;
  return {static_cast<uint32_t>(partition), number};
}

void WriterDictionary::NoteDefined(std::span<const std::pair<SeriesKey, Reference>> defined) {
  if (defined.empty()) return;
  const absl::MutexLock lock(&mutex_);
  for (const auto& [key, reference] : defined) {
    const uint64_t slot = uint64_t{reference.number} * partitions_ + reference.partition;
    if (slot < kNoSlot) tables_[key.high % kTableParts].Set(key, static_cast<Slot>(slot));
  }
}

}  // namespace tocsin::server::cluster
