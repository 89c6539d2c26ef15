// Which replica leads each series, what it has sent, and what a standby has sent beyond that.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "server/ingest/replica_coverage.h"
#include "server/ingest/replica_election.h"
#include "storage/labels.h"
#include "storage/sample.h"

namespace tocsin::server {

// Samples of one series, oldest first, with its labels as they are stored.
struct ReplicaSamples {
  std::string workspace;
  Labels labels;
  std::vector<ReplicaSample> samples;
  // Whether the store may have another replica's for these times, from a cluster's previous leader.
  bool may_be_covered = false;

  size_t Weight() const;
};

// A standby's samples that are newer than the leader's are held in memory. They are dropped once
// the leader has sent the same times, and released for storing if it does not. Thread-safe.
class ReplicaSeries {
 public:
  struct Limits {
    size_t series = 8'000'000;              // past it, new ones are kept from every replica
    size_t held_bytes = size_t{512} << 20;  // past it, a standby only fills the leader's gaps
  };

  // What one replica has sent of one series.
  struct Arrival {
    uint64_t key = 0;  // a hash of the workspace and `labels`
    const std::shared_ptr<Replica>& sender;
    std::span<const ReplicaSample> samples;  // not empty, and oldest first
    absl::FunctionRef<Labels()> labels;      // without the replica label
    Millis now = 0;
    Millis failover_timeout = 0;
  };

  // The samples that are in neither list are duplicates, or are held.
  struct Verdict {
    std::vector<ReplicaSample> keep;
    // Only the store can tell whether another replica has sent these times.
    std::vector<ReplicaSample> unknown;
    bool from_leader = false;
    Millis led_from = 0;  // from this time on, the stored samples are the leader's
  };

  // `election` must outlive this.
  ReplicaSeries(ReplicaElection& election, Limits limits) : election_(election), limits_(limits) {}

  // Adds to the lists of `verdict`, and takes it that they will be stored.
  void Judge(const Arrival& arrival, Verdict& verdict);
  // They were not stored after all.
  void NoteFailedWrite(uint64_t key);
  bool IsLedByAnother(uint64_t key, const Replica& sender);
  // Up to `time`, the store has nothing that is newer than the leader's samples.
  void NoteNothingStoredUntil(uint64_t key, Millis time);
  // From `time` on, the store has only the leader's samples.
  void NoteLedFrom(uint64_t key, Millis time);
  // Samples have been deleted, so only the store can tell which times are covered.
  void NoteDeletion();
  // Forgets every series, with what is held or released.
  void Clear();

  // Releases what has waited in vain, and forgets idle series. Call it about once a second. When
  // `stopping`, it releases all that is held.
  void ReleaseOverdue(Millis now, bool stopping);
  // The caller stores these. What it cannot store now, it releases again.
  std::vector<ReplicaSamples> TakeReleased();
  void Release(ReplicaSamples released);

 private:
  static constexpr Millis kNever = std::numeric_limits<Millis>::max();

  struct Held : ReplicaSamples {
    std::shared_ptr<Replica> sender;
    Millis failover_timeout = 0;
    // Since when there have been two or more. One alone may only precede the leader's next scrape.
    Millis several_since = kNever;
  };

  struct Series {
    std::shared_ptr<Replica> leader;
    std::unique_ptr<Held> held;
    // These four are times of samples.
    Millis covered_from = 0;  // from here to `newest` there is no gap
    Millis newest = 0;
    Millis led_from = 0;     // earlier ones may have come from another replica
    Millis clear_until = 0;  // see NoteNothingStoredUntil
    Millis heard = 0;
    int32_t interval = 0;    // see replica_coverage.h
    bool ended = false;      // the newest sample is a stale marker
    bool shared = false;     // more than one replica has sent it
    bool inherited = false;  // its leader is a Replica::inherited_leader that has sent nothing new
  };

  struct Shard {
    absl::Mutex mutex;
    absl::flat_hash_map<uint64_t, Series> series ABSL_GUARDED_BY(mutex);
    // Includes every series that holds two or more samples.
    absl::flat_hash_set<uint64_t> waiting ABSL_GUARDED_BY(mutex);
  };

  Shard& ShardOf(uint64_t key) { return shards_[key % shards_.size()]; }
  void Change(uint64_t key, absl::FunctionRef<void(Series&)> change);
  Series NewSeries(const Arrival& arrival);
  void ChooseLeader(Series& series, const Arrival& arrival);
  void HandOver(Series& series, const std::shared_ptr<Replica>& successor,
                std::span<const ReplicaSample> samples, Millis now, Millis timeout);
  static void Advance(Series& series, std::span<const ReplicaSample> samples);
  void Hold(Series& series, const Arrival& arrival, std::span<const ReplicaSample> samples);
  // Takes the place of Hold when the memory for that is used up.
  void KeepOnlyGaps(const Series& series, std::span<const ReplicaSample> samples, Millis now,
                    Verdict& verdict);
  // Whether another replica's samples may be stored already, near the `first` of a new series.
  bool MayBeCovered(const Arrival& arrival, Millis first);
  void ReleaseWaiting(Shard& shard, Millis now);
  // Releases and forgets the shard's idle series, or all of them.
  void Sweep(Shard& shard, Millis now, bool all);
  // Before the leader's new `samples` advance the series.
  void DropHeldUpTo(Series& series, std::span<const ReplicaSample> samples);
  std::unique_ptr<Held> TakeHeld(Series& series);
  // Makes the standby the leader.
  void ReleaseHeld(Series& series, Millis now, Millis timeout);

  ReplicaElection& election_;
  const Limits limits_;
  std::array<Shard, 64> shards_;
  std::atomic<size_t> held_bytes_ = 0;  // with what is released and not yet taken
  std::atomic<Millis> first_arrival_ = kNever;
  std::atomic<Millis> warned_at_ = 0;
  std::atomic<Millis> swept_at_ = 0;
  std::atomic<size_t> sweeps_ = 0;

  absl::Mutex released_mutex_;
  std::vector<ReplicaSamples> released_ ABSL_GUARDED_BY(released_mutex_);
};

}  // namespace tocsin::server
