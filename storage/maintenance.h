// Sealing, merging, expiry and deletion: when each is due, and the order of its steps.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>

#include <atomic>
#include <optional>
#include <string_view>

#include "base/clock.h"
#include "storage/disk/archive.h"
#include "storage/disk/merge.h"
#include "storage/head_writer.h"
#include "storage/store_options.h"

namespace tocsin {

// Every change goes the same way: new blocks are loaded where nothing looks for them, one synced
// record switches the catalog, and what it no longer lists is deleted. A crash between any two
// steps loses nothing. Thread-safe; calls take turns.
class Maintenance {
 public:
  // All must outlive it.
  Maintenance(const StoreOptions& options, const Clock& clock, Database& database,
              Journals& journals, Head& head, HeadWriter& ingester, Archive& archive);

  // Call it once the journal is replayed. See RetentionPolicy::NoteOpened.
  void ReportLastWrite() const;

  absl::Status RunDue();
  // Seals everything and leaves one block a day.
  // `write_records` runs after the last seal, and what it writes leaves no log either.
  absl::Status Flush(absl::FunctionRef<void()> write_records);
  // As Store's.
  absl::Status Delete(std::span<const Selection> selections,
                      absl::FunctionRef<absl::Status()> at_cutoff);
  absl::Status Checkpoint(const std::filesystem::path& folder);
  // After disk trouble: OK once writes can succeed again.
  absl::Status Resume();

  // For a writer. Waits, for a few seconds at most, if series are being added faster than the
  // running seal can let ended ones go: each seal would otherwise be longer than the one before.
  void KeepPace() const;

  // Nothing while the samples of the workspace may not expire.
  std::optional<Millis> ExpireBefore(std::string_view workspace) const;

  uint64_t seals() const { return seals_; }
  uint64_t merges() const { return merges_; }
  uint64_t damaged_days() const { return damaged_count_; }

 private:
  bool SealIsDue(Millis now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool IsCrowded() const;
  bool HalfHaveEnded(const Head::Size& size) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Seal() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // All that was written, also after a seal that failed.
  absl::Status SealAll() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Returns whether there was anything to merge.
  absl::StatusOr<bool> Merge(bool everything) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Expire() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status ExpireBySize() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // `reason` ends the line in the log.
  absl::Status DropBlocks(std::string_view reason, absl::FunctionRef<bool(const Block&)> drop)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status RunDueSteps(Millis now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const StoreOptions& options_;
  const Clock& clock_;
  Database& database_;
  Journals& journals_;
  Head& head_;
  HeadWriter& head_writer_;
  Archive& archive_;
  std::atomic<uint64_t> seals_ = 0;
  std::atomic<uint64_t> merges_ = 0;
  std::atomic<uint64_t> damaged_count_ = 0;

  mutable absl::Mutex pace_mutex_;
  bool between_seals_ ABSL_GUARDED_BY(pace_mutex_) = true;
  // The head's count of added series past which writes wait for the running seal.
  uint64_t most_added_ ABSL_GUARDED_BY(pace_mutex_) = 0;

  absl::Mutex mutex_;
  Millis head_opened_at_ ABSL_GUARDED_BY(mutex_);
  // The head's count of added series when its ended ones were last counted.
  uint64_t counted_at_ ABSL_GUARDED_BY(mutex_) = 0;
  // The last journal of the head's frozen samples.
  uint64_t frozen_journal_ ABSL_GUARDED_BY(mutex_) = 0;
  // Those that a merge could not read, which are left as they are until they expire.
  DaySet damaged_ ABSL_GUARDED_BY(mutex_);
  Millis failed_at_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tocsin
