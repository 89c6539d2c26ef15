#include "server/cluster/cluster.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <limits>

#include "base/file.h"
#include "base/log.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/version.h"
#include "server/cluster/adoption.h"
#include "server/cluster/old_logs.h"
#include "server/cluster/planner.h"

namespace tocsin::server::cluster {
namespace {

constexpr Millis kRenewInterval = 500;
constexpr Millis kTaskInterval = 200;
constexpr Millis kBarrierInterval = kSecond;
constexpr Millis kTrimEvery = 5 * kSecond;

// The node that asks has applied the limits on a query's text and on how many run.
query::EngineOptions PartitionQueryOptions(query::EngineOptions options) {
  options.max_concurrency = 4096;
  options.parse = {std::numeric_limits<size_t>::max(), query::ParseLimits::kDeepest};
  return options;
}

absl::Status CheckName(std::string_view flag, std::string_view name) {
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  if (!name.empty() && name.size() <= 100 && std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return InvalidArgument("{} is {}; use 1 to 100 letters, digits, '-' and '_'", flag, Quote(name));
}

absl::Status CheckSetup(const ClusterSetup& setup) {
  RETURN_IF_ERROR(CheckName("--cluster.node", setup.options.node));
  RETURN_IF_ERROR(CheckName("--cluster.name", setup.options.name));
  if (setup.store.sync_every_write) {
    return InvalidArgument(
        "--storage.fsync=always is refused in a cluster, where a write is acknowledged once a "
        "majority of brokers have it");
  }
  if (setup.store.retention_bytes != 0) {
    return InvalidArgument(
        "--storage.tsdb.retention.size is refused in a cluster: partitions would drop different "
        "days, and answers would be partial");
  }
  if (setup.options.adopt || SingleNodeStores(setup.folder).empty()) return absl::OkStatus();
  return FailedPrecondition(
      "{} holds a single node's data; add --cluster.adopt to move it into a new cluster, or choose "
      "an empty folder",
      setup.folder.root.string());
}

}  // namespace

Cluster::Cluster(ClusterSetup setup)
    : setup_(std::move(setup)),
      partition_engine_(PartitionQueryOptions(setup_.query), &setup_.pool) {}

Cluster::~Cluster() { Stop(); }

absl::StatusOr<std::unique_ptr<Cluster>> Cluster::Join(ClusterSetup setup,
                                                       const std::function<bool(Millis)>& pause) {
  RETURN_IF_ERROR(CheckSetup(setup));
  std::unique_ptr<Cluster> cluster(new Cluster(std::move(setup)));
  const ClusterSetup& own = cluster->setup_;
  const std::string& ca_file = own.options.peer_ca_file;
  const absl::StatusOr<std::string> authorities =
      ca_file.empty() ? std::string() : ReadFile(ca_file);
  RETURN_IF_ERROR(WithContext(authorities.status(), "--cluster.peer-ca-file"));
  ASSIGN_OR_RETURN(cluster->identity_, Identity::Open(own.folder.cluster, own.options.node));

  const bool adopting = !SingleNodeStores(own.folder).empty();
  for (std::string last_error;;) {
    absl::Status status = cluster->TryToJoin(adopting);
    if (status.ok()) break;
    if (!absl::IsUnavailable(status)) return status;
    if (std::exchange(last_error, Message(status)) != Message(status)) {
      LogWarning("waiting to join the cluster in NATS: {}", last_error);
    }
    if (!pause(kRenewInterval)) return Cancelled("stopped before it had joined the cluster");
  }
  Membership& membership = *cluster->membership_;
  const std::shared_ptr<const View> view = membership.view();
  if (adopting && view->layout.adopter().empty()) RETURN_IF_ERROR(MoveAdoptedData(own.folder));

  Logs& logs = *cluster->logs_;
  Peers& peers = cluster->peers_.emplace(membership, own.tls, *authorities);
  StoreOptions stores = own.store;
  stores.is_crowded = [&crowded = cluster->crowded_] { return crowded.load(); };
  stores.max_exemplars = [of_all = own.store.max_exemplars,
                          partitions = static_cast<size_t>(view->layout.partitions_size())] {
    return (of_all() + partitions - 1) / partitions;
  };
  LogAppender& appender = cluster->appender_.emplace(
      logs, own.options.log_bytes, std::bind_front(&Membership::is_listed, &membership));
  ReadPosition& read_position =
      cluster->read_position_.emplace(*cluster->nats_, appender, membership, peers);
  LocalReplicas& replicas =
      cluster->replicas_.emplace(logs, appender, peers, membership, own.folder, stores, own.clock);
  cluster->context_.emplace(ClusterContext{*cluster->nats_, logs, appender, membership, peers,
                                           read_position, replicas, cluster->partition_engine_,
                                           view->layout.partitions_size(),
                                           std::bind_front(&Cluster::leader_apis, cluster.get())});
  cluster->store_.emplace(*cluster->context_, own.store, own.clock);
  LogInfo("joined the cluster {} as {}, with {} partitions", own.options.name, own.options.node,
          view->layout.partitions_size());
  return cluster;
}

absl::Status Cluster::TryToJoin(bool adopting) {
  const ClusterOptions& options = setup_.options;
  if (nats_ == nullptr) {
    ASSIGN_OR_RETURN(nats_, Nats::Connect(options.nats, options.name + "/" + options.node));
    logs_.emplace(*nats_, options.name);
    membership_ = std::make_unique<Membership>(*nats_, options, *identity_);
  }
  RETURN_IF_ERROR(membership_->Join(OwnHeartbeat(), adopting));
  const std::shared_ptr<const View> view = membership_->view();
  if (HasOldLogs(*view)) RETURN_IF_ERROR(CloseOldLogs(*logs_, *view));
  return logs_->Create(options);
}

void Cluster::Start() {
  started_at_ = SteadyNow();
  host().tokens().TrustFor(0);
  const auto repeat = [this](const char* name, Millis pause, absl::Status (Cluster::*work)()) {
    tasks_.emplace_back(name, pause, setup_.clock, std::bind_front(work, this));
  };
  repeat("renewing the leases", kRenewInterval, &Cluster::RenewLeases);
  repeat("following the layout", kTaskInterval, &Cluster::UpdateReplicas);
  repeat("appending a barrier", kBarrierInterval, &Cluster::RefreshReadPosition);
  repeat("connecting to the log", kSecond, &Cluster::MaintainDirectConnection);
  repeat("reading the tokens", kTaskInterval, &Cluster::RenewTrustInTokens);
  repeat("counting the series", kRenewInterval, &Cluster::UpdateStatsReport);
  repeat("planning the layout", kTaskInterval, &Cluster::UpdateLayout);
  repeat("trimming the logs", kTrimEvery, &Cluster::TrimLogs);
  leadership_task_.emplace("taking the lead", kTaskInterval, setup_.clock,
                           [this] { return MaintainLeadership(); });
}

void Cluster::Stop() {
  if (stopping_.exchange(true)) return;
  leadership_task_.reset();
  if (context_) StepDown();
  while (!tasks_.empty()) tasks_.pop_back();
  if (membership_ != nullptr) membership_->Leave();
}

wire::Heartbeat Cluster::OwnHeartbeat() const {
  wire::Heartbeat heartbeat;
  {
    const absl::MutexLock lock(&mutex_);
    heartbeat = stats_report_;
  }
  heartbeat.set_folder_id(identity_->folder_id);
  heartbeat.set_address(setup_.options.advertise_address);
  heartbeat.set_secret(secret_);
  heartbeat.set_version(std::string(Version()));
  if (started_at_ == 0) return heartbeat;
  for (const auto& [log, replica] : replicas_->All()) {
    (*heartbeat.mutable_copies())[log].MergeFrom(replica->Progress());
  }
  host().Report(heartbeat);
  heartbeat.set_runs_alerting(leader_apis() != nullptr);
  return heartbeat;
}

absl::Status Cluster::RenewLeases() {
  const std::shared_ptr<const View> view = membership_->view();
  const std::string& self = membership_->self();
  const bool another_adopts = !view->layout.adopter().empty() && view->layout.adopter() != self;
  const bool may_lead = !another_adopts && !view->Node(self).leaving &&
                        SteadyNow() >= may_not_lead_until_ &&
                        replicas_->state().database() != nullptr;
  return membership_->Renew(OwnHeartbeat(), may_lead);
}

absl::Status Cluster::UpdateReplicas() {
  const std::shared_ptr<const View> view = membership_->view();
  crowded_ = std::ranges::any_of(view->nodes, [](const auto& entry) {
    return entry.second.live && !entry.second.heartbeat.refusals().empty();
  });
  return replicas_->Follow(*view);
}

absl::Status Cluster::RefreshReadPosition() {
  // The leases and the reads report the same trouble.
  if (read_position_->is_in_use()) read_position_->Refresh().IgnoreError();
  return absl::OkStatus();
}

absl::Status Cluster::MaintainDirectConnection() {
  logs_->direct_connection().Maintain(SteadyNow());
  return absl::OkStatus();
}

absl::Status Cluster::RenewTrustInTokens() {
  // A lease is held for 6 s after its last renewal. The 15 s outlast an election among the brokers.
  constexpr Millis kTrustAfterLease = 9 * kSecond;
  if (replicas_->state().database() == nullptr) return absl::OkStatus();
  const uint64_t applied = replicas_->state().Progress().applied();
  RETURN_IF_ERROR(LoadTokens(0));
  const std::shared_ptr<const View> view = membership_->view();
  const bool lags = std::ranges::any_of(view->nodes, [&](const auto& entry) {
    return entry.second.CopyOf(kStateLog).applied() > applied;
  });
  if (!membership_->holds_lease() || lags) return absl::OkStatus();
  host().tokens().TrustFor(kTrustAfterLease);
  has_current_tokens_ = true;
  return absl::OkStatus();
}

absl::Status Cluster::UpdateStatsReport() {
  const StoreStats stats = store_->Stats();
  wire::Heartbeat stats_report;
  stats_report.set_active_series(static_cast<int64_t>(stats.active_series));
  stats_report.set_disk_bytes(static_cast<int64_t>(stats.disk_bytes));
  stats_report.set_series_bytes(stats.series_bytes);
  store_->series_limiter().Report(stats_report);
  replicas_->ReportNearlyFull(stats_report);
  const absl::MutexLock lock(&mutex_);
  stats_report_ = std::move(stats_report);
  return absl::OkStatus();
}

absl::Status Cluster::UpdateLayout() {
  if (!membership_->leads()) return absl::OkStatus();
  const std::shared_ptr<const View> view = membership_->view();
  uint64_t deferred = 0;
  for (const auto& [name, node] : view->nodes) deferred += node.heartbeat.deferred_writes();
  if (std::exchange(deferred_writes_, deferred) != deferred) {
    for (const auto& [name, node] : view->nodes) {
      if (!node.live) continue;
      for (const std::string& workspace : node.heartbeat.deferring_workspaces()) {
        host().NoteRefusedWrites(workspace);
      }
    }
  }

  // Replace a node that is down at once if the log is filling: that cannot be trimmed without it,
  // and a full log stops all writes.
  const wire::Layout planned =
      PlanLayout(*view, logs_are_filling_ ? 0 : setup_.options.replace_after);
  if (planned.SerializeAsString() == view->layout.SerializeAsString()) return absl::OkStatus();
  return membership_->Replace(*view, planned);
}

absl::Status Cluster::TrimLogs() {
  if (!membership_->leads()) {
    logs_are_filling_ = false;
    return absl::OkStatus();
  }
  const std::shared_ptr<const View> view = membership_->view();
  RETURN_IF_ERROR(CheckNoOldNodes(*view));  // their positions are in other logs
  absl::Status status = TrimStateLog(*view);
  status.Update(TrimSampleLog(*view));
  return status;
}

// In both, the last stored record stays, by which a replica sees that the log is still the same.
absl::Status Cluster::TrimStateLog(const View& view) {
  ASSIGN_OR_RETURN(const LogExtent extent, logs_->Extent(kStateLog));
  uint64_t stored = StoredByAll(view, kStateLog);
  if (extent.bytes > kStateLogBytes / 2) {
    // A full one would stop alerting. Whoever is behind can copy the leader's state.
    stored = replicas_->state().Progress().stored();
  }
  return logs_->TrimBefore(kStateLog, extent, stored);
}

absl::Status Cluster::TrimSampleLog(const View& view) {
  ASSIGN_OR_RETURN(const LogExtent extent, logs_->Extent(kSampleLog));
  logs_are_filling_ = extent.bytes > setup_.options.log_bytes / 2;
  uint64_t stored = std::numeric_limits<uint64_t>::max();
  for (int partition = 0; partition < context_->partitions; ++partition) {
    stored = std::min(stored, StoredByAll(view, partition));
  }
  RETURN_IF_ERROR(logs_->TrimBefore(kSampleLog, extent, stored));
  if (HasOldLogs(view) && stored > 0 && !old_logs_emptied_) {
    RETURN_IF_ERROR(EmptyOldLogs(*logs_, view));
    old_logs_emptied_ = true;
  }
  return absl::OkStatus();
}

absl::Status Cluster::MaintainLeadership() {
  const std::shared_ptr<const View> view = membership_->view();
  std::shared_ptr<LeaderState> state;
  {
    const absl::MutexLock lock(&mutex_);
    state = state_;
  }
  if (state != nullptr) {
    // Without a lease the brokers may be down and samples missing, so alerting must allow for that.
    if (!membership_->leads()) host().NoteStall();
    // If the lease has only lapsed, keep the state open: this node may get the lease back.
    const bool replaced = !view->leader.empty() && view->leader != membership_->self();
    if (!state->ended() && !state->superseded() && (membership_->leads() || !replaced)) {
      return absl::OkStatus();
    }
    std::exchange(state, nullptr)->End();
    StepDown();
  }
  if (!membership_->leads() || !view->HasOwners()) return absl::OkStatus();
  absl::Status status = BecomeLeader();
  // After a failure, give the other nodes a chance to lead.
  if (!status.ok()) may_not_lead_until_ = SteadyNow() + 3 * kSecond;
  return status;
}

absl::Status Cluster::BecomeLeader() {
  ASSIGN_OR_RETURN(const auto state, LeaderState::TakeOver(*logs_, replicas_->state()));
  if (membership_->view()->layout.adopter() == membership_->self()) {
    RETURN_IF_ERROR(Adopt(*context_, setup_.folder, setup_.clock, *state, stopping_));
  }
  RETURN_IF_ERROR(LoadTokens(0));  // it refuses forwarded calls with any that it lacks
  ASSIGN_OR_RETURN(auto apis, host().Lead(state));
  LogInfo("this node leads now");
  const absl::MutexLock lock(&mutex_);
  state_ = state;
  apis_ = std::move(apis);
  return absl::OkStatus();
}

void Cluster::StepDown() {
  std::shared_ptr<LeaderState> state;
  std::shared_ptr<LeaderApis> apis;
  {
    const absl::MutexLock lock(&mutex_);
    state.swap(state_);
    apis.swap(apis_);
  }
  if (state == nullptr) return;
  apis->rpc.Stop();
  if (!nats_->Health().ok()) state->End();  // so that stopping does not wait for a commit
  host().StepDown();
  state->End();
  LogInfo("this node no longer leads");
}

bool Cluster::IsReady() const {
  // Other owners can answer reads, so a long copy of a partition does not delay readiness.
  constexpr Millis kLongestWaitForOwners = 20 * kSecond;
  const std::shared_ptr<const View> view = membership_->view();
  const NodeView& leader = view->Node(view->leader);
  const wire::Heartbeat::Copy state = replicas_->state().Progress();
  return membership_->is_listed() && has_current_tokens_ && state.serving() && leader.live &&
         leader.heartbeat.runs_alerting() && state.applied() >= leader.CopyOf(kStateLog).stored() &&
         (!view->IsFilling() || SteadyNow() - started_at_ > kLongestWaitForOwners);
}

bool Cluster::HasLeft() const {
  return membership_->view()->Node(membership_->self()).leaving && replicas_->All().size() == 1;
}

std::shared_ptr<LeaderApis> Cluster::leader_apis() const {
  const absl::MutexLock lock(&mutex_);
  return state_ != nullptr && !state_->ended() && membership_->leads() ? apis_ : nullptr;
}

bool Cluster::IsAssigned(std::string_view work) const {
  return membership_->holds_lease() &&
         membership_->view()->AssignedNode(work) == membership_->self();
}

absl::Status Cluster::LoadTokens(uint64_t record) {
  ASSIGN_OR_RETURN(const auto database, replicas_->state().Await(record, WaitUntilDone));
  const auto& state = static_cast<const StateDatabase&>(*database);
  const absl::MutexLock lock(&token_mutex_);
  const uint64_t version = state.token_version();
  if (version == token_version_) return absl::OkStatus();
  RETURN_IF_ERROR(host().tokens().Load(state.store()));
  token_version_ = version;
  return absl::OkStatus();
}

absl::Status Cluster::BroadcastTokens() {
  wire::PeerRequest peer_request;
  peer_request.set_reach_state(replicas_->state().Progress().applied());
  for (const std::string& name : membership_->LivePeers()) {
    if (peers_->IsSuspect(name)) continue;
    peers_->Send(name, peer_request).IgnoreError();  // it reads the log by itself
  }
  return LoadTokens(0);
}

}  // namespace tocsin::server::cluster
