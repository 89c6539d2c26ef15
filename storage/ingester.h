// The write path: spellings to slots, then the journal, then the head.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>

#include <array>
#include <string>
#include <vector>

#include "storage/admission.h"
#include "storage/disk/database.h"
#include "storage/head/head.h"
#include "storage/journal_record.h"
#include "storage/write_batch.h"

namespace tocsin {

// Writes take turns, so the journal's order is the head's. Write is thread-safe; the other methods
// may run beside it, but not beside each other.
class Ingester {
 public:
  // Both must outlive it.
  Ingester(Database& database, Head& head) : database_(database), head_(head) {}

  // Puts the journals after `sealed_journal` back into the head. Call it once, before all else.
  absl::Status Recover(uint64_t sealed_journal);

  absl::StatusOr<WriteResult> Write(const WriteBatch& batch, LabelResolver resolve,
                                    const AcceptedTimes& times);

  // Freezes the head and starts a new journal. Returns the number of the last one that the frozen
  // samples came from.
  absl::StatusOr<uint64_t> Freeze();
  // Drops the frozen samples, and the idle series with their spellings.
  void DropFrozen();

 private:
  // A SeriesKey without its alignment, which saves a sixth of the largest table in memory.
  struct StoredKey {
    std::array<uint32_t, 4> words;
    bool operator==(const StoredKey&) const = default;
  };
  struct StoredKeyHash {
    size_t operator()(const StoredKey& key) const {
      return uint64_t{key.words[1]} << 32 | key.words[0];
    }
  };

  static constexpr Slot kNoSlot = UINT32_MAX;

  absl::Status Replay(Database::JournalHandle journal) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Fills slots_, with kNoSlot for the entries that have nothing to store.
  void FindSlots(const WriteBatch& batch, LabelResolver resolve, const AcceptedTimes& times,
                 WriteResult& result) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void FillRecord(const WriteBatch& batch, const AcceptedTimes& times)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Database& database_;
  Head& head_;
  uint64_t journal_number_ = 0;

  absl::Mutex mutex_;
  Database::JournalHandle journal_ ABSL_GUARDED_BY(mutex_) = nullptr;
  uint64_t next_record_ ABSL_GUARDED_BY(mutex_) = 0;
  // Which slots this process has defined in this journal.
  std::vector<bool> defined_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<StoredKey, Slot, StoredKeyHash> spellings_ ABSL_GUARDED_BY(mutex_);
  // Reused from write to write.
  std::vector<Slot> slots_ ABSL_GUARDED_BY(mutex_);
  JournalRecord record_ ABSL_GUARDED_BY(mutex_);
  std::string encoded_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tocsin
