// The cluster library spreads series over several nodes, through replicated logs in NATS JetStream.
// Start here: Cluster joins, and runs the background tasks. Membership holds the leases,
// LocalReplicas follows the logs, ClusterStore reads and writes samples, LeaderState stores the
// alerting state, and forwarding.h passes API calls to the leader.
#pragma once

#include <absl/synchronization/mutex.h>

#include <deque>
#include <memory>
#include <optional>

#include "base/periodic_task.h"
#include "base/thread_pool.h"
#include "server/auth/tokens.h"
#include "server/cluster/cluster_store.h"
#include "server/cluster/identity.h"
#include "server/cluster/state_log.h"

namespace tocsin::server::cluster {

// What the cluster needs of the server that it is part of. Thread-safe. Lead and StepDown
// alternate, on one thread.
class Host {
 public:
  virtual ~Host() = default;

  virtual const query::Engine& engine() const = 0;
  virtual Tokens& tokens() = 0;

  // Starts alerting on this state. The result keeps alive all that its calls use.
  virtual absl::StatusOr<std::shared_ptr<LeaderApis>> Lead(
      const std::shared_ptr<KeyValueStore>& state) = 0;
  virtual void StepDown() = 0;

  // Adds the writes that this node has deferred, and the digest of its configuration.
  virtual void Report(wire::Heartbeat& heartbeat) const = 0;
  // Tells alerting that some node has deferred a write to the workspace, or that no node can take
  // writes.
  virtual void NoteRefusedWrites(std::string_view workspace) = 0;
  virtual void NoteStall() = 0;
};

// All that is referred to must outlive the cluster.
struct ClusterSetup {
  ClusterOptions options;  // with an address to advertise
  DataFolder folder;
  StoreOptions store;
  query::EngineOptions query;
  std::shared_ptr<TlsContext> tls;
  const Clock& clock;
  ThreadPool& pool;
  Host& host;
};

// Thread-safe.
class Cluster {
 public:
  // Tries until NATS answers. `pause` waits between tries, and returns false to give up: Cancelled.
  static absl::StatusOr<std::unique_ptr<Cluster>> Join(ClusterSetup setup,
                                                       const std::function<bool(Millis)>& pause);
  Cluster(const Cluster&) = delete;
  ~Cluster();

  // Starts the background tasks. They call the host, open partitions and may make this node the
  // leader.
  void Start();
  // Stops the tasks and releases the leases, so that other nodes take over at once.
  void Stop();

  // Whether it should start to take calls of the public API.
  bool IsReady() const;
  // Whether it was removed from the cluster, and owns nothing any more.
  bool HasLeft() const;

  ClusterStore& store() { return *store_; }
  const ClusterContext& context() const { return *context_; }
  Host& host() const { return setup_.host; }
  // The bearer token that other nodes send with their requests to this one.
  const std::string& secret() const { return secret_; }

  // Null unless this node leads and holds its lease.
  std::shared_ptr<LeaderApis> leader_apis() const;
  // Whether a piece of work that needs one node, such as a scrape target, is this one's.
  bool IsAssigned(std::string_view work) const;

  // Loads the host's tokens from this node's copy of the state, once that has `record`.
  absl::Status LoadTokens(uint64_t record);
  // Called on the leader: makes every live node load the current tokens.
  absl::Status BroadcastTokens();

 private:
  explicit Cluster(ClusterSetup setup);

  absl::Status TryToJoin(bool adopting);
  wire::Heartbeat OwnHeartbeat() const;
  // Each repeats on a thread of its own.
  absl::Status RenewLeases();
  absl::Status UpdateReplicas();
  absl::Status RefreshReadPosition();
  absl::Status MaintainDirectConnection();
  absl::Status RenewTrustInTokens();
  absl::Status UpdateStatsReport();
  absl::Status UpdateLayout();
  absl::Status TrimLogs();
  absl::Status MaintainLeadership();

  absl::Status TrimStateLog(const View& view);
  absl::Status TrimSampleLog(const View& view);
  absl::Status BecomeLeader();
  void StepDown();

  const ClusterSetup setup_;
  const std::string secret_ = RandomId();
  const query::Engine partition_engine_;
  std::optional<Identity> identity_;
  std::unique_ptr<Nats> nats_;
  std::optional<Logs> logs_;
  std::optional<LogAppender> appender_;
  std::unique_ptr<Membership> membership_;
  std::optional<Peers> peers_;
  std::optional<ReadPosition> read_position_;
  std::optional<LocalReplicas> replicas_;
  std::optional<ClusterContext> context_;
  std::optional<ClusterStore> store_;

  std::atomic<Millis> started_at_ = 0;
  std::atomic<bool> stopping_ = false;
  std::atomic<Millis> may_not_lead_until_ = 0;
  std::atomic<bool> logs_are_filling_ = false;
  std::atomic<bool> crowded_ = false;  // whether any node refuses new series
  uint64_t deferred_writes_ = 0;       // only UpdateLayout uses it
  bool old_logs_emptied_ = false;      // only TrimLogs uses it

  absl::Mutex token_mutex_;
  std::atomic<uint64_t> token_version_ = 0;
  std::atomic<bool> has_current_tokens_ = false;  // or had, at some time

  mutable absl::Mutex mutex_;
  // The heartbeat's statistics, cached so that renewing a lease never waits for a store.
  wire::Heartbeat stats_report_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<LeaderState> state_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<LeaderApis> apis_ ABSL_GUARDED_BY(mutex_);

  std::deque<PeriodicTask> tasks_;  // each may need those before it
  std::optional<PeriodicTask> leadership_task_;
};

}  // namespace tocsin::server::cluster
