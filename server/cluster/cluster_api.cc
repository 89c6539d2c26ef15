#include "server/cluster/cluster_api.h"

#include <algorithm>
#include <array>

#include "base/status.h"
#include "base/strings.h"

namespace tocsin::server::cluster {
namespace {

void ShowNodes(const View& view, v1::ClusterStatus& status) {
  const NodeView& leader = view.Node(view.leader);
  if (!leader.live || !leader.heartbeat.runs_alerting())
    status.add_problems("No node runs alerting.");
  for (const auto& [name, node] : view.nodes) {
    v1::ClusterStatus::Node& shown = *status.add_nodes();
    shown.set_name(name);
    shown.set_live(node.live);
    shown.set_leaving(node.leaving);
    for (int partition = 0; partition < view.layout.partitions_size(); ++partition) {
      shown.set_partitions(shown.partitions() + std::ranges::count(view.OwnersOf(partition), name));
    }
    if (!node.live) {
      status.add_problems(fmt::format("The node {} is down.", name));
      continue;
    }
    shown.set_leader(name == view.leader && node.heartbeat.runs_alerting());
    shown.set_address(node.heartbeat.address());
    shown.set_version(node.heartbeat.version());
    shown.set_active_series(node.heartbeat.active_series());
    shown.set_disk_bytes(node.heartbeat.disk_bytes());
    if (const uint64_t limit = node.heartbeat.max_series_bytes();
        limit != 0 && node.heartbeat.series_bytes() >= limit) {
      status.add_problems(fmt::format("The node {} has no memory left for new series.", name));
    }
    if (leader.live && !node.heartbeat.copies().empty() &&
        node.heartbeat.config_digest() != leader.heartbeat.config_digest()) {
      status.add_problems(
          fmt::format("The node {} has other configuration or rule files than the leader.", name));
    }
  }
}

// Returns how many owners serve it.
int ShowPartition(const View& view, int partition, const LogExtent& extent,
                  v1::ClusterStatus& status) {
  v1::ClusterStatus::Partition& shown = *status.add_partitions();
  shown.set_number(partition);
  shown.set_first_record(extent.first);
  shown.set_last_record(extent.last);
  shown.set_log_bytes(extent.bytes);
  int serving = 0;
  for (const wire::Layout::Owner& owner : view.layout.partitions(partition).owners()) {
    const NodeView& node = view.Node(owner.node());
    const wire::Heartbeat::Copy& copy = node.CopyOf(partition);
    v1::ClusterStatus::Owner& out = *shown.add_owners();
    out.set_node(owner.node());
    out.set_state(copy.serving() ? "serving" : node.live ? "filling" : "down");
    out.set_outgoing(owner.outgoing());
    out.set_position(copy.applied());
    if (node.live && extent.last > copy.applied()) out.set_lag(extent.last - copy.applied());
    serving += copy.serving() ? 1 : 0;
  }
  return serving;
}

absl::Status MarkLeaving(wire::Layout& layout, const std::string& name) {
  auto& members = *layout.mutable_members();
  const auto found = std::ranges::find(members, name, &wire::Layout::Member::name);
  if (found == members.end())
    return NotFound("there is no node {}", Quote(TruncateUtf8(name, 100)));
  found->set_leaving(true);
  if (std::ranges::count(members, false, &wire::Layout::Member::leaving) >= 2)
    return absl::OkStatus();
  return FailedPrecondition("two nodes must stay, one for each copy; add another first");
}

// Falls back to another owner only if nothing has been written yet.
absl::Status BackUpLog(const ClusterContext& context, int log, const StringSet& skip,
                       WriteBytes write) {
  wire::PeerRequest peer_request;
  wire::PeerRequest::Copy& copy = *peer_request.mutable_copy();
  copy.set_partition(log);
  copy.set_name_prefix(log == kStateLog ? "state" : fmt::format("series-{}", log));
  for (const std::string& fingerprint : skip) copy.add_skipped_files(fingerprint);
  bool begun = false;
  const auto pass_on = [&](const wire::Piece& piece) {
    begun = true;
    return write(piece.data());
  };
  absl::Status status = Unavailable("it has no owner");
  for (const std::string& node : OwnersToAsk(context, *context.membership.view(), log)) {
    status = node == context.membership.self()
                 ? context.replicas.SendCopy(copy, WaitUntilDone, pass_on)
                 : context.peers.Ask(node, peer_request, kLongPeerTimeout, WaitUntilDone, pass_on);
    if (status.ok() || begun) break;
  }
  return WithContext(status, "cannot back up " + LogName(log));
}

}  // namespace

v1::ClusterStatus StatusOfCluster(const Cluster& cluster, bool with_logs) {
  const ClusterContext& context = cluster.context();
  const std::shared_ptr<const View> view = context.membership.view();
  v1::ClusterStatus status;
  status.set_clustered(true);
  status.set_node(context.membership.self());
  if (!context.membership.holds_lease()) {
    status.add_problems(
        "This node cannot renew its lease in NATS, so the rest may be out of date.");
  }
  ShowNodes(*view, status);
  const LogExtent extent =
      with_logs ? context.logs.Extent(kSampleLog).value_or(LogExtent()) : LogExtent();
  std::array<std::vector<std::string>, 2> served_by;
  for (int partition = 0; partition < context.partitions; ++partition) {
    const int serving = ShowPartition(*view, partition, extent, status);
    if (serving < 2) served_by[serving].push_back(std::to_string(partition));
  }
  for (const int serving : {0, 1}) {
    if (served_by[serving].empty()) continue;
    status.add_problems(
        fmt::format("Partitions that {}: {}.",
                    serving == 0 ? "no node serves, so that queries fail" : "only one node serves",
                    Join(served_by[serving], ", ")));
  }
  for (const auto& [log, replica] : context.replicas.All()) {
    const absl::Status error = replica->error();
    if (error.ok()) continue;
    status.add_problems(
        fmt::format("This node cannot follow the log of {}: {}.", LogName(log), Message(error)));
  }
  return status;
}

void AddClusterService(Cluster* cluster, RpcRegistry& rpcs) {
  rpcs.Add("tocsin.v1.ClusterService/GetStatus",
           [cluster](const Call&,
                     const v1::GetClusterStatusRequest&) -> absl::StatusOr<v1::ClusterStatus> {
             return cluster == nullptr ? v1::ClusterStatus() : StatusOfCluster(*cluster, true);
           });
  rpcs.Add("tocsin.v1.ClusterService/RemoveNode",
           [cluster](const Call&,
                     const v1::RemoveNodeRequest& request) -> absl::StatusOr<v1::ClusterStatus> {
             if (cluster == nullptr) return FailedPrecondition("this server is not in a cluster");
             RETURN_IF_ERROR(cluster->context().membership.Change(
                 [&](wire::Layout& layout) { return MarkLeaving(layout, request.name()); }));
             return StatusOfCluster(*cluster, true);
           });
}

BackupSource ClusterBackup(const Cluster& cluster) {
  return [&context = cluster.context()](const StringSet& skip, WriteBytes write) -> absl::Status {
    for (int log = kStateLog; log < context.partitions; ++log) {
      RETURN_IF_ERROR(BackUpLog(context, log, skip, write));
    }
    return absl::OkStatus();
  };
}

}  // namespace tocsin::server::cluster
