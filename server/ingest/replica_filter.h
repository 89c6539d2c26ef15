// Stores one copy of each series that replicas send, without their replica label.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "server/ingest/replica_election.h"
#include "server/ingest/replica_series.h"
#include "storage/admission.h"
#include "storage/sample_store.h"

namespace tocsin::server {

// For one request. Each series is judged by its own labels, since a relay may mix the series of
// several senders. One without the replica label passes. Not thread-safe.
class ReplicaFilter {
 public:
  // The references must outlive this.
  ReplicaFilter(const DeduplicationConfig& config, ReplicaElection& election, ReplicaSeries& series,
                SampleStore& store, Millis now)
      : config_(config), election_(election), series_(series), store_(store), now_(now) {}

  // As SampleStore::Write. `unwritten` lacks the samples that had to be compared with stored ones.
  absl::StatusOr<WriteResult> Write(const WriteBatch& batch, LabelResolver resolve);

  // The samples that were left out, or held.
  size_t duplicates() const { return duplicates_; }

 private:
  // Samples that must be compared with the stored ones, by the keys of their series.
  struct Unknown {
    absl::flat_hash_map<uint64_t, size_t> places;
    std::vector<uint64_t> keys;
    std::vector<Millis> led_from;  // as in Verdict
    std::vector<ReplicaSamples> series;
  };

  // False for a series that is to be stored as it is. Otherwise it sets `sender_`.
  bool FindSender(std::string_view workspace, const std::vector<Label>& labels);
  // Leaves in `verdict_.keep` those of `samples_` that can be stored at once.
  void Judge(uint64_t key, std::string_view workspace, const std::vector<Label>& labels,
             const AcceptedTimes& accepted);
  absl::Status StoreUncovered(bool from_leader, WriteResult& result);
  // Of `count` series of `unknown_`, starting at `first`.
  void DropCovered(bool from_leader, size_t first, size_t count);
  // The leader's own samples cover nothing: it may send them again, or send older ones later.
  void DropCoveredOfLeader(size_t index, std::span<const Millis> stored, Millis read_until);

  const DeduplicationConfig& config_;
  ReplicaElection& election_;
  ReplicaSeries& series_;
  SampleStore& store_;
  const Millis now_;
  size_t duplicates_ = 0;

  std::shared_ptr<Replica> sender_;     // of the latest series
  std::vector<ReplicaSample> samples_;  // likewise
  std::vector<ReplicaSample> sorted_;
  ReplicaSeries::Verdict verdict_;
  // These are of the current slice.
  std::vector<uint64_t> kept_keys_;
  std::array<Unknown, 2> unknown_;  // indexed by Verdict::from_leader
};

// Whether any series of the batch comes from a replica.
bool HasReplicaLabel(const DeduplicationConfig& config, const WriteBatch& batch,
                     LabelResolver resolve);

// Stores what `series` has released. After an error, that waits for the next call.
absl::Status StoreReleasedSamples(ReplicaSeries& series, SampleStore& store);

}  // namespace tocsin::server
