#include "server/node/node.h"

#include <xxhash.h>

#include <set>
#include <string>
#include <utility>

#include "base/file.h"
#include "base/log.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/wakeup.h"
#include "server/cluster/adoption.h"
#include "server/cluster/cluster_api.h"
#include "server/cluster/forwarding.h"
#include "server/ingest/leader_writes.h"
#include "server/node/config.h"
#include "server/node/problems.h"

namespace tocsin::server {
namespace {

// A write must reach the disk within a second, and the sync itself takes part of that.
constexpr Millis kSyncPause = 400;
constexpr Millis kMaintenancePause = 250;
constexpr Millis kObjectRestorePause = 5 * kSecond;

uint64_t DigestOfFiles(std::span<const std::filesystem::path> files, uint64_t digest) {
  for (const std::filesystem::path& file : files) {
    const std::string text = ReadFile(file).value_or("");
    digest = XXH3_64bits_withSeed(text.data(), text.size(), digest);
  }
  return digest;
}

absl::Status CheckFitsSingleNode(const DataFolder& folder) {
  std::error_code unknown;
  if (std::filesystem::exists(folder.cluster, unknown)) {
    return FailedPrecondition("{} belongs to a node of a cluster; give --cluster.nats-url",
                              folder.root.string());
  }
  for (const std::filesystem::path& store : cluster::SingleNodeStores(folder)) {
    if (store == folder.series) continue;
    return FailedPrecondition(
        "{} holds the backup of a cluster; move it into a new one with --cluster.adopt",
        folder.root.string());
  }
  return absl::OkStatus();
}

std::shared_ptr<const prometheus_operator::Context> ObjectContextOf(const Config& config) {
  if (!config.prometheus_operator) return nullptr;
  return std::make_shared<const prometheus_operator::Context>(prometheus_operator::Context{
      *config.prometheus_operator, config.root["global"], config.alerting.notify, config.scraping});
}

std::optional<LeaderLink> LinkToLeader(const cluster::Cluster* cluster) {
  if (cluster == nullptr) return std::nullopt;
  const auto pass = [cluster](const RawWrite& write) {
    return PassWrite(write, [cluster](const HttpRequest& request) {
      return cluster::ForwardToLeader(cluster->context(), request);
    });
  };
  return LeaderLink{[cluster] { return cluster->leader_apis() != nullptr; }, pass};
}

// Tells whether targets from before alerting's start are still unknown. Once a workspace has had
// them all, a new job that finds nothing hides none, and must not hold back the others' recoveries.
// Thread-safe.
class TargetsFromBeforeStart {
 public:
  // Within `grace`, jobs from before the start may still be coming back.
  explicit TargetsFromBeforeStart(Millis grace) : settled_at_(SteadyNow() + grace) {}

  bool AreMissing(const scrape::Scraper& scraper, std::string_view workspace) {
    const std::string name(workspace);
    const bool settled = SteadyNow() >= settled_at_ && scraper.Workspaces().contains(name);
    const bool lacks = scraper.LacksTargets(workspace);
    const absl::MutexLock lock(&mutex_);
    if (settled && !lacks) complete_.insert(name);
    return lacks && !complete_.contains(name);
  }

 private:
  const Millis settled_at_;  // by the steady clock
  absl::Mutex mutex_;
  std::set<std::string> complete_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

Node::Node(ServeOptions options, const Clock& clock)
    : options_(std::move(options)),
      clock_(clock),
      started_(clock.Now()),
      retentions_(options_.retention, options_.cluster.enabled(), clock, SteadyNow),
      config_files_(options_.config_files),
      config_loaded_(started_),
      tokens_(clock, options_.network.allow_remote_access, options_.file_tokens),
      engine_(options_.query, &pool_),
      objects_(clock),
      scheduled_backups_(clock, [this] {
        const auto current = leader_services();
        return current == nullptr ? nullptr : current->shared_state();
      }) {}

Node::~Node() {
  scheduled_backups_.Stop();
  if (remote_writer_) remote_writer_->Stop();
  // The cluster's threads use members that are destroyed before it.
  if (cluster_ != nullptr) cluster_->Stop();
}

absl::StatusOr<std::unique_ptr<Node>> Node::Open(const ServeOptions& options, const Clock& clock,
                                                 const std::function<bool(Millis)>& pause) {
  std::unique_ptr<Node> node(new Node(options, clock));
  const absl::MutexLock lock(&node->reload_mutex_);
  // First, so that a mistake in the file is reported at once and creates no folder.
  ASSIGN_OR_RETURN(Config config, node->ReadConfig());
  node->max_exemplars_ = config.max_exemplars;  // for reading the saved ones
  node->tokens_.SetOidc(config.oidc);           // before a cluster loads its tokens
  RETURN_IF_ERROR(node->OpenStores(pause));
  node->remote_writer_.emplace(*node->store_, node->folder_.root / "remote-write", clock);
  node->ingester_.emplace(*node->store_, clock,
                          std::bind_front(&Node::NoteRefusedWrites, node.get()),
                          LinkToLeader(node->cluster_.get()));
  node->objects_.Configure(ObjectContextOf(config));
  node->Use(std::move(config));

  scrape::TargetShare share;
  if (node->cluster_ != nullptr) {
    share = std::bind_front(&cluster::Cluster::IsAssigned, node->cluster_.get());
  } else {
    RETURN_IF_ERROR(node->tokens_.Load(*node->own_state_));
    RETURN_IF_ERROR(node->OpenLeaderServices(node->own_state_).status());
  }
  node->scraper_.emplace(*node->ingester_, node->folder_.root / "targets", std::move(share));
  return node;
}

absl::Status Node::OpenStores(const std::function<bool(Millis)>& pause) {
  ASSIGN_OR_RETURN(folder_, OpenDataFolder(options_.data_folder));
  StoreOptions store = options_.store;
  store.retention_policy = &retentions_;
  store.max_exemplars = [this] { return max_exemplars_.load(); };
  store.retention_bytes = options_.retention.bytes.value_or(0);  // which a cluster refuses
  if (options_.cluster.enabled()) {
    ASSIGN_OR_RETURN(cluster_,
                     cluster::Cluster::Join({options_.cluster, folder_, store, options_.query,
                                             options_.network.http.tls, clock_, pool_, *this},
                                            pause));
    store_ = &cluster_->store();
    store_admin_ = &cluster_->store();
    RETURN_IF_ERROR(MarkCurrentFormat(folder_.root));
  } else {
    RETURN_IF_ERROR(CheckFitsSingleNode(folder_));
    ASSIGN_OR_RETURN(own_store_, Store::Open(folder_.series, store, clock_));
    ASSIGN_OR_RETURN(own_state_, OpenKeyValueStore(folder_.state, {.reserve_disk = true}));
    store_ = own_store_.get();
    store_admin_ = own_store_.get();
  }
  backup_source_ = WholeBackups(cluster_ == nullptr ? LocalBackup(*own_store_, *own_state_, folder_)
                                                    : cluster::ClusterBackup(*cluster_));
  // Only now is it certain that no other process uses the folder.
  std::error_code ignored;
  std::filesystem::remove_all(folder_.scratch, ignored);
  return absl::OkStatus();
}

void Node::Use(Config config) {
  store_admin_->SetLimits(config.workspaces);
  max_exemplars_ = config.max_exemplars;
  {
    const absl::MutexLock lock(&settings_mutex_);
    trace_url_ = config.alerting.trace_url;
    external_labels_ = config.alerting.external_labels;
  }
  retentions_.Configure(RetentionsIn(config));
  ingester_->Deduplicate(config.deduplication);
  ingester_->ConfigureOtlp(config.otlp);
  remote_writer_->Apply(config.remote_write);
  tokens_.SetOidc(config.oidc);
  scheduled_backups_.Configure(config.backup);
  if (options_.shadow && !config.remote_write.empty()) {
    LogWarning("--shadow does not stop remote_write, so its destination may get samples twice");
  }
  if (cluster_ != nullptr && !config_files_.empty()) {
    config_digest_ = DigestOfFiles(config.alerting.rule_files, DigestOfFiles(config_files_, 0));
  }
  config_ = std::make_unique<Config>(std::move(config));
}

ConfiguredRetentions Node::RetentionsIn(const Config& config) const {
  ConfiguredRetentions given = {.file_was_read = !config_files_.empty(),
                                .history = config.history_retention,
                                .time = config.retention,
                                .bytes = config.retention_bytes};
  for (const auto& [workspace, limits] : config.workspaces) {
    if (limits.retention) given.workspaces[workspace] = *limits.retention;
  }
  return given;
}

rules::AlertingConfig Node::AlertingOf(const Config& config) const {
  rules::AlertingConfig alerting = config.alerting;
  objects_.table().AddRules(alerting);
  for (const DiscoveredAlertmanagers& item : config.alertmanagers) {
    alerting.notify.forward.emplace_back(item.target).discover = [this, item] {
      return item.Urls(*scraper_);
    };
  }
  alerting.notify.history_retention = retentions_.HistoryRetention(RetentionsIn(config));
  return alerting;
}

absl::Status Node::UpdateRetentions() {
  if (const auto current = leader_services()) return retentions_.Save(current->state());
  // A copy of the state that lags may have a shorter retention than the cluster's.
  const std::shared_ptr<const KeyValueStore> state = CopyOfState();
  return state == nullptr ? absl::OkStatus() : retentions_.Follow(*state);
}

std::shared_ptr<const KeyValueStore> Node::CopyOfState() {
  if (!cluster_->IsReady()) return nullptr;
  const auto database = cluster_->context().replicas.state().database();
  if (database == nullptr) return nullptr;
  return {database, &static_cast<const cluster::StateDatabase&>(*database).store()};
}

void Node::ApplyScrapeJobs() {
  if (!scraping_) return;
  scrape::ScrapeConfig scraping = config_->scraping;
  objects_.table().AddJobs(scraping);
  scraper_->Apply(scraping);
  std::vector<scrape::TargetSource> sources;
  for (const DiscoveredAlertmanagers& item : config_->alertmanagers) {
    sources.insert(sources.end(), item.sources.begin(), item.sources.end());
  }
  scraper_->Follow(sources);
}

absl::Status Node::RestoreObjectsFromLeader() {
  if (objects_.context() == nullptr || leader_services() != nullptr) return absl::OkStatus();
  const std::shared_ptr<const KeyValueStore> state = CopyOfState();
  return state == nullptr ? absl::OkStatus() : objects_.Restore(*state);
}

absl::Status Node::FollowObjects() {
  objects_.Poll();
  absl::Status status;
  if (const auto current = leader_services()) {
    // First, so that no alert is stored without its rule.
    status = objects_.table().Save(current->state());
  } else if (SteadyNow() >= next_object_restore_) {
    next_object_restore_ = SteadyNow() + kObjectRestorePause;
    status = RestoreObjectsFromLeader();
  }
  const absl::MutexLock lock(&reload_mutex_);
  const prometheus_operator::ObjectChanges changes = objects_.table().TakeChanges();
  if (changes.jobs) ApplyScrapeJobs();
  object_rules_pending_ |= changes.alerting;
  if (const auto current = leader_services(); object_rules_pending_ && current != nullptr) {
    RETURN_IF_ERROR(current->definitions().Reload(AlertingOf(*config_)));
  }
  object_rules_pending_ = false;
  return status;
}

absl::StatusOr<std::shared_ptr<LeaderServices>> Node::OpenLeaderServices(
    const std::shared_ptr<KeyValueStore>& state) {
  const auto may_act = [this] {
    return cluster_ == nullptr || cluster_->context().membership.leads();
  };
  const auto load_tokens = [this] {
    return cluster_ == nullptr ? tokens_.Load(*own_state_) : cluster_->BroadcastTokens();
  };
  const auto write = [this, may_act](std::string_view workspace,
                                     std::span<const LabelledSample> samples) {
    return may_act() ? store_->Write(workspace, samples, SeriesOrigin::kTocsin)
                     : Unavailable("this node's lease has lapsed");
  };
  const auto earlier = std::make_shared<TargetsFromBeforeStart>(options_.rules_grace);
  const auto lacks_targets = [this, earlier](std::string_view workspace) {
    return earlier->AreMissing(*scraper_, workspace);
  };
  const rules::AlertingEnvironment alerting = {
      .clock = clock_,
      .state = *state,
      .source = *store_,
      .engine = engine_,
      .write = write,
      .workspaces = [this] { return store_->Workspaces(); },
      .may_act = may_act,
      .may_expire = std::bind_front(&Retentions::TrustsClock, &retentions_),
      .problems = std::bind_front(ProblemsOnAllNodes, std::ref(*this)),
      .lacks_targets = lacks_targets};
  retentions_.Save(*state).IgnoreError();  // The task tries again, and logs.
  // Before alerting starts, which ends the alerts of every rule that it is not given.
  RETURN_IF_ERROR(objects_.Restore(*state));
  const auto add_routes = [this](rules::NotifyConfig& notify) {
    objects_.table().AddRoutes(notify);
  };
  ASSIGN_OR_RETURN(const std::shared_ptr<LeaderServices> opened,
                   LeaderServices::Open({options_, *store_, *ingester_, state, alerting, tokens_,
                                         load_tokens, add_routes},
                                        AlertingOf(*config_)));
  const absl::MutexLock lock(&leader_mutex_);
  return leader_services_ = opened;
}

std::shared_ptr<LeaderServices> Node::leader_services() const {
  const absl::MutexLock lock(&leader_mutex_);
  return leader_services_;
}

absl::StatusOr<std::shared_ptr<cluster::LeaderApis>> Node::Lead(
    const std::shared_ptr<KeyValueStore>& state) {
  const absl::MutexLock lock(&reload_mutex_);
  ASSIGN_OR_RETURN(const std::shared_ptr<LeaderServices> opened, OpenLeaderServices(state));
  auto apis = std::make_shared<cluster::LeaderApis>();
  opened->AddApis(apis->http, apis->rpc);
  apis->metadata = [opened](std::string_view workspace) { return opened->Metadata(workspace); };
  opened->Start();
  return apis;
}

void Node::StepDown() {
  absl::ReleasableMutexLock lock(&leader_mutex_);
  const std::shared_ptr<LeaderServices> leaving = std::move(leader_services_);
  lock.Release();
  leaving->Stop();
}

void Node::Report(wire::Heartbeat& heartbeat) const {
  heartbeat.set_deferred_writes(ingester_->push_backs());
  for (const auto& name : ingester_->RecentPushBacks()) heartbeat.add_deferring_workspaces(name);
  heartbeat.set_config_digest(config_digest_);
}

void Node::NoteRefusedWrites(std::string_view workspace) {
  if (const auto current = leader_services()) current->alerting().NoteRefusedWrites(workspace);
}

void Node::NoteStall() {
  if (const auto current = leader_services()) current->alerting().NoteStall();
}

absl::StatusOr<std::vector<MetricMetadata>> Node::Metadata(std::string_view workspace) {
  if (cluster_ == nullptr) return leader_services()->Metadata(workspace);
  auto all = cluster::MetadataFromLeader(cluster_->context(), workspace);
  if (all.ok()) return all;
  return store_->Metadata(workspace);  // without the metrics that rules record
}

void Node::Start() {
  // In a cluster, each replica syncs itself.
  if (own_store_ != nullptr) {
    syncer_.emplace("syncing the journal", kSyncPause, clock_,
                    [this] { return own_store_->Sync(); });
  }
  maintainer_.emplace("maintaining the store", kMaintenancePause, clock_,
                      [this] { return store_admin_->Maintain(); });
  retention_updater_.emplace("keeping the retentions", kMaintenancePause, clock_,
                             [this] { return UpdateRetentions(); });
  failover_.emplace("storing a standby's samples", kSecond, clock_, [this] {
    // In a cluster, another node may have been asked for a deletion.
    if (cluster_ != nullptr) ingester_->NoteDeletions(store_admin_->Stats().deletions);
    return ingester_->StoreHeldSamples(/*stopping=*/false);
  });
  cluster_ == nullptr ? leader_services()->Start() : cluster_->Start();
  object_follower_.emplace("following the operator's objects", kMaintenancePause, clock_,
                           [this] { return FollowObjects(); });
  scheduled_backups_.Start(backup_source_);
}

void Node::StartScraping() {
  const absl::MutexLock lock(&reload_mutex_);
  // The scraper forgets the targets of jobs that it is not given.
  RestoreObjectsFromLeader().IgnoreError();  // The task tries again, and logs.
  scraping_ = true;
  ApplyScrapeJobs();
}

absl::Status Node::Stop() {
  scheduled_backups_.Stop();
  objects_.Stop();
  object_follower_.reset();
  scraper_->Stop();
  failover_.reset();
  if (const absl::Status status = ingester_->StoreHeldSamples(/*stopping=*/true); !status.ok()) {
    LogWarning("cannot store a standby's samples: {}", Message(status));
  }
  remote_writer_->Stop();
  cluster_ == nullptr ? leader_services()->Stop() : cluster_->Stop();
  retention_updater_.reset();
  // Without this, the next start only sees a slightly longer pause.
  if (own_state_ != nullptr) retentions_.Save(*own_state_, /*stopping=*/true).IgnoreError();
  maintainer_.reset();
  syncer_.reset();
  if (own_store_ == nullptr) return absl::OkStatus();
  return WithContext(own_store_->Sync(), "the last writes may not be on the disk");
}

absl::Status Node::Reload() {
  const absl::MutexLock lock(&reload_mutex_);
  absl::StatusOr<Config> config = ReadConfig();
  absl::Status status = config.status();
  const auto former_context = objects_.context();
  if (status.ok()) objects_.Configure(ObjectContextOf(*config));
  if (const std::shared_ptr<LeaderServices> current = leader_services();
      status.ok() && current != nullptr) {
    status = current->definitions().Reload(AlertingOf(*config));
  }
  config_is_current_ = status.ok();
  if (status.ok()) {
    Use(*std::move(config));
    UpdateRetentions().IgnoreError();  // The task tries again, and logs.
    ApplyScrapeJobs();
    config_loaded_ = clock_.Now();
    LogInfo("reloaded the configuration");
  } else {
    if (config.ok()) objects_.Configure(former_context);
    LogError("cannot reload, so the running configuration stays: {}", Message(status));
  }
  return status;
}

absl::StatusOr<Config> Node::ReadConfig() {
  if (config_files_.empty()) {
    std::error_code ignored;
    const auto found = std::filesystem::symlink_status(kDefaultConfigFile, ignored);
    if (found.type() == std::filesystem::file_type::not_found) {
      LogInfo("there is no {}, so no rule files are loaded", kDefaultConfigFile);
      return Config{};
    }
    // From now on it must exist: its loss must not end all alerting in silence.
    config_files_ = {kDefaultConfigFile};
  }
  ASSIGN_OR_RETURN(Config config, LoadConfig(config_files_));
  for (const std::string& warning : config.warnings) LogWarning("{}", warning);
  const std::vector<std::string> names(config_files_.begin(), config_files_.end());
  LogInfo("read {} (rule files: {}, rule groups: {}, scrape jobs: {})", Join(names, ", "),
          config.alerting.rule_files.size(), config.alerting.groups.size(),
          config.scraping.jobs.size());
  return config;
}

rules::TraceUrl Node::trace_url() const {
  const absl::MutexLock lock(&settings_mutex_);
  return trace_url_;
}

Labels Node::external_labels() const {
  const absl::MutexLock lock(&settings_mutex_);
  return external_labels_;
}

NodeStats Node::Stats() const {
  return {.started = started_,
          .config_is_current = config_is_current_,
          .config_loaded = config_loaded_,
          .failed_syncs = syncer_ ? syncer_->failures() : 0,
          .failed_maintenance = maintainer_ ? maintainer_->failures() : 0};
}

}  // namespace tocsin::server
