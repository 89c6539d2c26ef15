// The node library assembles a server from the other libraries. Start at serve.h, which opens the
// ports and runs a Node. A Node is the server's state without its network listeners: the stores,
// the query engine, ingest, scraping and alerting. apis.cc adds every route and RPC.
#pragma once

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/thread_pool.h"
#include "rules/model/trace_url.h"
#include "server/api/admin/operate_api.h"
#include "server/cluster/cluster.h"
#include "server/ingest/scrape/scraper.h"
#include "server/node/leader_services.h"
#include "server/node/retentions.h"
#include "server/node/scheduled_backups.h"
#include "server/operator/follower.h"
#include "server/remote/write/remote_writer.h"

namespace tocsin::server {

struct Config;

struct NodeStats {
  Millis started = 0;
  bool config_is_current = false;  // whether the latest load succeeded
  Millis config_loaded = 0;        // when one last did
  uint64_t failed_syncs = 0;
  uint64_t failed_maintenance = 0;
};

// Thread-safe. An API module is given the parts that it needs, never the node.
class Node final : private cluster::Host {
 public:
  // Loads the configuration, opens the data folder and joins any cluster, which takes `pause` as
  // Cluster::Join does. `options` has its addresses filled in. `clock` must outlive the node.
  static absl::StatusOr<std::unique_ptr<Node>> Open(const ServeOptions& options, const Clock& clock,
                                                    const std::function<bool(Millis)>& pause);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node() override;

  // Starts checking rules and looking after the store. In a cluster, gRPC must be served by now.
  void Start();
  void StartScraping();
  // Stops the background work and syncs the store. Close the listeners first.
  absl::Status Stop();

  // Reads the configuration again, and logs the outcome. After an error the old one stays.
  absl::Status Reload();

  const ServeOptions& options() const { return options_; }
  const Clock& clock() const { return clock_; }
  SampleStore& store() { return *store_; }
  StoreAdmin& store_admin() { return *store_admin_; }
  const query::Engine& engine() const override { return engine_; }
  Tokens& tokens() override { return tokens_; }
  Ingester& ingester() { return *ingester_; }
  const scrape::Scraper& scraper() const { return *scraper_; }
  const prometheus_operator::Follower& objects() const { return objects_; }
  const remote::RemoteWriter& remote_writer() const { return *remote_writer_; }
  const Retentions& retentions() const { return retentions_; }
  // Null on a single node.
  cluster::Cluster* cluster() { return cluster_.get(); }
  // Null on a node of a cluster that does not lead.
  std::shared_ptr<LeaderServices> leader_services() const;
  const BackupSource& backup_source() const { return backup_source_; }
  const ScheduledBackups& scheduled_backups() const { return scheduled_backups_; }
  absl::StatusOr<std::vector<MetricMetadata>> Metadata(std::string_view workspace);

  rules::TraceUrl trace_url() const;
  Labels external_labels() const;
  NodeStats Stats() const;

 private:
  Node(ServeOptions options, const Clock& clock);

  absl::StatusOr<Config> ReadConfig() ABSL_EXCLUSIVE_LOCKS_REQUIRED(reload_mutex_);
  // Applies the configuration, apart from alerting and the scrape jobs.
  void Use(Config config) ABSL_EXCLUSIVE_LOCKS_REQUIRED(reload_mutex_);
  absl::Status OpenStores(const std::function<bool(Millis)>& pause);
  ConfiguredRetentions RetentionsIn(const Config& config) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(reload_mutex_);
  // The alerting configuration, with the operator's rules and the retention of alert history that
  // is in effect.
  rules::AlertingConfig AlertingOf(const Config& config) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(reload_mutex_);
  // Saves the retentions if this node may write the state, and otherwise reads the leader's.
  absl::Status UpdateRetentions();
  // This node's copy of the cluster's state; null while it may lag far behind.
  std::shared_ptr<const KeyValueStore> CopyOfState();
  void ApplyScrapeJobs() ABSL_EXCLUSIVE_LOCKS_REQUIRED(reload_mutex_);
  // Puts the changes of the operator's objects into effect. The leader stores the objects, and the
  // other nodes take from there what the API server does not tell them.
  absl::Status FollowObjects();
  absl::Status RestoreObjectsFromLeader();
  absl::StatusOr<std::shared_ptr<LeaderServices>> OpenLeaderServices(
      const std::shared_ptr<KeyValueStore>& state) ABSL_EXCLUSIVE_LOCKS_REQUIRED(reload_mutex_);

  absl::StatusOr<std::shared_ptr<cluster::LeaderApis>> Lead(
      const std::shared_ptr<KeyValueStore>& state) override;
  void StepDown() override;
  void Report(wire::Heartbeat& heartbeat) const override;
  void NoteRefusedWrites(std::string_view workspace) override;
  void NoteStall() override;

  const ServeOptions options_;
  const Clock& clock_;
  const Millis started_;
  Retentions retentions_;

  absl::Mutex reload_mutex_;
  std::vector<std::filesystem::path> config_files_ ABSL_GUARDED_BY(reload_mutex_);
  std::unique_ptr<Config> config_ ABSL_GUARDED_BY(reload_mutex_);
  bool scraping_ ABSL_GUARDED_BY(reload_mutex_) = false;
  bool object_rules_pending_ ABSL_GUARDED_BY(reload_mutex_) = false;
  Millis next_object_restore_ = 0;  // belongs to FollowObjects
  std::atomic<bool> config_is_current_ = true;
  std::atomic<Millis> config_loaded_;
  std::atomic<uint64_t> config_digest_ = 0;
  std::atomic<size_t> max_exemplars_ = 0;
  mutable absl::Mutex settings_mutex_;
  rules::TraceUrl trace_url_ ABSL_GUARDED_BY(settings_mutex_);
  Labels external_labels_ ABSL_GUARDED_BY(settings_mutex_);

  // Each may use those above it.
  DataFolder folder_;
  Tokens tokens_;
  ThreadPool pool_;
  query::Engine engine_;
  prometheus_operator::Follower objects_;
  std::unique_ptr<Store> own_store_;  // these two on a single node
  std::shared_ptr<KeyValueStore> own_state_;
  std::unique_ptr<cluster::Cluster> cluster_;
  SampleStore* store_ = nullptr;
  StoreAdmin* store_admin_ = nullptr;
  std::optional<remote::RemoteWriter> remote_writer_;
  std::optional<Ingester> ingester_;
  mutable absl::Mutex leader_mutex_;
  std::shared_ptr<LeaderServices> leader_services_ ABSL_GUARDED_BY(leader_mutex_);
  std::optional<scrape::Scraper> scraper_;
  BackupSource backup_source_;
  ScheduledBackups scheduled_backups_;
  std::optional<PeriodicTask> syncer_;
  std::optional<PeriodicTask> maintainer_;
  std::optional<PeriodicTask> retention_updater_;
  std::optional<PeriodicTask> failover_;
  std::optional<PeriodicTask> object_follower_;
};

}  // namespace tocsin::server
