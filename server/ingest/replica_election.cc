#include "server/ingest/replica_election.h"

#include <map>

#include "base/log.h"
#include "base/status.h"
#include "base/time_text.h"
#include "base/yaml_fields.h"
#include "storage/labels.h"
#include "tocsin/state/ingest.pb.h"

namespace tocsin::server {
namespace {

// A workspace's name has no slash.
std::string ClusterKey(std::string_view workspace, std::string_view cluster) {
  return fmt::format("{}/{}", workspace, cluster);
}

}  // namespace

absl::StatusOr<std::optional<DeduplicationConfig>> ParseDeduplication(const YamlNode& node) {
  if (!node.present()) return std::nullopt;
  RETURN_IF_ERROR(node.CheckKeys({"replica_label", "cluster_label", "failover_timeout"}));
  DeduplicationConfig config;
  ASSIGN_OR_RETURN(config.replica_label, ReadName(node["replica_label"]));
  ASSIGN_OR_RETURN(config.cluster_label, node["cluster_label"].StringOr(config.cluster_label));
  if (config.replica_label == config.cluster_label || config.replica_label == kMetricNameLabel) {
    return node["replica_label"].Error("replica_label is removed, so it cannot be {}",
                                       Quote(config.replica_label));
  }
  if (const YamlNode timeout = node["failover_timeout"]; timeout.present()) {
    ASSIGN_OR_RETURN(config.failover_timeout, ReadPositiveDuration(timeout));
  }
  return config;
}

std::shared_ptr<Replica> ReplicaElection::Hear(std::string_view workspace, std::string_view cluster,
                                               std::string_view replica, Millis now,
                                               Millis failover_timeout) {
  const std::string key = ClusterKey(workspace, cluster);
  const absl::MutexLock lock(&mutex_);
  const auto known = clusters_.find(key);
  if (known == clusters_.end() || !known->second.contains(replica)) {
    if (replicas_ == kMaxReplicas) ForgetSilent(now, failover_timeout);
    if (replicas_ == kMaxReplicas) return nullptr;
    Cluster& members = clusters_[key];
    // Any member will do: if there are several, all are marked already.
    if (!members.empty()) members.begin()->second->has_peers = true;
    const std::shared_ptr<Replica> added(new Replica{.workspace = std::string(workspace),
                                                     .cluster = std::string(cluster),
                                                     .name = std::string(replica),
                                                     .has_peers = !members.empty()});
    members.emplace(replica, added);
    ++replicas_;
  }
  std::shared_ptr<Replica> sender = clusters_[key].find(replica)->second;
  sender->heard = now;
  if (sender->rank == Replica::kReplaced) sender->rank = ++last_rank_;
  return sender;
}

void ReplicaElection::Replace(Replica& silent, const Replica& successor, Millis now) {
  if (silent.rank.exchange(Replica::kReplaced) == Replica::kReplaced) return;
  ++failovers_;
  LogInfo("workspace {}, cluster {}: replica {} takes over from {}, which was silent for {}",
          silent.workspace, Quote(silent.cluster), Quote(successor.name), Quote(silent.name),
          FormatDuration(std::abs(now - silent.heard)));
}

state::Standbys ReplicaElection::Standbys(Millis now) const {
  constexpr Millis kLongSilence = 10 * kMinute;
  std::map<uint64_t, const Replica*> by_rank;
  const absl::MutexLock lock(&mutex_);
  for (const auto& [key, members] : clusters_) {
    for (const auto& [name, replica] : members) {
      if (replica->has_peers && !replica->IsSilent(now, kLongSilence))
        by_rank[replica->rank] = replica.get();
    }
  }
  by_rank.erase(Replica::kReplaced);
  state::Standbys standbys;
  for (const auto& [rank, standby] : by_rank) {
    const auto leader = by_rank.find(standby->stands_by_for);
    if (leader == by_rank.end() || leader->first >= rank) continue;
    state::Standbys::Pair& pair = *standbys.add_pairs();
    pair.set_workspace(standby->workspace);
    pair.set_cluster(standby->cluster);
    pair.set_leader(leader->second->name);
    pair.set_standby(standby->name);
  }
  return standbys;
}

void ReplicaElection::Restore(const state::Standbys& standbys, Millis now) {
  {
    const absl::MutexLock lock(&mutex_);
    clusters_.clear();
    replicas_ = 0;
  }
  for (const state::Standbys::Pair& pair : standbys.pairs()) {
    const auto leader = Hear(pair.workspace(), pair.cluster(), pair.leader(), now, kDay);
    const auto standby = Hear(pair.workspace(), pair.cluster(), pair.standby(), now, kDay);
    if (leader == nullptr || standby == nullptr) break;
    standby->stands_by_for = leader->rank.load();
    standby->inherited_leader = leader;
  }
}

void ReplicaElection::ForgetSilent(Millis now, Millis timeout) {
  if (swept_ && std::abs(now - *swept_) < kSecond) return;
  swept_ = now;
  replicas_ = 0;
  for (auto& [key, members] : clusters_) {
    absl::erase_if(members, [&](const auto& each) { return each.second->IsSilent(now, timeout); });
    replicas_ += members.size();
  }
  absl::erase_if(clusters_, [](const auto& each) { return each.second.empty(); });
}

size_t ReplicaElection::clusters() const {
  const absl::MutexLock lock(&mutex_);
  return clusters_.size();
}

}  // namespace tocsin::server
