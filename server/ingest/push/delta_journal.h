// Which deltas have been counted, and the totals that they led to until those are stored.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/status/status.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "server/ingest/push/replicated_deltas.h"
#include "tocsin/state/ingest.pb.h"

namespace tocsin {
class Journal;
}

namespace tocsin::server {

// Holds the latest million that were added, and at most twice as many.
class RecentFingerprints {
 public:
  static constexpr size_t kGeneration = 1'000'000;

  bool Contains(uint64_t print) const { return newer_.contains(print) || older_.contains(print); }
  void Add(uint64_t print);
  void Erase(uint64_t print);
  // In an order in which they can be added again.
  void CopyTo(google::protobuf::RepeatedField<uint64_t>& out) const;

 private:
  absl::flat_hash_set<uint64_t> newer_;
  absl::flat_hash_set<uint64_t> older_;
};

// What is committed survives the death of the process. Not thread-safe.
class DeltaJournal {
 public:
  // Reads `file`, which is made at the first commit; damaged records are logged and passed over.
  // With an empty path all stays in memory.
  explicit DeltaJournal(std::filesystem::path file);
  // In a cluster's state, which must outlive this, and must take no commit after one has failed.
  explicit DeltaJournal(KeyValueStore& state);
  ~DeltaJournal();

  // Call it before the others. It reads the state, until that has succeeded once.
  absl::Status Load();

  bool HasRequest(uint64_t print) const { return requests_.Contains(print); }
  bool HasDelta(uint64_t print) const {
    return points_.Contains(print) || unanswered_.Contains(print);
  }
  // Null if the stream's total is stored. Valid until the next change.
  const state::RunningTotal* Unstored(uint64_t key) const;
  std::vector<uint64_t> UnstoredKeys(std::string_view workspace) const;
  // Whether the unstored totals take so much memory that they should be stored before more come.
  bool is_full() const { return unstored_bytes_ > size_t{128} << 20; }

  // After an error nothing has changed.
  absl::Status Commit(state::DeltaRecord record);
  // For what is true whether or not it can be written down. In a cluster it is written with the
  // next commit, or by SaveNotes.
  void Note(state::DeltaRecord record);
  absl::Status SaveNotes();
  void ForgetUnstoredBefore(Millis time);

 private:
  void Apply(state::DeltaRecord record);
  void EraseUnstored(uint64_t key);
  absl::Status Append(const state::DeltaRecord& record);
  // Replaces the file with one that has only what is in memory.
  absl::Status Rewrite();

  const std::filesystem::path path_;
  std::unique_ptr<Journal> file_;  // null until the first commit
  uint64_t rewrite_at_bytes_ = 0;
  std::optional<ReplicatedDeltas> replicated_;  // in place of the file
  bool is_loaded_ = true;

  RecentFingerprints points_;
  RecentFingerprints requests_;
  RecentFingerprints unanswered_;
  absl::flat_hash_map<uint64_t, std::unique_ptr<state::RunningTotal>> unstored_;
  size_t unstored_bytes_ = 0;
};

}  // namespace tocsin::server
