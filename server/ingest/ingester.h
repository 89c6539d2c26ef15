// Where every protocol's samples enter the store, and the place to start in server/ingest.
//
// An endpoint (ingest_api.h) calls Ingester::Ingest with its protocol's decoder, which has a folder
// of its own. The decoder fills a WriteSession, which writes to the store, by way of
// replica_filter.h if HA pairs are de-duplicated; start_zeros.h then gives new counters their zero.
// scrape/ pulls samples and takes the same path. leader_writes.h says what differs in a cluster.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "server/ingest/raw_write.h"
#include "server/ingest/replica_election.h"
#include "server/ingest/replica_series.h"
#include "server/ingest/start_zeros.h"
#include "server/ingest/write_session.h"
#include "storage/admission.h"
#include "storage/sample_store.h"

namespace tocsin::server {

struct OtlpConfig;

// The sums of the reports since the start.
struct IngestTotals {
  std::atomic<uint64_t> written = 0;
  std::atomic<uint64_t> refused = 0;
  std::atomic<uint64_t> unreadable = 0;
  std::atomic<uint64_t> duplicates = 0;
};

// The good part may have been stored whatever the status is.
struct IngestOutcome {
  absl::Status status;
  IngestReport report;
  size_t duplicates = 0;          // samples that were left out because another replica leads
  size_t refused_histograms = 0;  // of the report's `histograms`
  size_t points = 0;              // of OTLP
};

// How a node of a cluster reaches the leader.
struct LeaderLink {
  // Whether this node leads, and holds its lease.
  std::function<bool()> leads;
  // An error means that the leader's answer did not come.
  std::function<absl::StatusOr<IngestOutcome>(const RawWrite&)> pass;
};

// What a decoder returns once it meets something that only the leader can store.
inline absl::Status NeedsLeader() { return absl::AbortedError("this node does not lead"); }

// Thread-safe.
class Ingester {
 public:
  // `on_push_back` is given the workspace of each write that has to be sent again. The store and
  // the clock must outlive this. A single node has no `leader`.
  Ingester(SampleStore& store, const Clock& clock,
           std::function<void(std::string_view)> on_push_back,
           std::optional<LeaderLink> leader = std::nullopt);

  // Runs `decode` on a session of the workspace. The status is InvalidArgument or Unimplemented if
  // the whole request is unusable, and Unavailable for any trouble of the store.
  IngestOutcome Ingest(Protocol protocol, std::string_view workspace,
                       absl::FunctionRef<absl::Status(WriteSession&)> decode);
  // The same, but if the request turns out to need the leader, `write` is passed to that. `decode`
  // may fill in its bodies.
  IngestOutcome IngestOrPass(const RawWrite& write,
                             absl::FunctionRef<absl::Status(WriteSession&)> decode);
  // Only in a cluster.
  IngestOutcome PassToLeader(const RawWrite& write);

  // Switches de-duplication on or off for remote write, text, gRPC and OTLP. Leaders are kept.
  void Deduplicate(std::optional<DeduplicationConfig> config);
  const ReplicaElection& election() const { return election_; }
  // Stores what a standby sent and its leader did not. Call it about once a second, and on
  // stopping.
  absl::Status StoreHeldSamples(bool stopping);
  // For a change of a cluster's leader: drops the held samples, and all that it knows of replicas
  // but `standbys`.
  void ResetReplicas(const state::Standbys& standbys);
  // Call it with StoreStats::deletions, so that a replica can send deleted samples again.
  void NoteDeletions(uint64_t count) {
    if (deletions_.exchange(count) != count) replica_series_.NoteDeletion();
  }

  // How OTLP's metrics are named and stored from now on.
  void ConfigureOtlp(const OtlpConfig& config);
  std::shared_ptr<const OtlpConfig> otlp() const;

  // For an endpoint that turned a write away, for overload, before it came here.
  void NotePushBack(std::string_view workspace);

  Millis Now() const { return clock_.Now(); }
  const SampleStore& store() const { return store_; }
  // The times that the store takes now. A delta's time is checked before it is counted, or it would
  // move a total to where the store refuses it.
  AcceptedTimes Accepted(std::string_view workspace) const {
    return {Now(), store_.Retention(workspace)};
  }
  const IngestTotals& totals(Protocol protocol) const {
    return totals_[static_cast<size_t>(protocol)];
  }
  uint64_t push_backs() const { return push_backs_; }
  // The workspaces in which a write was turned away in the last few seconds.
  std::vector<std::string> RecentPushBacks() const;

 private:
  // Leaves the outcome uncounted, and its status as `decode` gave it.
  IngestOutcome Decode(Protocol protocol, std::string_view workspace,
                       absl::FunctionRef<absl::Status(WriteSession&)> decode);
  IngestOutcome Count(Protocol protocol, std::string_view workspace, IngestOutcome outcome);
  bool ChoosesReplicas() const { return !leader_ || leader_->leads(); }
  // Null if it is off for the protocol.
  std::shared_ptr<const DeduplicationConfig> DeduplicationFor(Protocol protocol) const;

  SampleStore& store_;
  const Clock& clock_;
  const std::function<void(std::string_view)> on_push_back_;
  const std::optional<LeaderLink> leader_;
  StartZeros start_zeros_{store_, clock_};
  std::array<IngestTotals, kProtocolNames.size()> totals_;
  std::atomic<uint64_t> push_backs_ = 0;
  mutable absl::Mutex push_back_mutex_;
  // By workspace: the steady time at which a write was last turned away.
  std::map<std::string, Millis> recent_push_backs_ ABSL_GUARDED_BY(push_back_mutex_);

  std::atomic<bool> deduplicating_ = false;  // spares the lock
  mutable absl::Mutex mutex_;
  std::shared_ptr<const DeduplicationConfig> deduplication_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const OtlpConfig> otlp_ ABSL_GUARDED_BY(mutex_);
  std::atomic<uint64_t> deletions_ = 0;
  ReplicaElection election_;
  ReplicaSeries replica_series_{election_, {}};
};

}  // namespace tocsin::server
